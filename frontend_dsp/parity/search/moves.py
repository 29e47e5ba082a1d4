"""The changes worth trying from some settings. Numbers are only starting points for a fit."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.settings import KEYS
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import LOG_FACTORS
from frontend_dsp.parity.search.normalizing import UNNORMALIZED
from frontend_dsp.parity.search.number_fit import WHOLE_BIN_SHAPES
from frontend_dsp.parity.search.objectives import Objective
from frontend_dsp.parity.search.settings import (
    FLOORS,
    NO_FLOOR,
    Settings,
    changed,
    changed_topics,
    first_sample,
    reverted,
    starting_at,
    unchecked,
    unlimited,
)
from frontend_dsp.parity.search.wrapping import wrapping_at

USUAL_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_USUAL_STEPS_MS = (5, 8, 10, 12.5, 15, 16, 20, 25, 30, 32, 40)
_RANGE = ("fmin", "fmax")
_USUAL_WINDOWS = (3, 5, 9, 15, 21, 31, 41, 51, 75, 101, 151, 201, 301, 601)
_QUANTILES = (0.002, 0.03, 0.12, 0.3, 0.55, 0.8, 0.95)


class Family(NamedTuple):
    """Rival values of one setting."""

    options: list[Settings]
    companions: tuple[str, ...] = ()
    """Numbers to fit along with it, changed or not."""


def shape_moves(objective: Objective, now: Settings, anchor: Settings, frames: int, *, wide: bool) -> Iterator[Family]:
    """`frames` is the other side's count. `wide` adds the scans that only help while frames are not yet aligned."""
    samples = objective.trials.clips.shape[1] * now["sample_rate"] // objective.trials.rate
    yield from _of_input(objective, now)
    yield from _of_framing(now)
    if wide:
        yield from _of_alignment(now, anchor, samples, frames)
    yield _true_rate(now, anchor)
    yield from _of_spectrum(now)
    if now["mel_matrix"] is None:
        yield from _of_bands(now)
        if now["n_dct"] and now["n_mels"] != anchor["n_mels"]:
            yield _other_spectrum_and_bands(now)
    yield from _of_log(objective, now)
    if now["n_dct"]:
        yield _choices(now, "c0")
        yield _family(
            now, [{"dct_type": 5 - now["dct_type"]}, {"first_coefficient": int(not now["first_coefficient"])}]
        )
    if now["n_mfcc"] == now["n_mels"] or now["n_dct"]:
        yield _family(now, [{"n_dct": 0 if now["n_dct"] else now["n_mfcc"], "n_mels": now["n_mfcc"]}])
    for topic in changed_topics(now, anchor):
        yield Family([reverted(now, anchor, [topic])])


def normalization_moves(now: Settings, frames: int, *, is_centred: bool) -> Iterator[Family]:
    """`is_centred` says whether the other side's own means allow that it is normalised."""
    if now["cmvn"] != "none" or now["unit_range"]:
        yield _family(now, [UNNORMALIZED, {"unit_range": False}])
    if not is_centred:
        return
    yield _choices(now, "unit_range")
    kinds = [{**UNNORMALIZED, "unit_range": now["unit_range"], "cmvn": kind} for kind in ("mean", "mean_variance")]
    yield _family(now, kinds)
    is_sliding = now["cmvn"] != "none" and now["cmvn_scope"].startswith("sliding")
    # A window that stays inside the clip and is as long is the clip.
    for scope, longest in (("sliding", _USUAL_WINDOWS[-1]), ("sliding_inside", frames - 1)):
        sizes = [size for size in _USUAL_WINDOWS if size <= longest]
        yield _family(now, ({**kind, "cmvn_scope": scope, "cmvn_window": size} for kind in kinds for size in sizes))
        if is_sliding and scope == now["cmvn_scope"]:
            # A mirrored clip repeats, so windows far apart look alike.
            near = sorted({*range(302), *range(now["cmvn_window"] - 40, now["cmvn_window"] + 41)})
            yield _family(now, ({"cmvn_window": size} for size in near if 2 <= size <= longest))


def value_moves(objective: Objective, now: Settings) -> Iterator[Family]:
    """Changes that the shape of the features does not show."""
    for name in ("input_scale", "output_offset", "output_scale"):
        yield Family([now], (name,))
    if now["n_dct"]:
        yield Family([now], ("dct_gain",))
        yield Family([now], ("c0_gain",))
        yield _family(now, ({"lifter": float(size)} for size in np.r_[0, 1.5:40:0.5, 40:120:8]))
    if now["cmvn"] == "mean_variance":
        yield _family(now, ({"cmvn_epsilon": epsilon} for epsilon in (1e-10, 1e-4, 1e-2)))
    yield from overflow_moves(objective, now)


