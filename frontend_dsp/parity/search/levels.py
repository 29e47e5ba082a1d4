"""The settings that only scale and shift coefficients, worked out from each coefficient's gain and offset."""

import itertools

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.config import tables
from frontend_dsp.config.settings import KEYS
from frontend_dsp.frontend import LOG_FACTORS
from frontend_dsp.parity.search.moves import overflow_moves
from frontend_dsp.parity.search.number_fit import Scored, free_numbers, refine
from frontend_dsp.parity.search.objectives import ShapeObjective, ValueObjective
from frontend_dsp.parity.search.settings import (
    FLOORS,
    LEVEL_KEYS,
    LIMIT_KEYS,
    Settings,
    overall_gain_key,
    unchecked,
    unlimited,
)
from frontend_dsp.parity.search.wrapping import find_wraps, wrapping_at

_LIFTERS = np.r_[1.2:6:0.02, 6:40:0.2, 40:400:2]


def with_levels_of(shaped: Settings, anchor: Settings) -> Settings:
    """The anchor's level keys, with floors and limits moved so that the features keep their shape."""
    levels = {name: anchor[name] for name in LEVEL_KEYS if name != "log"}
    if shaped["preset"] != anchor["preset"]:
        levels |= {name: anchor[name] for name in ("output_offset", *LIMIT_KEYS)}
    result = {**shaped, **levels}
    if "none" not in (shaped["log"], anchor["log"]):
        result = with_log(result, anchor["log"])
    return _floors_times(result, spectrum_gain(unchecked(result)) / spectrum_gain(unchecked(shaped)))


def with_log(settings: Settings, log: str) -> Settings:
    """Another base, with the limits that are in its units converted."""
    ratio = float(LOG_FACTORS[log] / LOG_FACTORS[settings["log"]])
    limits = {name: settings[name] * ratio for name in ("top_db", "log_mel_limit") if settings[name] is not None}
    return {**settings, **limits, "log": log}


def fit_levels(values: ValueObjective, shaped: Settings, anchor: Settings) -> Scored:
    """`shaped` with every level key free. Most come out as they were, and are dropped later."""
    start = with_levels_of(shaped, anchor)
    wraps = find_wraps(values.other, values.trials.features(start))
    shape = ShapeObjective(values.trials, values.other, wraps)
    if wraps and start["output_overflow"] != "wrap":
        start |= wrapping_at(values.other, wraps.span)
    guesses = [start]
    norms = KEYS["mel_norm"].choices if start["mel_matrix"] is None else ("none",)
    gain_guesses = _gain_guesses(shape, start)
    for gained, norm in itertools.product(gain_guesses, norms):
        guesses += [gained, *_offset_guesses(values, shape, gained)]
        guesses += input_scale_guesses(values, {**gained, "mel_norm": norm}, anchor)
    # The one gain that is a choice, and that a frame's own energy does not share.
    other_scale = {"spectrum_scale": "n_fft" if start["spectrum_scale"] == "none" else "none"}
    guesses += [{**one, **other_scale, **{name: anchor[name] for name in FLOORS}} for one in [start, *gain_guesses]]
    ranked = sorted(guesses, key=values.cost)
    # Overflow spoils every cost, so it is tried on the guesses that ignore it too.
    overflowing = [
        min(family.options, key=values.cost)
        for guess in [*guesses[:2], *ranked[:2]]
        for family in overflow_moves(values, guess)
        if family.options
    ]
    candidates = [*ranked[:3], *sorted(overflowing, key=values.cost)[:2]]
    free = ["input_scale", overall_gain_key(start), "output_offset", *(["c0_gain", "dct_gain"] * bool(start["n_dct"]))]
    return min((refine(values, one, free_numbers(one, anchor, free)) for one in candidates), key=lambda fit: fit.cost)


