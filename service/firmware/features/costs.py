"""What the front end takes of a Cortex-M, worked out without a compiler."""

from dataclasses import dataclass

from frontend_dsp.framing import Framing
from frontend_dsp.spotter.fft import FftPlan
from frontend_dsp.spotter.recipe import Recipe
from service.firmware.features import tables
from service.firmware.features.support import has_fixed_point, streams
from service.models.spec import ModelSpec

_INT8_STEPS_BYTES = 4 * 255


@dataclass(frozen=True)
class FeatureCosts:
    """Sizes are in bytes."""

    flash: int
    ram: int
    """Without the stack."""
    stack: int
    instructions_a_second: int


@dataclass(frozen=True)
class _Prices:
    """Instructions for each thing, fitted to the counts of `-O2` builds that benchmarks/firmware_features.py prints."""

    code_bytes: int
    sample: float
    shaped_sample: float
    """What a sample takes for each of pre-emphasis, DC removal and the frame's energy."""
    point: float
    """A complex point in a pass of radix 4."""
    odd_term: float
    root: float
    weight: float
    level: float
    mixing: float
    converted: float
    """A feature on its way to the network."""
    searched_sample: float
    """One of the clip, for its peak."""


# Each by whether the core lacks an FPU.
_STREAMED = {
    False: _Prices(2800, 13, 7, 18, 38, 5, 9, 60, 7, 64, 0),
    True: _Prices(3700, 35, 33, 49, 76, 16, 43, 190, 23, 89, 0),
}
_MICRO = {
    False: _Prices(2900, 23, 0, 29, 0, 0, 15, 420, 0, 71, 0),
    True: _Prices(3600, 30, 0, 53, 0, 0, 30, 1098, 0, 92, 0),
}
_WHOLE_CLIP = {
    False: _Prices(3700, 27, 5, 17, 43, 2, 12, 154, 8, 123, 1),
    True: _Prices(8700, 336, 279, 740, 820, 60, 316, 2630, 231, 941, 12),
}


def feature_costs(spec: ModelSpec, fixed_point: bool, whole_clip: bool = False) -> FeatureCosts:
    """On a Cortex-M0+ with `fixed_point`, else on a Cortex-M4F. A whole clip's costs are those of `kws_mfcc.c`."""
    whole_clip = whole_clip or not streams(spec)
    config, plan = spec.frontend, FftPlan(spec.frontend.n_fft)
    if config.microfrontend:
        prices, constants, work_bytes = _MICRO[fixed_point], [tables.of_microfrontend(config)], 4 * plan.points
    else:
        recipe, is_fixed = Recipe(config), fixed_point and has_fixed_point(spec) and not whole_clip
        # Float on a core with no FPU costs about the same either way.
        prices = (_WHOLE_CLIP if whole_clip or is_fixed != fixed_point else _STREAMED)[fixed_point]
        work_bytes = 8 * plan.points
        constants = [tables.fft_shape(plan), tables.fft_twiddles(plan, is_fixed), tables.steps(recipe)]
        constants.append(tables.in_fixed_point(recipe) if is_fixed else tables.in_float(recipe))

    ram = work_bytes + 4 * (config.n_mels + config.n_features) + 32
    if not whole_clip:
        ram += 2 * config.frame_size
    else:
        frames = Framing.of(config).count(spec.clip_samples)
        ram += 2 * spec.clip_samples + 4 * frames * (2 * config.n_mels + config.n_features) + 4 * config.n_fft
    instructions = sum(getattr(prices, name) * count for name, count in _work_in_a_second(spec, whole_clip).items())
    return FeatureCosts(
        flash=prices.code_bytes + _INT8_STEPS_BYTES + sum(table.size for table in constants),
        ram=ram,
        stack=(300 if fixed_point else 150) + 8 * max(plan.odd_radices, default=0),
        instructions_a_second=round(instructions),
    )


def _work_in_a_second(spec: ModelSpec, whole_clip: bool) -> dict[str, float]:
    """How many there are of each thing that has a price."""
    config, plan = spec.frontend, FftPlan(spec.frontend.n_fft)
    bank = tables.micro_bank(config) if config.microfrontend else Recipe(config).bank
    shapings = (config.preemphasis > 0) + config.remove_dc + (config.n_dct > 0 and config.c0 == "frame_energy")
    measured, finished = _frames_in_a_hop(spec, whole_clip)
    counts = {
        "sample": measured * config.frame_size,
        "shaped_sample": measured * config.frame_size * shapings,
        # Untangling the real signal's bins takes about half a pass, and radix 2 has no products.
        "point": measured * plan.points * (plan.radices.count(4) + 0.4 * plan.radices.count(2) + 0.5),
        "odd_term": measured * plan.points * sum(radix - 1 for radix in plan.odd_radices),
        "root": measured * len(set(bank.bins)) * (config.spectrum == "magnitude"),
        "weight": measured * len(bank.weights),
        "level": finished * config.n_mels,
        "mixing": finished * config.n_dct * config.n_mfcc,
        "converted": (spec.frames if whole_clip else spec.hop_frames) * config.n_features,
        "searched_sample": spec.clip_samples * (config.peak_normalize != "none"),
    }
    return {name: count * config.sample_rate / spec.hop_samples for name, count in counts.items()}


def _frames_in_a_hop(spec: ModelSpec, whole_clip: bool) -> tuple[int, int]:
    """Those that take an FFT, and those that take logarithms and a DCT."""
    config, framing = spec.frontend, Framing.of(spec.frontend)
    if not whole_clip:
        return spec.hop_frames, spec.hop_frames
    frames = framing.count(spec.clip_samples)
    starts = range(framing.start, framing.start + frames * framing.step, framing.step)
    padded = sum(start < 0 or start + framing.size > spec.clip_samples for start in starts)
    measured = min(frames, spec.hop_frames + padded)
    return measured, frames if config.top_db is not None or config.peak_normalize != "none" else measured
