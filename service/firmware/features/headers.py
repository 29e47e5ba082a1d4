"""The generated headers of `features/`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEndConfig
from frontend_dsp.arrays import Float32
from frontend_dsp.export.c_source import c_float
from frontend_dsp.framing import Framing
from frontend_dsp.micro.levels import FEATURE_STEP
from frontend_dsp.spotter.fft import FftPlan
from frontend_dsp.spotter.recipe import NO_LIMIT, OutputFormat, Recipe
from service.firmware.features import tables
from service.firmware.features.support import check_microfrontend, has_fixed_point, samples_after, streams
from service.firmware.features.tables import Constants
from service.firmware.headers import check_front_end, defines, header
from service.models.spec import ModelSpec

ToInt8 = Callable[[Float32], NDArray[np.int8]]


def feature_headers(spec: ModelSpec, to_int8: ToInt8 | None = None) -> dict[str, str]:
    """By path. `to_int8` makes the network's input of features [1, n, 1], and never falls as they rise."""
    config, files = spec.frontend, {}
    if config.microfrontend:
        check_microfrontend(config)
        output = OutputFormat(FEATURE_STEP if config.micro_output == "scaled" else 1.0)
        sections = [_stream(config, output).source, tables.of_microfrontend(config).source]
    else:
        if not streams(spec):
            check_front_end(spec)
        recipe = Recipe(config)
        output, sections = recipe.output, _frame_sections(spec, recipe)
        files["model/kws_fft_tables.h"] = fft_header(config)
    steps = {"int8_steps": ("int32", _int8_steps(to_int8, output.unit))} if to_int8 else {}
    int8 = Constants("kws_fe_", {"HAS_INT8": bool(steps)}, {**steps})
    about = f"The front end's tables: {config.summary()}."
    return files | {
        "model/kws_feature_sizes.h": _sizes_header(spec, output.unit),
        "model/kws_feature_tables.h": header("FEATURE_TABLES", about, "#include <stdint.h>", int8.source, *sections),
    }


def fft_header(config: FrontEndConfig) -> str:
    plan = FftPlan(config.n_fft)
    twiddles = _either("KWS_FFT_FIXED_POINT", tables.fft_twiddles(plan, True), tables.fft_twiddles(plan, False))
    return header("FFT_TABLES", "The plan of kws_real_fft.h.", tables.fft_shape(plan).source, twiddles)


def _frame_sections(spec: ModelSpec, recipe: Recipe) -> list[str]:
    if not streams(spec):
        return []
    arithmetic = tables.in_float(recipe).source
    if has_fixed_point(spec):
        arithmetic = _either("KWS_FIXED_POINT", tables.in_fixed_point(recipe), tables.in_float(recipe))
    return [_stream(spec.frontend, recipe.output).source, tables.steps(recipe).source, arithmetic]


def _either(condition: str, if_so: Constants, otherwise: Constants) -> str:
    return f"#if {condition}\n{if_so.source}\n#else\n{otherwise.source}\n#endif"


def _stream(config: FrontEndConfig, output: OutputFormat) -> Constants:
    macros: dict[str, int | float] = {
        "FRAME_SIZE": config.frame_size,
        "FRAME_STEP": config.frame_step,
        "LOOKBACK": config.preemphasis > 0 and config.preemphasis_scope == "signal",
        "OUTPUT_STEP": output.step,
        "OUTPUT_ROUNDING": output.rounding,
        "OUTPUT_LOW": output.low,
        "OUTPUT_HIGH": output.high,
        "OUTPUT_AT_TOP": output.at_top,
        "OUTPUT_WRAPS": output.overflow == "wrap",
    }
    return Constants("kws_fe_", macros, {})


def _sizes_header(spec: ModelSpec, unit: float) -> str:
    config, framing = spec.frontend, Framing.of(spec.frontend)
    macros: dict[str, int | str] = {
        "FEATURE_COUNT": config.n_features,
        "FEATURE_SCALE": c_float(unit),
        "FEATURES_STREAM": int(streams(spec)),
        "FEATURES_HAVE_FIXED_POINT": int(has_fixed_point(spec)),
        "FEATURES_ARE_MICRO": int(config.microfrontend),
    }
    if streams(spec):
        tail, clip_first = samples_after(spec, spec.frames), framing.start + framing.size
        # The microfrontend starts with the stream, not in the silence before it.
        live_first = clip_first if config.microfrontend else framing.step - tail % framing.step
        macros |= {"FEATURES_CLIP_FIRST": clip_first, "FEATURES_LIVE_FIRST": live_first, "FEATURES_TAIL": tail}
    about = "What kws_features.h needs. A window ends TAIL samples after the last frame that the network takes."
    return header("FEATURE_SIZES", about, defines(macros))


def _int8_steps(to_int8: ToInt8, unit: float) -> NDArray[np.int64]:
    """For each int8 but the lowest, the least number of `unit`s that reaches it."""
    levels = np.arange(-127, 128)
    below, reaching = np.full(len(levels), -NO_LIMIT - 1), np.full(len(levels), NO_LIMIT + 1)
    while (is_open := reaching - below > 1).any():
        middle = (below + reaching) // 2
        reaches = to_int8((middle.astype(np.float32) * np.float32(unit))[None, :, None]).ravel() >= levels
        below, reaching = np.where(reaches, below, middle), np.where(reaches & is_open, middle, reaching)
    return reaching
