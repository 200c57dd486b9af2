"""A recording as frames, each with its power and its pitch."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, median_filter
from scipy.signal import resample_poly

from skprior.nn._tiles import in_blocks

Floats = NDArray[np.float64]

FRAME_SECONDS = 0.01
MOST_SECONDS = 3600
# Every recording is brought to the rate of a telephone's, so that its own rate does not matter.
_RATE = 8000
_HOP, _WINDOW = round(FRAME_SECONDS * _RATE), 320
_LOWEST_PITCH, _HIGHEST_PITCH = 60, 600
# A frame is voiced if it correlates this well with itself one period later.
_VOICED = 0.7
# The first period that is this good is taken. A stricter search often goes on to its double.
_APERIODICITY = 0.25
# In decibels. A frame is quiet if it is this far below the loud ones, or as near to the noise.
_BELOW_LOUD, _ABOVE_NOISE = 30, 6
# A loud frame is never quiet, however steady the recording.
_LEAST_DROP = 12
# Relative to full scale.
_NOTHING = -80
_BLOCK_FRAMES = 4096


@dataclass(frozen=True)
class Frames:
    """Frame n is centred ``n * FRAME_SECONDS`` in. ``pitch`` is NaN where there is no voice."""

    seconds: float
    decibels: Floats
    is_quiet: NDArray[np.bool_]
    pitch: Floats

    @classmethod
    def of(cls, audio: Any) -> Self:
        """From a path, or from samples and their rate."""
        samples, rate = _read(audio) if isinstance(audio, str | os.PathLike) else _checked(audio)
        signal = resample_poly(samples - samples.mean(), _RATE, rate) if len(samples) else samples
        windows = sliding_window_view(np.pad(signal, _WINDOW // 2), _WINDOW)[::_HOP]
        decibels = 10 * np.log10(_power(windows[:, _WINDOW // 4 : -_WINDOW // 4]) + 1e-12)
        noise, loud = np.quantile(decibels, [0.1, 0.99])
        least = np.clip(noise + _ABOVE_NOISE, loud - _BELOW_LOUD, loud - _LEAST_DROP)
        is_quiet, pitch = decibels < max(least, _NOTHING), np.full(len(windows), np.nan)
        for frames in in_blocks(np.flatnonzero(~is_quiet), _BLOCK_FRAMES):
            pitch[frames] = _pitch(windows[frames])
        # A lone frame an octave out would set the extremes.
        pitch = median_filter(np.nan_to_num(pitch), 5)
        return cls(len(samples) / rate, decibels, is_quiet, np.where(pitch > 0, pitch, np.nan))

    @property
    def energy(self) -> Floats:
        """The root mean square of each frame that lies wholly within sound."""
        return 10 ** (self.decibels[binary_erosion(~self.is_quiet)] / 20)


def _pitch(windows: NDArray) -> Floats:
    """By YIN, which gives some pitch even for noise."""
    options: dict[str, Any] = {
        "sr": _RATE,
        "frame_length": _WINDOW,
        "hop_length": _WINDOW,
        "center": False,
    }
    options |= {"trough_threshold": _APERIODICITY}
    pitch = _libraries()[0].yin(windows.ravel(), fmin=_LOWEST_PITCH, fmax=_HIGHEST_PITCH, **options)
    now = np.arange(_WINDOW // 2)
    later = np.take_along_axis(windows, now + np.rint(_RATE / pitch).astype(np.intp)[:, None], 1)
    covariance = np.vecdot(windows[:, now], later) / len(now)
    is_voiced = covariance > _VOICED * np.sqrt(_power(windows[:, now]) * _power(later))
    return np.where(is_voiced, pitch, np.nan)


def _power(windows: NDArray) -> Floats:
    return np.vecdot(windows, windows).astype(np.float64) / windows.shape[1]


def _read(path: str | os.PathLike) -> tuple[NDArray[np.float32], int]:
    soundfile = _libraries()[1]
    try:
        with open(path, "rb") as stream, soundfile.SoundFile(stream) as file:
            _check_length(file.frames / file.samplerate)
            return _checked(
                (file.read(dtype="float32", always_2d=True).mean(axis=1), file.samplerate)
            )
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        reason = getattr(error, "error_string", error)
        raise ValueError(f"The audio file {os.fspath(path)!r} cannot be read: {reason}") from error


def _checked(audio: Any) -> tuple[NDArray[np.float32], int]:
    """In mono, with full scale at 1."""
    if not isinstance(audio, tuple | list) or len(audio) != 2 or not isinstance(audio[1], Real):
        raise TypeError(f"audio must be a path, or (samples, rate); got {type(audio).__name__}.")
    samples, rate = np.asarray(audio[0]), float(audio[1])
    if not 1000 <= rate <= 768_000:
        raise ValueError(f"The sample rate must be from 1,000 to 768,000 Hz; got {rate:g}.")
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise ValueError(
            f"samples must be numbers, with or without an axis of channels; got {samples.dtype} "
            f"of shape {samples.shape}."
        )
    _check_length(max(samples.shape) / rate)
    full_scale = 1 if samples.dtype.kind == "f" else 2 ** (8 * samples.itemsize - 1)
    if samples.dtype == np.int64:
        raise ValueError("samples must be floats, or integers of 8, 16 or 32 bits; got int64.")
    if samples.ndim == 2:
        samples = samples.mean(axis=np.argmin(samples.shape)) if samples.size else samples.ravel()
    if not np.isfinite(samples).all():
        raise ValueError("samples must be finite.")
    return (samples / full_scale).astype(np.float32), round(rate)


def _check_length(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise ValueError(
            f"A recording may last {MOST_SECONDS:,} s at most; got {math.ceil(seconds):,}."
        )


def _libraries() -> tuple[Any, Any]:
    try:
        import librosa
        import soundfile
    except ImportError as error:
        raise ImportError('Reading audio needs: pip install "skprior[speech]".') from error
    return librosa, soundfile
