"""The features of thesis table 6.3, in its order, from all of a candidate's responses."""

from collections.abc import Callable, Sequence

import numpy as np

from skprior._types import Floats
from skprior.grading._response import Response

LONG_SILENCE = 0.5

_Statistics = dict[str, Callable[[Floats], float]]


def _deviation(values: Floats) -> float:
    return np.abs(values - values.mean()).mean()


def _over_the_mean(statistic: Callable[[Floats], float]) -> Callable[[Floats], float]:
    return lambda values: statistic(values) / values.mean()


def _normalised(**more: Callable[[Floats], float]) -> _Statistics:
    statistics: _Statistics = {"min": np.min, "max": np.max, **more, "mad": _deviation}
    return {"mean": np.mean} | {name: _over_the_mean(own) for name, own in statistics.items()}


_OF_PITCH, _OF_ENERGY = _normalised(range=np.ptp), _normalised(std=np.std)
_OF_DURATIONS: _Statistics = {
    "mean": np.mean,
    "std": np.std,
    "median": np.median,
    "mad": _deviation,
}
_OF_CONFIDENCES: _Statistics = {
    "mean": np.mean,
    "std": np.std,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "low_fraction": lambda values: float(np.heaviside(0.5 - values, 0).mean()),
}


def features_of(responses: Sequence[Response]) -> dict[str, float]:
    """Frames, pauses and words are pooled, and counts are summed."""

    def pooled(name: str) -> Floats:
        return np.hstack([getattr(own, name) for own in responses])

    silences, durations, units = pooled("silences"), pooled("durations"), pooled("unit_durations")
    long = silences[~(silences < LONG_SILENCE)]
    hesitations, partial, repeats, seconds = (
        pooled(name).sum() for name in ("n_hesitations", "n_partial_words", "n_repeats", "seconds")
    )
    n_tokens, disfluencies = len(durations) + hesitations + partial, hesitations + partial + repeats
    of_units = _described("unit_duration", units, _OF_DURATIONS)
    if not len(units):
        of_units["unit_duration_mean"] = _ratio(durations.sum(), pooled("n_letters").sum())
    return {
        **_described("f0", pooled("pitch"), _OF_PITCH),
        **_described("energy", pooled("energy"), _OF_ENERGY),
        **_described("long_silence_duration", long, _OF_DURATIONS, if_none=0),
        "partial_word_count": partial,
        "disfluency_count": disfluencies,
        "disfluency_fraction": _ratio(disfluencies, n_tokens),
        "hesitation_count": hesitations,
        "hesitation_fraction": _ratio(hesitations, n_tokens),
        "long_silence_count": np.sign(long).sum(),
        **of_units,
        **_described("silence_duration", silences, _OF_DURATIONS, if_none=0),
        "word_count": len(durations),
        "word_frequency": _ratio(len(durations), seconds),
        "word_duration_mean": _ratio(durations.sum(), len(durations)),
        "time_used_fraction": seconds / pooled("time_allowed").sum(),
        "syllable_frequency": _ratio(pooled("n_syllables").sum(), seconds),
        **_described("confidence", pooled("confidences"), _OF_CONFIDENCES),
    }


def _described(
    prefix: str, values: Floats, statistics: _Statistics, if_none: float = np.nan
) -> dict[str, float]:
    return {
        f"{prefix}_{name}": statistic(values) if len(values) else if_none
        for name, statistic in statistics.items()
    }


def _ratio(amount: float, total: float) -> float:
    return amount / total if total else np.nan
