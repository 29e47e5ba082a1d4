"""The constants of each arithmetic in `features/`, under the names that its C uses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp import FrontEndConfig
from frontend_dsp.config.micro_rules import SNR_BITS, correction_bits
from frontend_dsp.config.tables import SparseBank
from frontend_dsp.export.c_source import c_array, c_float
from frontend_dsp.micro import tables as micro
from frontend_dsp.micro.levels import INT8_SPAN, fixed_share
from frontend_dsp.spotter.fft import FftPlan
from frontend_dsp.spotter.fixed_point import LOG_EXCESS, ROOTS, FixedPoint
from frontend_dsp.spotter.recipe import Recipe


@dataclass(frozen=True)
class Constants:
    prefix: str
    macros: dict[str, int | float]
    arrays: dict[str, tuple[str, ArrayLike]]
    """Each one's numpy type and values."""

    @property
    def source(self) -> str:
        defines = [
            f"#define {self.prefix.upper()}{name} ({c_float(value) if isinstance(value, float) else int(value)})"
            for name, value in self.macros.items()
        ]
        arrays = [
            c_array(self.prefix + name, "float" if kind == "float32" else f"{kind}_t", values)
            for name, (kind, values) in self.arrays.items()
        ]
        return "\n\n".join(filter(None, ["\n".join(defines), *arrays]))

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(np.dtype(kind).itemsize * np.size(values) for kind, values in self.arrays.values())


def fft_shape(plan: FftPlan) -> Constants:
    macros: dict[str, int | float] = {
        "SIZE": plan.size,
        "POINTS": plan.points,
        "GAIN": plan.gain,
        "PASSES_OF_TWO": plan.radices.count(2),
        "PASSES_OF_FOUR": plan.radices.count(4),
        "ODD_PASSES": len(plan.odd_radices),
        "LARGEST_ODD_RADIX": max(plan.odd_radices, default=1),
        "SINE_OFFSET": plan.sine_offset,
    }
    arrays = {"places": ("uint16", plan.places), "odd_radices": ("uint16", np.array(plan.odd_radices or [1]))}
    return Constants("kws_fft_", macros, {**arrays})


def fft_twiddles(plan: FftPlan, fixed_point: bool) -> Constants:
    table = ("int16", plan.fixed_twiddles) if fixed_point else ("float32", plan.twiddles)
    return Constants("kws_fft_", {}, {"twiddles": table})


def steps(recipe: Recipe) -> Constants:
    """What float and fixed point share."""
    config, bank = recipe.config, recipe.bank
    macros: dict[str, int | float] = {
        "WINDOWED": len(recipe.window),
        "REMOVES_DC": config.remove_dc,
        "EMPHASIZES_FRAME": recipe.frame_emphasis > 0,
        "POWER": recipe.power,
        "FIRST_BIN": recipe.used_bins.start,
        "END_BIN": recipe.used_bins.stop,
        "N_MELS": config.n_mels,
        "N_BANDS": len(bank.counts),
        "N_LEVELS": config.n_mels + (recipe.c0 != "dct"),
        "HAS_LOG": recipe.has_log,
        "MIXES": recipe.mixing is not None,
    }
    return Constants("kws_fe_", macros, _bands(bank))


def in_float(recipe: Recipe) -> Constants:
    macros = {
        "SIGNAL_EMPHASIS": recipe.signal_emphasis,
        "FRAME_EMPHASIS": recipe.frame_emphasis,
        "FRAME_ENERGY_GAIN": recipe.frame_energy_gain,
        "LOG_OFFSET": recipe.log_offset,
        "LOG_FLOOR": recipe.floor,
        "LEVEL_LIMIT": recipe.level_limit,
    }
    arrays = {
        "window": recipe.window,
        "weights": recipe.bank.weights,
        "mixing": np.zeros(0) if recipe.mixing is None else recipe.mixing,
        "gains": recipe.gains / recipe.output.unit,
        "biases": recipe.biases / recipe.output.unit,
    }
    return Constants(
        "kws_fe_",
        {name: float(value) for name, value in macros.items()},
        {name: ("float32", values) for name, values in arrays.items()},
    )


