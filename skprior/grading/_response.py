"""What one response adds to a candidate's features."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skprior._types import Floats
from skprior.confidence import Lattice
from skprior.grading._audio import FRAME_SECONDS, Frames
from skprior.grading._tokens import kind_of, spelling, syllables

# Anything briefer is the closure of a consonant.
_LEAST_SILENCE = 0.1
# Recognisers may place a word this far past the end of the audio.
_OVERRUN = 1.0


@dataclass(frozen=True)
class Response:
    """Arrays have a value for each frame, pause, word or unit. A count is NaN if it is not known.

    Attributes
    ----------
    seconds : float
        From the start of speech to its end.
    """

    pitch: Floats
    energy: Floats
    silences: Floats
    durations: Floats
    confidences: Floats
    unit_durations: Floats
    n_letters: int
    n_syllables: float
    n_hesitations: float
    n_partial_words: float
    n_repeats: float
    seconds: float
    time_allowed: float

    @classmethod
    def of(cls, audio: Any, words: Lattice, time_allowed: float) -> Self:
        """``audio`` may be None."""
        frames, best = None if audio is None else Frames.of(audio), words.best_path()
        kinds, durations = np.array(list(map(kind_of, best.words)), object), best.end - best.start
        # Whisper can stutter out a string of words in no time at all.
        kinds[1:][(durations[1:] == 0) & (durations[:-1] == 0)] = "noise"
        is_word, is_spoken = kinds == "word", kinds != "noise"
        spellings = list(map(spelling, best.words[is_word]))
        if frames and (best.start[is_spoken] > frames.seconds + _OVERRUN).any():
            name = f" {os.fspath(audio)!r}" if isinstance(audio, str | os.PathLike) else ""
            raise ValueError(
                f"The audio{name} lasts {frames.seconds:g} s, and a word starts at "
                f"{np.nanmax(best.start):g}. "
                "Is it cut short, or are the times not seconds from its start?"
            )
        silences, seconds = _timing(best.start[is_spoken], best.end[is_spoken], frames)

        if_verbatim = 1 if best.verbatim else np.nan
        return cls(
            pitch=frames.pitch[~np.isnan(frames.pitch)] if frames else np.empty(0),
            energy=frames.energy if frames else np.empty(0),
            silences=silences,
            durations=durations[is_word],
            confidences=best.confidence[is_word],
            unit_durations=np.array([time for own in best.units[is_word] for _, time in own]),
            n_letters=sum(map(len, spellings)),
            n_syllables=sum(map(syllables, spellings)),
            n_hesitations=if_verbatim * np.sum(kinds == "hesitation"),
            n_partial_words=if_verbatim * np.sum(kinds == "partial"),
            n_repeats=sum(map(str.__eq__, spellings, spellings[1:])),
            seconds=seconds,
            time_allowed=time_allowed,
        )


def _timing(start: Floats, end: Floats, frames: Frames | None) -> tuple[Floats, float]:
    """The pauses within the speech, and its length.

    A pause is where the recogniser has no word or the audio is quiet, since some recognisers
    stretch their words over the pauses.
    """
    has_times = len(start) > 0 and not np.isnan(start + end).any()
    if frames is None and not has_times:
        return (np.full(1, np.nan), np.nan) if len(start) else (np.empty(0), 0.0)
    spans = _runs(~frames.is_quiet) if frames else np.array([[-np.inf], [np.inf]])
    if has_times:
        spans = _in_both(spans, _merged(start, end))
    if not spans.size:
        return np.empty(0), 0.0
    gaps = (spans[0, 1:] - spans[1, :-1]).round(6)
    return gaps[gaps >= _LEAST_SILENCE], float(spans[1, -1] - spans[0, 0])


def _runs(is_on: NDArray[np.bool_]) -> Floats:
    """Their starts and ends in seconds, of shape (2, n_runs)."""
    return FRAME_SECONDS * (
        np.flatnonzero(np.diff(is_on, prepend=0, append=0)).reshape(-1, 2).T - 0.5
    )


def _merged(start: Floats, end: Floats) -> Floats:
    """Spans that do not overlap, and cover the same time."""
    order = start.argsort()
    start, end = start[order], np.maximum.accumulate(end[order])
    is_break = start[1:] > end[:-1]
    return np.array([start[np.append(True, is_break)], end[np.append(is_break, True)]])


def _in_both(first: Floats, second: Floats) -> Floats:
    starts, ends = np.sort(np.hstack([first, second]))
    overlaps = starts[1:] < ends[:-1]
    return np.array([starts[1:][overlaps], ends[:-1][overlaps]])
