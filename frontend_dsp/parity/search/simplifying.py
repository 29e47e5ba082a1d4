"""From settings that fit to the fewest and plainest changes that fit as well."""

import itertools
from collections.abc import Iterator

import numpy as np

from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.config import tables
from frontend_dsp.config.settings import KEYS
from frontend_dsp.frontend import LOG_FACTORS
from frontend_dsp.parity.search.levels import amplified, input_scale_guesses, with_log
from frontend_dsp.parity.search.moves import USUAL_RATES, overflow_moves
from frontend_dsp.parity.search.number_fit import NUMBERS, Scored, free_numbers, refine
from frontend_dsp.parity.search.objectives import ValueObjective
from frontend_dsp.parity.search.settings import (
    FLOORS,
    Settings,
    changed,
    changed_keys,
    changed_topics,
    overall_gain_key,
    reverted,
    unchecked,
)

# Where two settings could each stand for the other, the rarer fault goes first.
_DROPPED_FIRST = ("output_offset", "output_overflow", "c0_gain", "output_scale", "assumed_sample_rate", "top_db")
_NAMED_FACTORS = (2**0.5, 2**-0.5, 32767 / 32768, 32767.0)
_GAINS = ("dct_gain", "c0_gain", "output_scale")


def simplify(values: ValueObjective, fit: Scored, anchor: Settings, limit: float, passing: float) -> Scored:
    """No step takes the cost above `limit`, except that a usual sample rate need only be `passing`."""
    fit = _fewest(values, fit, anchor, limit)
    for rewrites in (
        _gain_or_wrap,
        _named_gains,
        _other_floors,
        _floor_or_limit,
        _other_spellings,
        _offset_or_gain,
        _sample_apart,
    ):
        options = [refine(values, one, free_numbers(one, anchor)) for one in rewrites(values, fit.settings, anchor)]
        fitting = [_fewest(values, option, anchor, limit) for option in options if option.cost <= limit]
        fit = min([*fitting, fit], key=lambda option: complexity(option.settings, anchor))
    return _roundest(values, _at_a_usual_rate(values, fit, anchor, max(limit, passing)), anchor, limit)


def _at_a_usual_rate(values: ValueObjective, fit: Scored, anchor: Settings, limit: float) -> Scored:
    """Another resampler's errors pull the fitted rates a little off the true ones."""
    rate, expected = fit.settings["sample_rate"], anchor["sample_rate"]
    usual = min(USUAL_RATES, key=lambda other: abs(other - rate))
    if rate == expected or abs(usual / rate - 1) > 0.003:
        return fit
    rates = {"sample_rate": usual, "assumed_sample_rate": fit.settings["assumed_sample_rate"] and float(expected)}
    for plain in ({**anchor, **rates}, {**fit.settings, **rates}, {**fit.settings, "sample_rate": usual}):
        if (cost := values.cost(plain)) <= limit:
            return Scored(cost, plain)
    return fit


def complexity(settings: Settings, anchor: Settings) -> float:
    """A free number counts a little more than a choice, since it could fit by chance; two stages, than one."""
    topics = changed_topics(settings, anchor)
    stages = {KEYS[topic].stage for topic in topics}
    numbers = sum(topic in NUMBERS for topic in topics) + 2 * ("output_overflow" in topics and _wraps_oddly(settings))
    return len(topics) + 0.1 * numbers + 0.01 * len(stages)


def _wraps_oddly(settings: Settings) -> bool:
    """Over a span that is no power of two, so that both its ends are free numbers."""
    low, high = settings["output_min"], settings["output_max"]
    if settings["output_overflow"] != "wrap" or low is None or high is None or high <= low:
        return False
    return not _nearly(high - low, 2.0 ** round(np.log2(high - low)), 0)


def _fewest(values: ValueObjective, fit: Scored, anchor: Settings, limit: float) -> Scored:
    needed: set[str] = set()
    for refit in (False, True):
        while topics := [topic for topic in changed_topics(fit.settings, anchor) if topic not in needed]:
            topic = min(topics, key=lambda topic: (*_DROPPED_FIRST, topic).index(topic))
            simpler = reverted(fit.settings, anchor, [topic])
            trial = refine(values, simpler, free_numbers(simpler, anchor) if refit else [])
            needed.add(topic)
            if trial.cost <= limit:
                fit = trial
        needed.clear()
    return refine(values, fit.settings, free_numbers(fit.settings, anchor))