def overflow_moves(objective: Objective, now: Settings) -> Iterator[Family]:
    low, high = float(objective.other.min()), float(objective.other.max())
    if low == high:
        return
    limits = [(low, None), (None, high), (low, high), (None, None)]
    yield _family(now, ({"output_min": a, "output_max": b, "output_overflow": "saturate"} for a, b in limits))

    features = objective.trials.features(unlimited(now))
    if features is None:
        return
    jumps = np.abs(objective.other - features)
    spans = [float(2 ** np.ceil(np.log2(high - low)) * factor) for factor in (1, 2)]
    if (large := jumps[jumps > 0.9 * (high - low)]).size:
        spans.append(float(np.median(large[large < 1.5 * large.min()])))
    yield _family(now, (wrapping_at(objective.other, span) for span in spans))


def _family(now: Settings, changes: Iterable[dict[str, Any]], companions: tuple[str, ...] = ()) -> Family:
    return Family([option for change in changes if (option := changed(now, change)) != now], companions)


def _choices(now: Settings, name: str, companions: tuple[str, ...] = ()) -> Family:
    return _family(now, ({name: choice} for choice in KEYS[name].choices or (True, False)), companions)


def _of_input(objective: Objective, now: Settings) -> Iterator[Family]:
    yield _choices(now, "swap_bytes")
    yield _choices(now, "peak_normalize")
    peak = float(np.abs(objective.trials.clips).max())
    yield _family(now, ({"input_limit": peak * share, "input_overflow": "saturate"} for share in (0.03, 0.1, 0.3, 0.7)))
    yield _family(now, [{"input_limit": None, "input_overflow": "saturate"}])
    powers = [2.0**-bits for bits in range(1, 8) if 2.0**-bits < peak]
    wrapping = [*powers, *(peak * np.geomspace(0.08, 0.95, 10)).tolist()]
    yield _family(now, ({"input_limit": limit, "input_overflow": "wrap"} for limit in wrapping))
    yield _family(now, ({"preemphasis": factor} for factor in (0.0, 0.3, 0.6, 0.85, 0.97)), ("preemphasis",))
    if now["preemphasis"]:
        yield _choices(now, "preemphasis_scope")
    elif now["c0"] == "frame_energy":  # Only the frame's own pre-emphasis leaves that energy as it is.
        yield _family(now, ({"preemphasis": factor, "preemphasis_scope": "frame"} for factor in (0.5, 0.97)))
    yield _choices(now, "remove_dc")


