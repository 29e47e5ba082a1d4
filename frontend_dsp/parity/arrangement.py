"""How a dump's values are arranged: flat or not, transposed or not, and how many to a frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.settings import MAX_BANDS, FrontEndConfig
from frontend_dsp.errors import KwscopeError
from frontend_dsp.framing import Framing
from frontend_dsp.micro.search.likeness import unlikeness_db
from frontend_dsp.parity.deltas import delta_kinds, delta_order, static_part
from frontend_dsp.parity.evidence import Evidence
from frontend_dsp.parity.search.explaining import Search
from frontend_dsp.parity.units import Units

_FLAT_WIDTHS = range(5, 129)
# What an arrangement must gain over the expected one, in dB of shape cost.
_UNUSUAL = 2.0


@dataclass(frozen=True)
class Arrangement:
    features: Float64
    """[clips, frames, coefficients]"""
    note: str = ""
    fault: str = ""
    """Set where the order is wrong for the shape that the other side states."""
    spare: int = 0
    """Values at the end that fill no frame."""


def with_width(config: FrontEndConfig, width: int, deltas: int = 0) -> FrontEndConfig:
    """The nearest config that gives `width` coefficients a frame, and that many orders of their deltas."""
    if (width, deltas) == (config.n_mfcc, config.deltas):
        return config
    changes: dict[str, Any] = {"n_mfcc": width, "deltas": deltas}
    count = width * (1 + deltas * config.cmvn_after_deltas)
    for name, neutral in (("feature_mean", 0.0), ("feature_std", 1.0)):
        if (values := getattr(config, name)) and len(values) > 1:
            changes[name] = (*values[: min(width, config.n_mfcc)], *[neutral] * count)[:count]
    if width == config.n_mfcc or (
        config.n_dct and config.first_coefficient + width <= config.n_mels and config.dct_matrix is None
    ):
        return config.replace(**changes)
    return config.replace(**changes, n_mels=width, first_coefficient=0, mel_matrix=None, dct_matrix=None)


def comparable(config: FrontEndConfig, features: Float64) -> FrontEndConfig:
    """The nearest config that gives frames like those of `features` [clips, frames, values]."""
    order = delta_order(config, features)
    ours = with_width(config, features.shape[2] // (1 + order), order)
    return ours.replace(**delta_kinds(ours, features)[0]) if order and not config.deltas else ours


def arrange(config: FrontEndConfig, clips: Float32, rate: int, values: Float64) -> Arrangement:
    """The likeliest arrangement of `values`, which are [clips, values] or [clips, rows, columns]."""
    expected = max(1, Framing.of(config).count(clips.shape[1] * config.sample_rate // rate))
    scored = []
    for price, arrangement in _arrangements(config, values, expected):
        _, frames, width = arrangement.features.shape
        if width > MAX_BANDS or not frames:
            continue
        if width not in (config.n_features, config.n_mfcc, config.n_mels):
            price += _UNUSUAL * (5 if _has_several_frames_a_row(arrangement.features) else 1)
        price += min(abs(np.log2(frames / expected)), 2)
        try:
            likeness = _likeness(config, Evidence(clips, rate, arrangement.features))
        except KwscopeError:
            continue
        scored.append((likeness + price + _roughness(arrangement.features), arrangement))
    if not scored:
        raise KwscopeError(
            f"{' x '.join(map(str, values.shape[1:]))} values cannot be frames of {config.n_features} coefficients; "
            "check that these are the features, and that the config is theirs"
        )
    return min(scored, key=lambda entry: entry[0])[1]


def _likeness(config: FrontEndConfig, evidence: Evidence) -> float:
    if config.microfrontend:
        return unlikeness_db(config, evidence.clips, evidence.features)
    return Search(*static_part(comparable(config, evidence.features), evidence), [Units()]).likeness()


def _arrangements(config: FrontEndConfig, values: Float64, expected: int) -> Iterator[tuple[float, Arrangement]]:
    clips, size, own = len(values), values[0].size, (config.n_features, config.n_mfcc, config.n_mels)
    flat = values.reshape(clips, size)
    stated = values.shape[1:]
    if values.ndim == 3:
        # A frame or two of the host's width are not many frames of one or two values.
        is_width = [length in own or length >= _FLAT_WIDTHS[0] for length in stated]
        if is_width[1] or stated[0] not in own:
            yield 0, Arrangement(values)
        if is_width[0]:
            yield 0.5, Arrangement(values.transpose(0, 2, 1), "The values are transposed: a row is a coefficient.")
        by_column = flat.reshape(clips, *stated[::-1]).transpose(0, 2, 1)
        faults = {
            "lie in memory coefficient by coefficient, not frame by frame": by_column,
            "have their frames in reverse order": values[:, ::-1],
            "have their coefficients in reverse order": values[:, :, ::-1],
        }
        if is_width[1]:
            yield from ((2 * _UNUSUAL, Arrangement(features, fault=fault)) for fault, features in faults.items())
    # Rows of a text dump may be nothing more than the width of a line.
    price = _UNUSUAL if values.ndim == 3 else 0
    usual = [width for width in _FLAT_WIDTHS if expected / 3 <= size / width <= expected * 3]
    for width in dict.fromkeys([*own, *usual]):
        frames, spare = divmod(size, width)
        if width in stated[-2:] and values.ndim == 3:
            continue
        read = f"The {size} values are read as {frames} frames of {width}"
        if not spare:
            yield price, Arrangement(flat.reshape(clips, frames, width), f"{read}.")
            by_coefficient = flat.reshape(clips, width, frames).transpose(0, 2, 1)
            yield price + 0.5, Arrangement(by_coefficient, f"{read}, stored coefficient by coefficient.")
        elif width in own:
            whole = flat[:, : size - spare].reshape(clips, frames, width)
            yield (
                price + 1,
                Arrangement(whole, f"{read}; the last {spare} fill no frame and are left out.", spare=spare),
            )


def _has_several_frames_a_row(features: Float64) -> bool:
    """Two frames side by side resemble one of a front end with twice the step."""
    clips, _, width = features.shape
    parts = (count for count in (2, 3, 4) if width % count == 0 and width // count >= _FLAT_WIDTHS[0])
    return any(_roughness(features.reshape(clips, -1, width // count)) < _roughness(features) for count in parts)


def _roughness(features: Float64) -> float:
    """Features change less from frame to frame than from coefficient to coefficient, whatever the front end."""
    values = np.nan_to_num(features, posinf=0, neginf=0)
    if values.shape[1] < 2 or not np.ptp(values):
        return 0
    return float(4 * np.log10(np.abs(np.diff(values, axis=1)).mean() / np.abs(values - values.mean()).mean() + 0.05))
