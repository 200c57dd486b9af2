"""What one response adds to a candidate's features."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skprior.confidence import Lattice
from skprior.confidence._labels import parts
from skprior.grading._audio import FRAME_SECONDS, Floats, Frames

# Anything briefer is the closure of a consonant.
_LEAST_SILENCE = 0.1
_HESITATION = re.compile(
    r"%\w+%?|<hes>|[<\[({]?(u+[hm]+|er+m*|eh+|ah+|hm+|mm+)[>\])}]?[.,!?…]*", re.I
)
_PARTIAL = re.compile(r"\w+-(\([\w']*\))?|-\w+|\w+_?%partial%")
_NOISE = re.compile(r"<.*>|\[.*\]|\{.*\}|\+\+.*\+\+|!\w+")
# An English syllable has one run of vowels, except that a final "e", "es" or "ed" is often silent.
_VOWELS = re.compile(r"[aeiouyà-æè-ïò-öø-ü]+")
_SILENT_ENDING = re.compile(r"(?<![^aeiouy]l)(?<=[^aeiouy])(e|(?<![td])ed|(?<![szxcgh])es)$")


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
        is_hesitation, is_partial, is_noise = (
            np.array([bool(kind.fullmatch(own)) for own in best.words], bool)
            for kind in (_HESITATION, _PARTIAL, _NOISE)
        )
        is_noise |= np.array([not parts(own) for own in best.words], bool)
        is_word = ~(is_hesitation | is_partial | is_noise)
        spellings = ["".join(parts(own)) for own in best.words[is_word]]
        is_spoken = is_hesitation | ~is_noise
        silences, seconds = _timing(best.start[is_spoken], best.end[is_spoken], frames)

        if_verbatim = 1 if best.verbatim else np.nan
        return cls(
            pitch=frames.pitch[~np.isnan(frames.pitch)] if frames else np.empty(0),
            energy=frames.energy if frames else np.empty(0),
            silences=silences,
            durations=(best.end - best.start)[is_word],
            confidences=best.confidence[is_word],
            unit_durations=np.array([time for own in best.units[is_word] for _, time in own]),
            n_letters=sum(map(len, spellings)),
            n_syllables=sum(map(_syllables, spellings)),
            n_hesitations=if_verbatim * is_hesitation.sum(),
            n_partial_words=if_verbatim * is_partial.sum(),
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
        if frames and start.min() > frames.seconds:
            raise ValueError(
                f"The first word starts at {start.min():g} s, and the audio lasts "
                f"{frames.seconds:g} s. Its times must count from the start of this recording."
            )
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


def _syllables(spelling: str) -> float:
    """By English spelling. NaN for another script."""
    if max(spelling) > "\u024f":
        return np.nan
    return max(1, len(_VOWELS.findall(_SILENT_ENDING.sub("", spelling))))
