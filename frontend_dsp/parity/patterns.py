"""Relations between the host's features and the other side's that no config key gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.evidence import Evidence, clips_at, rms

_TINY = 1e-30
_MOST_FRAMES = 400
_LAGS = range(-8, 9)
# The share of a running level that each frame replaces.
_SMOOTHINGS = (0.02, 0.06, 0.15, 0.4, 1.0)
_EXPONENTS = (1 / 15, 0.1, 0.125, 1 / 6, 0.2, 0.25, 0.3, 1 / 3, 0.4, 0.5, 0.6, 2 / 3)


def column_order(host: Float64, other: Float64) -> list[int] | None:
    """For each of the other side's coefficients the host's that it is, if they are those in another order."""
    ours, theirs = (_unit_columns(values.reshape(-1, values.shape[2])) for values in (host, other))
    likeness = theirs.T @ ours
    is_moved = likeness.max(axis=1) > np.diag(likeness) + 0.01
    if len(ours) < 8 or likeness.max(axis=1).min() < 0.999 or not is_moved.any():
        return None
    return [int(column) for column in likeness.argmax(axis=1)]


def is_monotonic_map(host: Float64, other: Float64) -> bool:
    """Whether each column of `other` lies on a rising or falling curve of `host`'s, far closer than on a line."""
    if len(host) < 16:
        return False
    order = np.argsort(host, axis=0)
    ours, theirs = (np.take_along_axis(values, order, axis=0) for values in (host, other))
    # Each value is predicted from its two neighbours, so noise cannot be fitted.
    share = (ours[1:-1] - ours[:-2]) / (ours[2:] - ours[:-2] + _TINY)
    off_curve = np.abs(theirs[1:-1] - theirs[:-2] - share * (theirs[2:] - theirs[:-2]))
    off_line = np.abs(_residual(theirs, ours))
    stride = max(1, len(theirs) // 16)
    steps = np.diff(theirs[::stride], axis=0)
    goes_one_way = np.abs(steps.sum(axis=0)) >= 0.9 * np.abs(steps).sum(axis=0)
    return bool(goes_one_way.all() and np.median(off_curve.mean(axis=0) / (off_line.mean(axis=0) + _TINY)) < 0.2)


def differs_by_frame_level(host: Float64, other: Float64) -> bool:
    """Whether each frame of `other` is `host`'s under its own gain and offset."""
    ours, theirs = (values.reshape(-1, values.shape[2]) for values in (host, other))
    by_coefficient = _residual(theirs, ours)
    is_widespread = np.median(by_coefficient.std(axis=0)) > 0.1 * rms(by_coefficient)
    return bool(ours.shape[1] >= 8 and is_widespread and rms(_residual(theirs.T, ours.T)) < 0.03 * rms(by_coefficient))


@dataclass(frozen=True)
class View:
    """One clip's mel energies under some config, beside the other side's features of it."""

    config: FrontEndConfig
    mel: Float64
    other: Float64
    lag: int = 0
    """Frames by which the other side is behind."""

    def transformed(self, bands: Float64) -> Float64:
        return bands @ tables.cepstrum_table(self.config).T if self.config.n_dct else bands

    def logarithmic(self, mel: Float64) -> Float64:
        return self.transformed(np.log(np.maximum(mel + self.config.log_offset, self.config.log_floor or _TINY)))


def likest_view(configs: Sequence[FrontEndConfig], evidence: Evidence, other: Float64) -> View | None:
    """Under the config, with its DCT or without, whose changes from frame to frame are most like the other side's."""
    width, scored = other.shape[2], []
    bands = {
        "n_dct": 0,
        "n_mels": width,
        "n_mfcc": width,
        "mel_matrix": None,
        "feature_mean": None,
        "feature_std": None,
    }
    configs = [one for one in configs if one.n_mfcc == width and not one.carries_state]
    for rank, config in enumerate([*configs, *(one.replace(**bands) for one in configs if one.n_dct)]):
        audio = clips_at(evidence.clips[:1], evidence.rate, config.sample_rate)[0]
        mel = FrontEnd(config).stages(audio).mel[: min(other.shape[1], _MOST_FRAMES)].astype(np.float64)
        if len(mel) < 3 * _LAGS[-1]:
            continue
        view = View(config, mel, other[0, : len(mel)])
        ours, theirs = (_unit_columns(np.diff(values, axis=0)) for values in (view.logarithmic(mel), view.other))
        for lag in _LAGS:
            likeness = float(np.sum(np.roll(ours, lag, axis=0) * theirs)) / width
            scored.append((likeness - 0.1 * bool(rank) - 0.1 * bool(lag), View(config, mel, view.other, lag)))
    best = max(scored, key=lambda entry: entry[0], default=None)
    return best[1] if best and best[0] > 0.2 else None


def root_exponent(view: View) -> float | None:
    """The power of the mel energies that the other side takes in place of their logarithm, if it does."""
    misfits = {power: _misfit(view.other, view.transformed(view.mel**power)) for power in _EXPONENTS}
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < 0.03 * _misfit(view.other, view.logarithmic(view.mel)) else None


def depends_on_the_past(view: View) -> bool:
    """Whether a running level of earlier frames explains much that the frame itself does not, and later ones less."""
    now, loudness = view.logarithmic(view.mel), _loudness(view.mel, view.other)
    present = [now, now**2, loudness]
    unexplained = _shares(view.other, *present)
    weights, columns = unexplained * view.other.var(axis=0), unexplained > 0.01 * unexplained.max()

    def left_by(direction: int) -> Float64:
        """The shares that the best memory leaves, looking back (1) or ahead (-1): of most columns, and of all error."""
        shares = []
        for terms in _memories(view, direction):
            left = _shares(view.other, *present, *terms) / (unexplained + _TINY)
            shares.append((np.exp(np.mean(np.log(left[columns] + 1e-6))), np.average(left, weights=weights)))
        least: Float64 = np.min(shares, axis=0)
        return least

    if not weights.any():
        return False
    past = left_by(1)
    return bool(((past < (0.55, 0.35)) & (past < (0.7, 0.5) * left_by(-1))).any())


def _memories(view: View, direction: int) -> Iterator[list[Float64]]:
    """Terms through which the frames to one side could act: band by band, or as one level for all."""
    now, mel = view.logarithmic(view.mel), view.mel[::direction]
    for smoothing in _SMOOTHINGS:
        energy = _running(mel, smoothing)
        levels = [view.logarithmic(energy), _running(now[::direction], smoothing)]
        levels.append(view.logarithmic(_running(mel**0.5, smoothing) ** 2))
        for level in (one[::direction] for one in levels):
            yield [level, level * now]
        # Gain control takes the frame's own energy in at once; noise reduction subtracts, down to a floor.
        yield [_loudness(energy + smoothing * (mel - energy), now)[::direction]]
        yield [view.logarithmic(np.maximum(mel - energy, 0.05 * mel))[::direction]] * (smoothing < 1)


def _loudness(mel: Float64, like: Float64) -> Float64:
    return np.broadcast_to(np.log(mel.sum(axis=1, keepdims=True) + _TINY), like.shape)


def _running(values: Float64, smoothing: float) -> Float64:
    """For each frame, the level of those before it."""
    levels = np.empty_like(values)
    levels[0] = values[0]
    for frame in range(1, len(values)):
        levels[frame] = levels[frame - 1] + smoothing * (values[frame - 1] - levels[frame - 1])
    return levels


def _unit_columns(values: Float64) -> Float64:
    centred = values - values.mean(axis=0)
    unit: Float64 = centred / (np.linalg.norm(centred, axis=0) + _TINY)
    return unit


def _residual(target: Float64, *terms: Float64) -> Float64:
    """What least squares leaves of each column of `target`, on a constant and that column of each term."""
    left, basis = target - target.mean(axis=0), list[Float64]()
    for term in terms:
        axis = _unit_columns(term)
        for earlier in basis:
            axis = axis - earlier * np.sum(earlier * axis, axis=0)
        basis.append(axis := axis / (np.linalg.norm(axis, axis=0) + 1e-9))
        left = left - axis * np.sum(axis * left, axis=0)
    return left


def _shares(target: Float64, *terms: Float64) -> Float64:
    """Of each column's variance, what the terms leave."""
    shares: Float64 = np.mean(_residual(target, *terms) ** 2, axis=0) / (target.var(axis=0) + _TINY)
    return shares


def _misfit(target: Float64, term: Float64) -> float:
    return float(np.mean(_shares(target, term)))
