"""Whisper's transcriptions."""

import json
import os
from collections.abc import Mapping
from typing import Any

from skprior.confidence._files import FilePath, fault, read_text
from skprior.confidence._lattice import Lattice

_NEEDS_TIMES = "Its words have no times. Transcribe with word_timestamps=True."


def read_whisper(source: FilePath | Mapping[str, Any]) -> Lattice:
    """Read one recording's words, with their times and probabilities.

    Parameters
    ----------
    source : str, path or dict
        What Whisper's ``transcribe(..., word_timestamps=True)`` returned, or a JSON file of it.

    Returns
    -------
    Lattice
        A 1-best list. Its words keep their case and punctuation, and it is not ``verbatim``.
    """
    if isinstance(source, Mapping):
        return _lattice(source)
    try:
        result = json.loads(read_text(source))
    except json.JSONDecodeError as error:
        raise fault(source, error.lineno, f"It is cut short, or not JSON ({error.msg}).") from None
    try:
        return _lattice(result)
    except ValueError as error:
        raise ValueError(f"{os.fspath(source)}: {error}") from None


def _lattice(result: Any) -> Lattice:
    try:
        segments = result["segments"]
        if any(own.get("text", "").strip() and not own.get("words") for own in segments):
            raise ValueError(_NEEDS_TIMES)
        words = [
            word for own in segments for word in own.get("words") or () if word["word"].strip()
        ]
        return Lattice.from_words(
            [word["word"].strip() for word in words],
            start=[word["start"] for word in words],
            end=[word["end"] for word in words],
            confidence=[word.get("probability") for word in words],
            verbatim=False,
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            "Expected Whisper's result with word_timestamps=True: 'segments' whose 'words' each "
            f"have a 'word', a 'start' and an 'end' ({error!r})."
        ) from None
