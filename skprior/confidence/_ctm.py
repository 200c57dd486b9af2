"""NIST's CTM files, which have a line for each word."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from skprior.confidence._files import FilePath, fault, number, read_text
from skprior.confidence._lattice import MOST_CONFIDENCE, Lattice

_NO_CONFIDENCE = ("na", "nan", "-")


def read_ctm(path: FilePath, *, verbatim: bool = True) -> dict[str, Lattice]:
    """Read each utterance's words, in the order of their lines.

    A line is ``utterance channel start duration word [confidence]``, and one that begins with
    ``;;`` is a comment. An utterance with no words has no lines, and so no entry.

    Parameters
    ----------
    path : str or path
        UTF-8 text of up to 134 million characters, gzipped if the name ends in .gz.
    verbatim : bool, default=True
        False if the recogniser leaves out hesitations, as Whisper does.

    Returns
    -------
    dict of Lattice
        By utterance. If one has several channels, its keys are like ``"utterance A"``.
    """
    tracks: dict[tuple[str, str], list[tuple[str, float, float, float]]] = {}
    lines, widths = read_text(path).split("\n"), set[int]()
    for line, text in enumerate(lines, start=1):
        if (fields := text.split()) and not fields[0].startswith(";;"):
            if line == len(lines) and len(fields) < min(widths, default=0):
                raise fault(
                    path, line, "It is cut short: this line has fewer fields than any other."
                )
            widths.add(len(fields))
            try:
                row = _parsed(fields)
            except ValueError as error:
                raise fault(path, line, error) from None
            tracks.setdefault((fields[0], fields[1]), []).append(row)

    lattices, n_channels = {}, Counter(name for name, _ in tracks)
    for (name, channel), rows in tracks.items():
        words, start, end, confidence = zip(*rows, strict=True)
        lattices[name if n_channels[name] == 1 else f"{name} {channel}"] = Lattice.from_words(
            words, start=start, end=end, confidence=confidence, verbatim=verbatim, channel=channel
        )
    return lattices


def write_ctm(lattices: Mapping[str, Lattice], path: FilePath) -> None:
    """Write the best path of each lattice, which `read_ctm` reads back to the millisecond.

    Parameters
    ----------
    lattices : mapping of Lattice
        By utterance. The words need times, and neither they nor the names may have spaces.
    path : str or path
        It is left as it was if anything cannot be written.
    """
    if not isinstance(lattices, Mapping):
        raise TypeError(
            f"lattices must map each utterance's name to its lattice; got {type(lattices)}."
        )
    if Path(path).suffix.lower() == ".gz":
        raise ValueError(
            f"write_ctm writes plain text, so the name must not end in .gz; got {path}."
        )
    lines = []
    for key, lattice in lattices.items():
        name, best = str(key).removesuffix(f" {lattice.channel}"), lattice.best_path()
        if np.isnan(best.end - best.start).any():
            raise ValueError(f"A CTM file needs every word's times; {key!r} lacks some.")
        if bad := [
            own
            for own in (name, best.channel, *best.words)
            if own.split() != [own] or name.startswith(";;")
        ]:
            raise ValueError(
                f"A CTM field must be one word, and no comment; {key!r} has {bad[0]!r}."
            )
        for word, start, end, chance in zip(
            best.words, best.start, best.end, best.confidence, strict=True
        ):
            text, sure = word.replace(";", r"\;"), "" if np.isnan(chance) else f" {chance:.6g}"
            lines.append(f"{name} {best.channel} {start:.3f} {end - start:.3f} {text}{sure}\n")
    Path(path).write_bytes("".join(lines).encode())


def _parsed(fields: list[str]) -> tuple[str, float, float, float]:
    # NIST's longer form adds the kind of token and the speaker.
    if not 5 <= len(fields) <= 8:
        raise ValueError(
            "A line must be 'utterance channel start duration word [confidence]'; "
            f"got {' '.join(fields)[:80]!r}."
        )
    start, duration = number("start", fields[2]), number("duration", fields[3])
    if duration < 0:
        raise ValueError(f"duration must not be negative; got {fields[3]}.")
    confidence = np.nan
    if len(fields) > 5 and fields[5].lower() not in _NO_CONFIDENCE:
        confidence = number("confidence", fields[5])
        if not 0 <= confidence <= MOST_CONFIDENCE:
            raise ValueError(
                f"confidence must be a probability, not a log or a percentage; got {fields[5]}."
            )
    return fields[4].replace(r"\;", ";"), start, start + duration, confidence