def _gain_guesses(shape: ShapeObjective, start: Settings) -> list[Settings]:
    features = shape.trials.features(unlimited(start))
    if features is None:
        return []
    gains, weights = shape.lines(features)
    overall = overall_gain_key(start)
    if start["cmvn"] == "mean_variance" or start["unit_range"]:
        return [{**start, "output_scale": start["output_scale"] * float(np.median(gains))}]
    if not start["n_dct"] or len(gains) < 3 or not weights[1:].any():
        return [{**start, overall: start[overall] * float(np.median(gains))}]

    unliftered = (gains * tables.lifter_weights(unchecked(start)))[1:]
    numbers = start["first_coefficient"] + np.arange(1, len(gains))
    lifters = np.r_[start["lifter"], 0, _LIFTERS][:, None]
    patterns = 1 + lifters / 2 * np.sin(np.pi * numbers / np.where(lifters > 0, lifters, 1))
    scales = (patterns * unliftered) @ weights[1:] / (patterns**2 @ weights[1:] + 1e-300)
    misfits = (scales[:, None] * patterns - unliftered) ** 2 @ weights[1:]
    guesses = []
    for index in dict.fromkeys([0, 1, int(misfits.argmin())]):
        gain = float(scales[index]) or 1.0
        guess = {**start, "lifter": float(lifters[index, 0]), overall: start[overall] * gain}
        guesses.append(guess)
        if weights[0] and gains[0] > 0 and abs(gains[0] / gain - 1) > 0.01:
            first = float(gains[0])
            own = {"c0_gain": start["c0_gain"] * first / gain}
            apart = {"output_scale": start["output_scale"] * first, "dct_gain": start["dct_gain"] * gain / first}
            guesses.append(guess | (own if overall == "dct_gain" else apart))
    return guesses


def _offset_guesses(values: ValueObjective, shape: ShapeObjective, settings: Settings) -> list[Settings]:
    """With the offset after the logarithm that fits, and the limits that the other side shows or none."""
    features = values.trials.features(unlimited(settings))
    if features is None or (settings["n_dct"] and settings["cmvn"] == "none"):
        return []
    offset = settings["output_offset"] + float(np.median(shape.means(values.other - features)))
    moved = {**settings, "output_offset": offset}
    return [
        moved,
        {**unlimited(moved), "output_min": float(values.other.min()), "output_max": float(values.other.max())},
    ]


def input_scale_guesses(values: ValueObjective, settings: Settings, anchor: Settings) -> list[Settings]:
    """A gain before the logarithm is an offset after it, so one probe gives its size. The floors may follow or not."""
    features, probed = values.trials.features(settings), values.trials.features(amplified(settings, np.e))
    if features is None or probed is None:
        return []
    response: Float64 = (probed - features).mean(axis=0)
    offsets = [np.median(values.other - features, axis=0)]
    if settings["output_overflow"] == "wrap" and settings["output_max"] is not None:
        span = settings["output_max"] - settings["output_min"]
        phases = np.angle(np.exp(2j * np.pi * (values.other - features) / span).mean(axis=0))
        offsets = [span * (phases / (2 * np.pi) + turns) for turns in (0, -1, 1, -2, 2)]
    exponents = [offset @ response / (response @ response + 1e-12) for offset in offsets]
    guesses = [amplified(settings, float(np.exp(np.clip(exponent, -25, 25)))) for exponent in exponents]
    return [one for guess in guesses for one in (guess, {**guess, **{name: anchor[name] for name in FLOORS}})]


def amplified(settings: Settings, gain: float) -> Settings:
    """With the floors raised alike, so that the features keep their shape."""
    key = KEYS["input_scale"]
    scale = min(max(settings["input_scale"] * gain, key.low), key.high)
    exponent = 2 if settings["spectrum"] == "power" else 1
    return _floors_times({**settings, "input_scale": scale}, (scale / settings["input_scale"]) ** exponent)


def _floors_times(settings: Settings, factor: float) -> Settings:
    return {**settings, **{name: min(settings[name] * factor, KEYS[name].high) for name in FLOORS}}
