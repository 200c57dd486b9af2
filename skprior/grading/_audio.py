"""A recording as frames, each with its power and its pitch."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion

from skprior._imports import from_extra
from skprior._types import Floats
from skprior.nn._tiles import in_blocks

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
# Relative to full scale: any sound below the first, and a steady one below the second.
_NOTHING, _HUM = -80, -50
_FEW_FRAMES, _SYLLABLE_FRAMES = 5, 30
# In octaves.
_JUMP, _FAR = 0.2, 0.55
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
        resample = scipy.signal.resample_poly  # which SciPy loads only now
        signal = resample(samples - samples.mean(), _RATE, rate) if len(samples) else samples
        windows = sliding_window_view(np.pad(signal, _WINDOW // 2), _WINDOW)[::_HOP]
        decibels = 10 * np.log10(_power(windows[:, _WINDOW // 4 : -_WINDOW // 4]) + 1e-12)
        is_quiet, pitch = _quiet_and_pitch(windows, decibels)
        return cls(len(samples) / rate, decibels, is_quiet, _without_octave_errors(pitch))

    @property
    def energy(self) -> Floats:
        """The root mean square of each frame that lies wholly within sound."""
        return 10 ** (self.decibels[binary_erosion(~self.is_quiet)] / 20)


def _quiet_and_pitch(windows: NDArray, decibels: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """The voice sets what is loud, so that neither a bang nor a long wait can."""
    above_noise = max(np.quantile(decibels, 0.1) + _ABOVE_NOISE, _NOTHING)
    if np.sum(decibels > above_noise) < _FEW_FRAMES:  # one steady sound
        above_noise = _HUM
    pitch = np.full(len(windows), np.nan)
    for frames in in_blocks(
        np.flatnonzero(decibels > above_noise - _ABOVE_NOISE / 2), _BLOCK_FRAMES
    ):
        pitch[frames] = _pitch(windows[frames])
    voiced = decibels[~np.isnan(pitch) & (decibels > above_noise)]
    loud = np.quantile(voiced, 0.9) if len(voiced) >= _FEW_FRAMES else decibels.max()
    least = np.clip(above_noise, loud - _BELOW_LOUD, loud - _LEAST_DROP)
    is_quiet = (decibels < least) | (loud < above_noise)
    return is_quiet, np.where(is_quiet, np.nan, pitch)


def _without_octave_errors(pitch: Floats) -> Floats:
    """Drops the briefest stretches between jumps, and short ones far from the usual pitch."""
    octaves, is_voiced = np.log2(pitch), ~np.isnan(pitch)
    if not is_voiced.any():
        return pitch
    stretch = np.cumsum(~(np.abs(np.diff(octaves, prepend=np.nan)) < _JUMP)) - 1
    lengths = np.bincount(stretch)
    offsets = np.bincount(stretch, octaves) / lengths - np.median(octaves[is_voiced])
    least = np.where(np.abs(offsets) > _FAR, _SYLLABLE_FRAMES, _FEW_FRAMES)
    return np.where((lengths >= least)[stretch], pitch, np.nan)


def _pitch(windows: NDArray) -> Floats:
    """By YIN, which gives some pitch even for noise."""
    pitch = _libraries()[0].yin(
        windows.ravel(),
        fmin=_LOWEST_PITCH,
        fmax=_HIGHEST_PITCH,
        sr=_RATE,
        frame_length=_WINDOW,
        hop_length=_WINDOW,
        center=False,
        trough_threshold=_APERIODICITY,
    )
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
            return _checked((file.read(file.frames, "float32"), file.samplerate))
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
    if full_scale > 2**31:
        raise ValueError(
            f"samples must be floats, or integers of up to 32 bits; got {samples.dtype}."
        )
    if not np.isfinite(samples).all():
        raise ValueError("samples must be finite.")
    samples = samples.astype(np.float32, copy=False)
    is_mono = samples.ndim == 1 or not samples.size
    return (samples.ravel() if is_mono else _mixed(samples)) / np.float32(full_scale), round(rate)


def _mixed(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """The channels' mean; or the strongest, if the others are dead or cancel it."""
    channels = samples if len(samples) < samples.shape[1] else samples.T
    mean, strongest = channels.mean(axis=0), max(channels, key=np.var)
    return mean if mean.var() > 0.3 * strongest.var() else strongest


def _check_length(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise ValueError(
            f"A recording may last {MOST_SECONDS:,} s at most; got {math.ceil(seconds):,}."
        )


def _libraries() -> tuple[Any, Any]:
    with from_extra("speech", "Reading audio"):
        import librosa
        import soundfile
    return librosa, soundfile
