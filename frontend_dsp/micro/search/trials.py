"""How near a guess comes to the other side's features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.errors import ConfigError
from frontend_dsp.framing import Framing, strided_rows
from frontend_dsp.micro.bands import Bands, Int16
from frontend_dsp.micro.front_end import filtered_samples
from frontend_dsp.micro.levels import Levels, features_of
from frontend_dsp.micro.search.guess import Guess
from frontend_dsp.micro.tables import Int64
from frontend_dsp.resampling import resample

_SPECTRUM_KEYS = (
    *("sample_rate", "swap_bytes", "input_limit", "input_overflow", "input_scale", "dc_notch"),
    *("frame_size", "frame_step", "table_precision", "micro_fft", "lag", "restart_samples", "keep_every"),
)
_KEPT_SPECTRA = 4
_MOST_DECIMALS = 5


@dataclass(frozen=True)
class Fit:
    """The other side's values as `scale * feature + offset`, held to their own range if that is no identity."""

    residual: Float64
    """[clips, frames, bands]: theirs less ours; 0 where theirs is no number."""
    error: float
    """The mean of what the values' precision leaves unexplained, as a share of their spread."""
    scale: float = 1.0
    offset: float = 0.0

    @property
    def is_plain(self) -> bool:
        return (self.scale, self.offset) == (1, 0)


class Trials:
    """`other` [clips, frames, bands] is what the other side made of `clips` [clips, samples] at `rate`."""

    def __init__(self, clips: Float32, rate: int, other: Float64) -> None:
        self.clips, self.rate = clips, rate
        self._is_number = np.isfinite(other)
        numbers = other[self._is_number]
        self.low, self.high = float(numbers.min()), float(numbers.max())
        self.spread = float(numbers.std()) or 1.0
        self.other = np.where(self._is_number, other, self.low)
        self.step = _printed_step(numbers)
        """1 for whole numbers, 0.01 for two decimals, 0 for full precision."""
        self._slack = self.step / 2 + 2e-6 * max(abs(self.low), abs(self.high))
        self._spectra: dict[tuple[object, ...], tuple[Float64, Int16]] = {}
        self._resampled = {rate: clips}

    @cached_property
    def _is_inside(self) -> NDArray[np.bool_]:
        """The least and the largest value may be where the format saturates."""
        return self._is_number & (self.other > self.low) & (self.other < self.high)

    def features(self, guess: Guess) -> Float64:
        """[clips, frames, bands], no more frames than the other side has."""
        outputs = self.outputs(guess, self.amplitudes(guess))
        if period := self._frames_a_clip(guess):
            pieces = np.split(outputs, range(period, outputs.shape[1], period), axis=1)
            features = np.concatenate([features_of(guess.config, piece) for piece in pieces], axis=1)
        else:
            features = features_of(guess.config, outputs)
        return features[:, : self.other.shape[1]].astype(np.float64)

    def outputs(self, guess: Guess, amplitudes: Int64) -> Int64:
        """The 16-bit outputs [clips, frames, bands] of `amplitudes` [frames, clips, bands]."""
        count, levels = len(amplitudes), Levels(guess.config)
        if period := guess.reset_frames or self._frames_a_clip(guess):
            padded = np.pad(amplitudes, ((0, -count % period), (0, 0), (0, 0)))
            pieces = padded.reshape(-1, period, *amplitudes.shape[1:]).swapaxes(0, 1)
            outputs = levels.outputs(pieces, np.zeros(pieces.shape[1:], np.int64))
            outputs = outputs.swapaxes(0, 1).reshape(padded.shape)[:count]
        else:
            noise = np.zeros(amplitudes.shape[1:], np.int64) if guess.noise is None else guess.noise.copy()
            outputs = levels.outputs(amplitudes, noise)
        return outputs[:: guess.keep_every].swapaxes(0, 1)

    def amplitudes(self, guess: Guess) -> Int64:
        """[frames, clips, bands]."""
        bands, key = Bands(guess.config), (*map(guess.value, _SPECTRUM_KEYS), _restarts_notch(guess))
        spectra = self._spectra.pop(key, None) or bands.powers(self._frames(guess))
        self._spectra[key] = spectra
        if len(self._spectra) > _KEPT_SPECTRA:
            del self._spectra[next(iter(self._spectra))]
        return bands.of_powers(*spectra).reshape(-1, len(self.clips), guess.config.n_mels)

    def _frames(self, guess: Guess) -> Int16:
        """[frames x clips, size]."""
        config, length = guess.config, guess.restart_samples
        if config.sample_rate not in self._resampled:
            resampled = [resample(clip, self.rate, config.sample_rate) for clip in self.clips]
            self._resampled[config.sample_rate] = np.stack(resampled)
        audio = np.pad(self._resampled[config.sample_rate], ((0, 0), (max(0, -guess.lag), 0)))[:, max(0, guess.lag) :]
        step, parts = config.frame_step // guess.keep_every, []
        for piece in np.split(audio, range(length, audio.shape[1], length), axis=1) if length else [audio]:
            if (count := 1 + (piece.shape[1] - config.frame_size) // step) > 0:
                if _restarts_notch(guess):
                    frames = strided_rows(piece, count, config.frame_size, step)
                    parts.append(filtered_samples(config, frames.reshape(-1, config.frame_size)).reshape(frames.shape))
                else:
                    parts.append(strided_rows(filtered_samples(config, piece), count, config.frame_size, step))
        if not parts:
            raise ConfigError("the audio is shorter than a frame")
        return np.concatenate(parts, axis=1).swapaxes(0, 1).astype(np.int16, order="C").reshape(-1, config.frame_size)

    def _frames_a_clip(self, guess: Guess) -> int:
        return Framing.of(guess.config).count(guess.restart_samples)

    def fit(self, features: Float64, scale: float = 1.0, offset: float = 0.0) -> Fit:
        count = features.shape[1]
        if (scale, offset) != (1, 0):
            features = np.clip(features * scale + offset, self.low, self.high)
        residual = (self.other[:, :count] - features) * self._is_number[:, :count]
        return Fit(residual, float(self.excess(residual).mean()) / self.spread, scale, offset)

    def excess(self, residual: Float64) -> Float64:
        beyond = np.maximum(np.abs(residual) - self._slack, 0)
        # In whole steps, or values that were not rounded would seem nearer than the same ones rounded.
        return np.ceil(beyond) if self.step == 1 else beyond

    def scaled_fit(self, features: Float64) -> Fit:
        """With the scale and the offset that fit best."""
        count = features.shape[1]
        inside = self._is_inside[:, :count]
        ours, theirs = features[inside], self.other[:, :count][inside]
        if len(ours) < 2 or not np.ptp(ours):
            return self.fit(features)
        ours_mean, theirs_mean = ours.mean(), theirs.mean()
        ours, theirs = ours - ours_mean, theirs - theirs_mean
        scale = float(ours @ theirs / (ours @ ours))
        return self.fit(features, scale, float(theirs_mean - scale * ours_mean)) if scale > 0 else self.fit(features)


def _restarts_notch(guess: Guess) -> bool:
    return guess.reset_frames == 1 and guess.config.dc_notch is not None


def _printed_step(numbers: Float64) -> float:
    for places in range(_MOST_DECIMALS + 1):
        shifted = numbers * 10**places
        if np.abs(shifted - np.rint(shifted)).max() <= 1e-7 * np.abs(shifted).max() * bool(places) < 0.1:
            return 10.0**-places
    return 0.0