def _of_framing(now: Settings) -> Iterator[Family]:
    size, start = now["frame_size"], first_sample(now)
    near = (-64, -24, -8, -3, -2, -1, 1, 2, 3, 8, 24, 64)
    yield _family(now, ({"frame_offset": now["frame_offset"] + shift} for shift in near))
    yield _family(now, ({"frame_step": now["frame_step"] + more} for more in (-2, -1, 1, 2)), ("frame_offset",))
    shares = (0.4, 0.5, 0.625, 0.7, 0.75, 0.8, 0.9, 1.1, 1.2, 1.28, 1.4, 1.6, 2)
    sizes = [*(round(size * share) for share in shares), size - 1, size + 1, now["n_fft"]]
    yield _family(now, ({"frame_size": other} for other in sizes))
    about_centre = [starting_at(changed(now, {"frame_size": other}), start + (size - other) // 2) for other in sizes]
    yield Family([option for option in about_centre if option != now], ("frame_offset",))
    # Without a window, the frame's ends show so sharply that neither change helps alone.
    yield _family(now, ({"win_func": "ones", "frame_size": round(size * share)} for share in np.arange(0.4, 1.4, 0.04)))
    windows = itertools.product(KEYS["win_func"].choices, (True, False))
    options = _family(now, ({"win_func": name, "window_periodic": periodic} for name, periodic in windows))
    yield options
    yield _family(now, [{"window_periodic": True}, {"window_periodic": False}])


def _of_alignment(now: Settings, anchor: Settings, samples: int, frames: int) -> Iterator[Family]:
    rate, size, step = now["sample_rate"], now["frame_size"], now["frame_step"]
    stride = max(1, size // 10)
    shifts = [*range(-16 * stride, 17 * stride, stride), *(step * lag for lag in range(-12, 13))]
    yield _family(now, ({"frame_offset": anchor["frame_offset"] + shift} for shift in shifts))

    steps = {round(rate * milliseconds / 1000) for milliseconds in _USUAL_STEPS_MS}
    steps |= {round(step * share) for share in np.linspace(0.9, 1.1, 13)}
    spare = samples + 2 * (framing := Framing.of(unchecked(now))).margin - framing.reach
    stretch = (frames - 0.5) * step / max(spare, 1)
    if frames > 3:
        steps |= {round(spare / count) for count in np.linspace(frames - 2.5, frames + 1.5, 13)}
    for origin in dict.fromkeys([anchor["frame_offset"], now["frame_offset"]]):
        changes = ({"frame_step": other, "frame_offset": origin} for other in sorted(steps))
        yield _family(now, changes, ("frame_offset",))

    # Audio at another rate: taken for the expected one, or with the sizes in samples or in seconds kept.
    aligned = {**now, "frame_step": anchor["frame_step"], "frame_offset": anchor["frame_offset"]}
    expected, usual = anchor["sample_rate"], [other for other in USUAL_RATES if other != rate]
    counted = rate * stretch * anchor["frame_step"] / step * np.linspace(0.97, 1.03, 7)
    counted = np.r_[counted, rate * np.linspace(0.94, 1.06, 8)]
    rates = [*usual, *(round(other) for other in counted if rate / 4 < other < rate * 4)]
    yield _family(aligned, ({"sample_rate": other, "assumed_sample_rate": float(expected)} for other in rates))
    retuned = [{"sample_rate": other, "fmax": min(now["fmax"], other / 2)} for other in usual]
    yield _family(aligned, retuned)
    for change in retuned:
        scaled = {name: round(now[name] * change["sample_rate"] / rate) for name in ("frame_size", "frame_step")}
        change.update(scaled, n_fft=next_power_of_two(int(scaled["frame_size"])))
    yield _family(now, retuned)


def _true_rate(now: Settings, anchor: Settings) -> Family:
    """Audio at another rate looks like another step, frame length and filterbank at once."""
    rate = now["sample_rate"]
    rates = [rate * anchor["frame_step"] / now["frame_step"], rate * anchor["fmax"] / now["fmax"]]
    if now["assumed_sample_rate"]:
        rates.append(rate * anchor["sample_rate"] / now["assumed_sample_rate"])
    stand_ins = ["frame_size", "frame_step", "window_size", "n_fft"]
    plain = reverted(now, anchor, stand_ins)
    starts = [plain, starting_at(plain, first_sample(anchor))]
    starts.append(reverted(starts[1], anchor, _RANGE))
    changes = [
        {"sample_rate": round(other), "assumed_sample_rate": float(anchor["sample_rate"])}
        for other in rates
        if round(other) != rate and now["frame_step"] != anchor["frame_step"]
    ]
    return Family([changed(start, change) for start in starts for change in changes])


def _of_spectrum(now: Settings) -> Iterator[Family]:
    yield _choices(now, "spectrum", FLOORS)
    shortest = next_power_of_two(now["frame_size"])
    sizes = {now["frame_size"], shortest // 2, shortest, 2 * shortest, 4 * shortest}
    changes = [{"n_fft": size, "truncate_frames": size < now["frame_size"]} for size in sorted(sizes)]
    if now["n_fft"] != next_power_of_two(now["n_fft"]):
        changes += [{"n_fft": now["n_fft"] + more, "frame_size": now["n_fft"] + more} for more in (-2, -1, 1, 2)]
    # A longer FFT makes the bands louder, so a gain or a floor may be standing in for it.
    exponent = -0.5 if now["spectrum"] == "power" else -1
    changes += [
        {**one, "input_scale": now["input_scale"] * (one["n_fft"] / now["n_fft"]) ** exponent} for one in changes
    ]
    changes += [
        {**one, **{name: now[name] * one["n_fft"] / now["n_fft"] for name in FLOORS}}
        for one in changes
        if "input_scale" not in one
    ]
    resized = _family(now, changes).options
    yield Family([*resized, *(moved for o in resized if (moved := starting_at(o, first_sample(now))) != o)])


def _of_bands(now: Settings) -> Iterator[Family]:
    nyquist = unchecked(now).filterbank_rate / 2
    lows = [0.0, 20.0, 60.0, 125.0, 200.0, 300.0, 450.0, 700.0]
    highs = [*(nyquist * np.geomspace(0.2, 1, 16)).tolist(), now["fmax"] * 0.97, now["fmax"] * 1.03]
    yield _family(now, ({"fmin": low} for low in lows), ("fmin",))
    yield _family(now, ({"fmax": high} for high in highs), ("fmax",))
    yield _family(now, ({"fmin": low, "fmax": high} for low in lows[1::2] for high in highs[1:16:2]), _RANGE)
    if now["mel_shape"] in WHOLE_BIN_SHAPES:
        for name, reach in (("fmin", 12), ("fmax", 50)):
            shifts = np.outer([1, 0.12], np.linspace(-reach, reach, 20)).ravel()
            yield _family(now, ({name: now[name] + float(shift)} for shift in shifts))
    if now["n_dct"]:
        counts = {*range(8, 65), 72, 80, 96, 128, now["n_mfcc"]}
        counts |= set(range(now["n_mels"] - 3, now["n_mels"] + 4))
        yield _family(now, ({"n_mels": count} for count in sorted(counts)), _RANGE)
    yield _family(now, ({"mel_shape": shape} for shape in ("mel", "hz", "bins", "mel_trimmed")), _RANGE)
    # Some libraries' bins lie at half the frequency, so the same bands have other edges under their shapes.
    ratios = (1.0, 0.5, 2.0) if now["mel_shape"] in WHOLE_BIN_SHAPES[1:] else (1.0,)
    for shapes in (WHOLE_BIN_SHAPES[1:], ("mel", "hz", "bins") * (len(ratios) > 1)):
        changes = [
            {"mel_shape": shape, "fmin": now["fmin"] * ratio, "fmax": min(now["fmax"] * ratio, nyquist)}
            for shape in shapes
            for ratio in ((*ratios, 0.5) if shape == "sonopy" else ratios)
        ]
        yield _family(now, changes, _RANGE)
    other_scale = "slaney" if now["mel_scale"] == "htk" else "htk"
    yield _family(now, ({"mel_scale": other_scale, "mel_shape": shape} for shape in (now["mel_shape"], "hz")), _RANGE)
    yield _choices(now, "mel_norm", FLOORS)
    rates = [*USUAL_RATES, *(now["sample_rate"] * np.geomspace(0.6, 1.7, 12)).tolist()]
    yield _family(now, ({"assumed_sample_rate": float(rate)} for rate in rates if rate != now["sample_rate"]))
    # With the edges kept where they were found, only the spacing of the bands between them changes.
    same_edges = (
        {"assumed_sample_rate": 2 * nyquist * ratio, **{name: now[name] * ratio for name in _RANGE}}
        for ratio in (0.7, 0.85, 0.96, 1.04, 1.18, 1.4)
    )
    yield _family(now, same_edges, _RANGE)


def _other_spectrum_and_bands(now: Settings) -> Family:
    """Fewer bands of the magnitude smooth a spectrum much as more bands of the power do."""
    is_power = now["spectrum"] == "power"
    other = {"spectrum": "magnitude" if is_power else "power"}
    other |= {name: now[name] ** (0.5 if is_power else 2) for name in FLOORS}
    counts = {round(now["n_mels"] * share ** (-1 if is_power else 1)) for share in np.arange(1, 1.55, 0.05)}
    return _family(now, ({**other, "n_mels": count} for count in sorted(counts)), (*_RANGE, *FLOORS))


def _of_log(objective: Objective, now: Settings) -> Iterator[Family]:
    yield _family(now, [{"log": "natural" if now["log"] == "none" else "none", "log_floor": now["log_floor"] or 1e-6}])
    mel = objective.trials.energies(now)[:, :-1]
    if now["log"] == "none" or not (mel > 0).any():
        return
    levels = np.quantile(mel[mel > 0], _QUANTILES).tolist()
    lower = [levels[0] * share for share in (1e-1, 1e-3)]
    yield _family(now, ({"log_offset": level, "log_floor": 0.0} for level in [*lower, *levels]), ("log_offset",))
    floors = [NO_FLOOR, now["log_offset"] or NO_FLOOR, *lower, *levels]
    yield _family(now, ({"log_offset": 0.0, "log_floor": level} for level in floors), ("log_floor",))
    if now["log_offset"]:
        yield _family(now, ({"log_floor": level + now["log_offset"]} for level in levels))

    logs = np.log(np.array([*levels, mel.max()]) + now["log_offset"]) * LOG_FACTORS[now["log"]]
    yield _family(now, ({"top_db": depth} for depth in [None, *(logs[-1] - logs[:-2]).tolist()]))
    limits = [None, 4.0, 8.0, 16.0, *np.abs(logs[:-1]).tolist(), 0.8 * abs(float(logs[-1]))]
    yield _family(now, ({"log_mel_limit": limit} for limit in limits), ("input_scale",))
    if now["log_mel_limit"] or now["top_db"]:
        # Either may stand in for a floor, which a gain then explains.
        lowest = -now["log_mel_limit"] if now["log_mel_limit"] else logs[-1] - now["top_db"]
        floor = float(np.exp(np.clip(lowest / LOG_FACTORS[now["log"]], -60, 20)))
        yield _family(now, [{"log_mel_limit": None, "top_db": None, "log_floor": floor}])