def _gain_or_wrap(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """A gain moves every value of c0 by one amount, and so does a wrap-around that they all lie beyond."""
    keys = changed_keys(settings, anchor)
    if "output_overflow" in keys and settings["output_overflow"] == "wrap":
        guesses = input_scale_guesses(values, reverted(settings, anchor, ["output_overflow"]), anchor)
    elif "input_scale" in keys:
        ungained = reverted(settings, anchor, ["input_scale", *FLOORS])
        options = (option for family in overflow_moves(values, ungained) for option in family.options)
        guesses = [option for option in options if option["output_overflow"] == "wrap"]
    else:
        return
    worth_refining = max(values.cost(settings), values.exact) + 20
    yield from (guess for guess in guesses if values.cost(guess) < worth_refining)


def _named_gains(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """The same gains as a log base, a DCT scale or a Q format, where one of those takes the place of a number."""
    if settings["log"] == "none" or not set(_GAINS) & set(changed_keys(settings, anchor)):
        return
    scales = ("tensorflow", "ortho", "none") if settings["n_dct"] else (settings["dct_scale"],)
    overall = overall_gain_key(settings)
    for log, scale in itertools.product(LOG_FACTORS, scales):
        option = {**with_log(settings, log), "dct_scale": scale}
        option[overall] *= float(LOG_FACTORS[settings["log"]] / LOG_FACTORS[log])
        if settings["n_dct"] and settings["dct_matrix"] is None and settings["n_mels"] > 1:
            rows = tables.scaled_dct(unchecked(settings))[:2, 0] / tables.scaled_dct(unchecked(option))[:2, 0]
            option["dct_gain"] *= float(rows[1])
            option["c0_gain"] *= float(rows[0] / rows[1])
        if not set(_GAINS).isdisjoint(name for name in _GAINS if _nearly(option[name], anchor[name], settings[name])):
            yield option
        bits = np.log2(abs(option["dct_gain"] / anchor["dct_gain"]) or 1)
        if overall == "dct_gain" and round(bits) and abs(bits - round(bits)) < 0.03 and log == anchor["log"]:
            output_scale = option["output_scale"] * 2.0 ** round(bits)
            exact = {**option, "dct_gain": anchor["dct_gain"], "output_scale": output_scale}
            if scale == anchor["dct_scale"] and values.cost(exact) < values.cost(settings) + 3:
                yield exact


def _nearly(value: float, wanted: float, before: float) -> bool:
    return before != wanted and abs(value - wanted) < 0.03 * abs(wanted)


def _other_floors(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """Where c0 is hidden, only the ratio of gain to floor shows; and in digital silence a floor looks like a limit."""
    keys = set(changed_keys(settings, anchor))
    if "input_scale" in keys:
        yield amplified(settings, anchor["input_scale"] / settings["input_scale"])
        for name in ("log_offset", "log_floor"):
            if name in keys and settings[name] and anchor[name]:
                root = 0.5 if settings["spectrum"] == "power" else 1
                louder = amplified(settings, (anchor[name] / settings[name]) ** root)
                yield reverted(louder, anchor, ["log_offset", "log_floor"])
    mel = values.trials.energies(settings)[:, :-1]
    if keys & {"output_min", "log_mel_limit", "top_db"} and mel.any() and not mel.all():
        unlimited = reverted(settings, anchor, ["output_overflow", "log_mel_limit", "top_db"])
        levels = (mel[mel > 0].min() * np.geomspace(1e-12, 10, 14)).tolist()
        for name in ("log_offset", "log_floor"):
            options = ({**unlimited, "log_offset": 0.0, "log_floor": 0.0, name: level} for level in levels)
            yield min(options, key=values.cost)


def _other_spellings(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    keys = set(changed_keys(settings, anchor))
    if "input_scale" in keys:
        scaled = {**settings, "input_scale": anchor["input_scale"]}
        scaled["spectrum_scale"] = "n_fft" if settings["spectrum_scale"] == "none" else "none"
        if abs(np.log(spectrum_gain(unchecked(scaled)) / spectrum_gain(unchecked(settings)))) < 0.1:
            yield scaled
    if {"input_scale", "mel_norm"} <= keys:
        ungained = reverted(settings, anchor, ["input_scale", "output_offset"])
        yield min(({**ungained, "mel_norm": norm} for norm in KEYS["mel_norm"].choices), key=values.cost)
    if {"frame_size", "frame_offset"} <= keys and (spare := anchor["frame_size"] - settings["frame_size"]) > 0:
        shorter = {"frame_size": anchor["frame_size"], "window_size": settings["frame_size"]}
        yield changed(settings, {**shorter, "frame_offset": settings["frame_offset"] - spare // 2})
    if {"window_size", "frame_offset"} <= keys:
        spare = settings["frame_size"] - settings["window_size"]
        shorter = {"frame_size": settings["window_size"], "window_size": settings["window_size"]}
        yield changed(settings, {**shorter, "frame_offset": settings["frame_offset"] + spare // 2})
    if "fmax" in keys and len(keys & {"fmin", "mel_scale", "mel_shape", "assumed_sample_rate"}):
        rate = unchecked(settings).filterbank_rate * anchor["fmax"] / settings["fmax"]
        yield {**reverted(settings, anchor, ["fmin", "fmax"]), "assumed_sample_rate": rate}
    if "assumed_sample_rate" in keys and "sample_rate" not in keys and settings["assumed_sample_rate"]:
        ratio = settings["sample_rate"] / settings["assumed_sample_rate"]
        edges = {name: settings[name] * ratio for name in ("fmin", "fmax")}
        if keys & {"fmin", "fmax"}:
            yield {**settings, **edges, "assumed_sample_rate": anchor["assumed_sample_rate"]}


def _offset_or_gain(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """Log-mel that is scaled into a range was likely shifted there too; any other shift is likelier a gain."""
    if settings["n_dct"] or settings["log"] == "none":
        return
    keys, ratio = changed_keys(settings, anchor), settings["output_scale"] / anchor["output_scale"]
    is_scaled = np.log2(ratio) % 1 or ratio < 1 / 8
    per_neper = LOG_FACTORS[settings["log"]] * settings["output_scale"] * (2 if settings["spectrum"] == "power" else 1)
    if is_scaled and "input_scale" in keys:
        gain = anchor["input_scale"] / settings["input_scale"]
        offset = settings["output_offset"] - float(per_neper * np.log(gain))
    elif not is_scaled and "output_offset" in keys:
        offset = anchor["output_offset"]
        gain = float(np.exp(np.clip((settings["output_offset"] - offset) / per_neper, -25, 25)))
    else:
        return
    louder = {**amplified(settings, gain), "output_offset": offset}
    if is_scaled:
        louder["input_scale"] = anchor["input_scale"]
    yield from ({**louder, **{name: settings[name] for name in FLOORS}}, louder)


def _floor_or_limit(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """Log-mel that stops at a power of two has met the end of a fixed-point format; at any other value, a floor."""
    keys = set(changed_keys(settings, anchor))
    if settings["log"] == "none":
        return
    factor, is_floor = LOG_FACTORS[settings["log"]], "log_floor" in keys and settings["log_floor"] > 0
    limit = -np.log(settings["log_floor"]) * factor if is_floor else settings["log_mel_limit"] or 0
    if limit <= 1 or not (is_floor or "log_mel_limit" in keys):
        return
    plain = reverted(settings, anchor, ["log_floor", "log_offset"]) if is_floor else settings
    in_a_format = {**plain, "log_mel_limit": 2.0 ** round(np.log2(limit))}
    if values.cost(in_a_format) < max(values.cost(settings) + 3, values.exact):
        yield in_a_format
    elif not is_floor:
        floored = {**reverted(settings, anchor, ["log_mel_limit"]), "log_floor": float(np.exp(-limit / factor))}
        yield from (floored, {**floored, "log_offset": 0.0})


def _sample_apart(values: ValueObjective, settings: Settings, anchor: Settings) -> Iterator[Settings]:
    """A symmetric window is the periodic one of a sample fewer, and may start a sample apart."""
    keys = set(changed_keys(settings, anchor))
    if abs(settings["frame_size"] - anchor["frame_size"]) == 1:
        is_periodic = settings["frame_size"] > anchor["frame_size"]
        yield {**reverted(settings, anchor, ["frame_size"]), "window_periodic": is_periodic}
    if "frame_offset" in keys:
        for name, more in itertools.product(sorted(keys & {"frame_size", "window_size"}), (-1, 1)):
            yield changed(settings, {name: settings[name] + more, "frame_offset": anchor["frame_offset"]})


def _roundest(values: ValueObjective, fit: Scored, anchor: Settings, limit: float) -> Scored:
    """Each number with as few digits as the evidence allows."""
    limit = min(limit, max(fit.cost + 0.1, -100))
    for name in free_numbers(fit.settings, anchor):
        value = fit.settings[name]
        if KEYS[name].kind == "integer" or (name == "assumed_sample_rate" and value in USUAL_RATES):
            continue
        for rounded in _plain_values(values, fit.settings, name):
            if (cost := values.cost(trial := changed(fit.settings, {name: rounded}))) <= max(limit, fit.cost):
                fit = Scored(cost, trial)
                break
    return fit


def _plain_values(values: ValueObjective, settings: Settings, name: str) -> list[float]:
    """Near the number `name`, the plainest first."""
    value = settings[name]
    named = [
        factor
        for factor in (2.0 ** round(np.log2(abs(value) or 1)), *_NAMED_FACTORS[::-1])
        if _nearly(value, factor, 0)
    ]
    if name in ("output_min", "output_max") and settings["output_overflow"] == "saturate":
        reached = values.other.min() if name == "output_min" else values.other.max()
        named = [0.0, float(f"{reached:.6g}"), *named]
    by_digits = [float(f"{value:.{digits}g}") for digits in range(1, 8)]
    # As in (dB + 52) / 64.
    ratios = {
        "output_scale": [1 / round(1 / value)] if 0 < value < 0.1 else [],
        "output_offset": [round(value / settings["output_scale"]) * settings["output_scale"]],
    }
    return [*named, *by_digits[:2], *(float(f"{one:.9g}") for one in ratios.get(name, ())), *by_digits[2:]]