def in_fixed_point(recipe: Recipe) -> Constants:
    fixed = FixedPoint(recipe)
    macros: dict[str, int | float] = {
        "SIGNAL_EMPHASIS": fixed.signal_emphasis,
        "FRAME_EMPHASIS": fixed.frame_emphasis,
        "FFT_INPUT_BITS": fixed.fft_input_bits,
        "FRAME_ENERGY_WEIGHT": fixed.frame_energy_weight,
        "FRAME_ENERGY_EXPONENT": fixed.frame_energy_exponent,
        "OFFSET_MANTISSA": fixed.offset[0],
        "OFFSET_EXPONENT": fixed.offset[1],
        "LEVEL_EXPONENT": fixed.level_exponent,
        "LEVEL_FLOOR": fixed.level_floor,
        "LEVEL_LIMIT": fixed.level_limit,
        "GAIN_SHIFT": fixed.gain_shift,
    }
    arrays: dict[str, tuple[str, ArrayLike]] = {
        "window": ("uint16", fixed.window),
        "roots": ("uint16", ROOTS),
        "weights": ("uint16", fixed.weights),
        "band_exponents": ("int16", fixed.band_exponents),
        "log_excess": ("uint16", LOG_EXCESS),
        "mixing": ("int16", [] if fixed.mixing is None else fixed.mixing),
        "gains": ("int32", fixed.gains),
        "biases": ("int32", fixed.biases),
    }
    return Constants("kws_fe_", macros, arrays)


def micro_bank(config: FrontEndConfig) -> SparseBank:
    sizes = config.n_fft, config.filterbank_rate, config.n_mels, config.fmin, config.fmax
    return SparseBank.of(micro.filterbank(*sizes, config.table_precision).T)


def of_microfrontend(config: FrontEndConfig) -> Constants:
    plan, bank, correction = FftPlan(config.n_fft), micro_bank(config), correction_bits(config.n_fft)
    gain_in_silence, parabolas = micro.gain_parabolas(
        config.pcan_strength, config.pcan_offset, config.pcan_gain_bits, config.noise_smoothing_bits - correction
    )
    macros: dict[str, int | float] = {
        "FFT_SIZE": plan.size,
        "PASSES_OF_TWO": plan.radices.count(2),
        "REDUCES_NOISE": config.noise_reduction,
        "NOISE_SMOOTHING_BITS": config.noise_smoothing_bits,
        "NOISE_EVEN_SHARE": fixed_share(config.noise_even_smoothing),
        "NOISE_ODD_SHARE": fixed_share(config.noise_odd_smoothing),
        "NOISE_LEAST_SHARE": fixed_share(config.noise_min_signal),
        "HAS_PCAN": config.pcan,
        "PCAN_GAIN_IN_SILENCE": gain_in_silence,
        "PCAN_SHIFT": (config.pcan_gain_bits - correction - SNR_BITS) * config.pcan,
        "HAS_LOG": config.log != "none",
        "CORRECTION_UP": max(correction, 0),
        "CORRECTION_DOWN": max(-correction, 0),
        "LOG_SHIFT": config.log_shift,
        "GIVES_INT8": config.micro_output == "int8",
        "INT8_SPAN": INT8_SPAN,
    }
    arrays: dict[str, tuple[str, ArrayLike]] = {
        "window": ("int16", micro.window(config.frame_size, config.table_precision)),
        "places": ("uint16", plan.places),
        "cosines": ("int16", np.floor(0.5 + 32767 * np.cos(2 * np.pi * np.arange(plan.size) / plan.size))),
        **_bands(bank),
        "weights": ("uint16", bank.weights),
        "pcan_parabolas": ("int16", parabolas),
        "log_excess": ("uint16", LOG_EXCESS),
    }
    return Constants("kws_fe_", macros, arrays)


def _bands(bank: SparseBank) -> dict[str, tuple[str, ArrayLike]]:
    return {"first_bins": ("uint16", bank.first_bins), "bin_counts": ("uint16", bank.counts)}
