"""The steps that look along time: deltas, and normalisation of mean, variance and range."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.settings import FrontEndConfig


def across_frames(config: FrontEndConfig, coefficients: Float32) -> Float32:
    """[..., frames, n_features] from whole clips' [..., frames, n_mfcc]. The `output_` keys come after."""
    if not config.later_steps:
        return coefficients
    if not coefficients.size:
        return np.zeros((*coefficients.shape[:-1], config.n_features), np.float32)
    values = coefficients.astype(np.float64)
    dust = rounding_dust(config) * np.abs(values).max(axis=(-2, -1), keepdims=True)
    if config.cmvn_after_deltas:
        values = _normalized(config, with_deltas(config, values), dust)
    else:
        values = with_deltas(config, _normalized(config, values, dust))
    if config.unit_range:
        low, high = (extreme(values, axis=(-2, -1), keepdims=True) for extreme in (np.min, np.max))
        values = (values - low) / np.where(high - low > dust, high - low, np.inf)
    return values.astype(np.float32)


def rounding_dust(config: FrontEndConfig) -> float:
    """Below this share of a clip's largest value a spread counts as none, so that silence is not blown up to noise.

    Equal frames stay equal through every step but a float32 DCT.
    """
    return 1e-6 if config.n_dct else 1e-12


def context_frames(config: FrontEndConfig) -> int:
    """A frame's deltas and sliding statistics depend on at most this many frames to either side."""
    sliding = config.cmvn != "none" and config.cmvn_scope.startswith("sliding")
    return 2 * config.deltas * config.delta_width + sliding * config.cmvn_window


def with_deltas(config: FrontEndConfig, values: Float64) -> Float64:
    """`values` [..., frames, n], and beside them each order of their deltas."""
    method, width = config.delta_method, config.delta_width
    orders = [values]
    for order in range(1, config.deltas + 1):
        if method == "savgol":
            orders.append(_fitted_derivative(values, width, order))
        elif method == "kaldi" and order == 2:
            orders.append(_filtered_with_edges(values, np.convolve(_slope(width), _slope(width))))
        else:
            orders.append(_delta(orders[-1], method, width))
    return np.concatenate(orders, axis=-1) if config.deltas else values


def window_means(config: FrontEndConfig, values: Float64) -> Float64:
    """The mean that `cmvn_scope` gives each of `values` [..., frames, n], in a shape that broadcasts to theirs."""
    if not config.cmvn_scope.startswith("sliding"):
        means: Float64 = values.mean(axis=-2 if config.cmvn_scope == "clip" else (-2, -1), keepdims=True)
        return means
    rows, starts, size = _windows(values.shape[-2], config.cmvn_window, config.cmvn_scope == "sliding")
    sums = np.cumsum(values.take(rows, axis=-2), axis=-2)
    return (sums.take(starts + size, axis=-2) - sums.take(starts, axis=-2)) / size


def _normalized(config: FrontEndConfig, values: Float64, dust: Float64) -> Float64:
    if config.cmvn != "none":
        means = window_means(config, values)
        centred = values - means
        if config.cmvn == "mean_variance":
            # speechpy takes the spread of what is left once each frame has lost its own window's mean.
            if config.cmvn_scope != "sliding_inside":
                values, means = centred, window_means(config, centred)
            spread = np.sqrt(np.maximum(window_means(config, values * values) - means * means, 0))
            centred /= np.where(spread > dust, spread + config.cmvn_epsilon, np.inf)
        values = centred
    if config.feature_mean is not None:
        values = values - config.feature_mean
    return values if config.feature_std is None else values / config.feature_std


@lru_cache(maxsize=8)
def _windows(n_frames: int, size: int, mirrored: bool) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """The frames to add up, after a spare one; where each frame's window starts among them; and its size."""
    frames = np.arange(n_frames)
    if mirrored:
        return np.pad(frames, size // 2 + np.array([1, 0]), mode="symmetric"), frames, size
    starts = np.clip(frames - size // 2, 0, max(0, n_frames - size))
    return np.pad(frames, (1, 0)), starts, min(size, n_frames)


def _delta(values: Float64, method: str, width: int) -> Float64:
    if method == "difference":
        return np.diff(values, axis=-2, prepend=values[..., :1, :])
    if method == "gradient":
        return np.asarray(np.gradient(values, axis=-2)) if values.shape[-2] > 1 else np.zeros_like(values)
    if method == "savgol_twice":
        return _fitted_derivative(values, width, 1)
    return _filtered_with_edges(values, _slope(width))


def _slope(width: int) -> Float64:
    return _derivative_weights(2 * width + 1, 1)


@lru_cache(maxsize=32)
def _derivative_weights(size: int, order: int) -> Float64:
    """The `order`th derivative of the polynomial of that degree which best fits `size` frames."""
    weights: Float64 = np.linalg.pinv(np.vander(np.arange(size) - (size - 1) / 2, order + 1))[0]
    return math.factorial(order) * weights


def _fitted_derivative(values: Float64, width: int, order: int) -> Float64:
    """Frames near an end take the first or last whole fit. A clip shorter than a fit is fitted as it is."""
    n_frames = values.shape[-2]
    size = min(2 * width + 1, n_frames)
    if size <= order:
        return np.zeros_like(values)
    fits = _filtered(values, _derivative_weights(size, order))
    return fits.take(np.arange(n_frames) - width, axis=-2, mode="clip")


def _filtered_with_edges(values: Float64, weights: Float64) -> Float64:
    reach = len(weights) // 2
    return _filtered(values.take(np.arange(-reach, values.shape[-2] + reach), axis=-2, mode="clip"), weights)


def _filtered(values: Float64, weights: Float64) -> Float64:
    return np.lib.stride_tricks.sliding_window_view(values, len(weights), axis=-2) @ weights
