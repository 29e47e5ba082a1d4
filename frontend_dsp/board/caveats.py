"""How far the emulation of a config can be trusted, and when there is none."""

from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.board.fixed_point import LOG_OFFSET_Q
from frontend_dsp.cmsis.limits import CMSIS_DTYPES, cmsis_caveats, cmsis_refusals
from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.spotter.limits import SPOTTER_DTYPE, spotter_refusals

FIXED_POINT_DTYPES = ("fix16", "fix32_scal")
VERIFIED_FFT_SIZE = 1024
SDK_LOG_FLOOR = 1e-6
SMALLEST_FFT = 32


def refusals(config: FrontEndConfig) -> list[str]:
    """Why the board's arithmetic cannot compute `config`; empty if it can."""
    if config.dtype == "float32":
        return []
    if config.dtype in CMSIS_DTYPES:
        return cmsis_refusals(config)
    if config.dtype == SPOTTER_DTYPE:
        return spotter_refusals(config)
    problems = []
    usable_size = max(SMALLEST_FFT, next_power_of_two(config.n_fft))
    if config.n_fft != usable_size:
        problems.append(
            f"n_fft {config.n_fft} cannot be computed in {config.dtype}: the board's FFT takes powers of two from "
            f"{SMALLEST_FFT} up; set n_fft to {usable_size} (other features, so train on them), or dtype to float32"
        )
    if config.dtype in FIXED_POINT_DTYPES:
        if config.log == "none":
            problems.append(f'log "none" is not emulated in {config.dtype}; set dtype to float16 or float32')
        if config.log_offset / spectrum_gain(config) >= 2 ** (31 - LOG_OFFSET_Q):
            problems.append(
                f"log_offset {config.log_offset:g} does not fit {config.dtype}, which holds an offset below 2 for "
                "samples in -1..1; lower it, or set dtype to float16"
            )
    return problems


def board_caveats(config: FrontEndConfig) -> list[str]:
    """One sentence for each way in which `board_front_end(config)` is unverified, or is not what the SDK does."""
    if config.dtype in ("float32", SPOTTER_DTYPE):
        return []
    if config.dtype in CMSIS_DTYPES:
        return cmsis_caveats(config)
    caveats = _unverified(config)
    if on_host := _settings_without_kernel(config):
        caveats.append(
            f"the SDK has no kernel for {', '.join(on_host)}; computed as the config says, without the rounding "
            f"of {config.dtype}"
        )
    if config.preemphasis:
        caveats.append(
            "preemphasis is applied in float32 before the board's arithmetic; the SDK's kernel rounds it, and takes "
            "another sample for the one before each frame"
        )
    if config.dtype in FIXED_POINT_DTYPES and config.n_dct and config.dct_scale in ("ortho", "sdk_ortho"):
        caveats.append("an orthonormal DCT is coarse in fixed point: the SDK rounds its small entries to 1/127")
    return caveats + _of_the_log(config)


def _unverified(config: FrontEndConfig) -> list[str]:
    if config.dtype == "bfloat16":
        return ["bfloat16 is unverified: it is the float16 chain with bfloat16 rounding"]
    caveats = []
    if config.n_fft != VERIFIED_FFT_SIZE:
        caveats.append(
            f"{config.dtype} with n_fft {config.n_fft} is unverified: the reference output of the SDK's kernels "
            f"covers n_fft {VERIFIED_FFT_SIZE} only"
        )
    if config.spectrum == "magnitude" and config.dtype == "fix32_scal":
        caveats.append("fix32_scal on the magnitude spectrum is unverified: there is no reference output for it")
    return caveats


def _settings_without_kernel(config: FrontEndConfig) -> list[str]:
    used = {
        "input_scale": config.input_scale != 1,
        "peak_normalize": config.peak_normalize != "none",
        "remove_dc": config.remove_dc,
        "spectrum_scale": config.spectrum_scale != "none",
        "top_db": config.top_db is not None,
        "c0": config.n_dct > 0 and config.c0 != "dct",
        "lifter": config.n_dct > 0 and config.lifter > 0,
    }
    return [name for name, is_used in used.items() if is_used] + config.later_steps


def _of_the_log(config: FrontEndConfig) -> list[str]:
    caveats = []
    if config.log not in ("natural", "none"):
        caveats.append(f'log "{config.log}" is unverified: it is computed as a multiple of the natural logarithm')
    if config.dtype not in FIXED_POINT_DTYPES:
        if config.log != "none" and config.log_floor != (0 if config.log_offset else SDK_LOG_FLOOR):
            caveats.append(
                f"log_floor {config.log_floor:g} is used here, but the SDK's float kernels floor at "
                f"{SDK_LOG_FLOOR:g}, and only when there is no log_offset"
            )
        return caveats
    if config.log_offset:
        caveats.append("the fixed-point kernel's log_offset overflows on nearly silent frames, and does so here too")
    elif config.log_floor:
        caveats.append("fixed point has no log_floor, so quiet audio gives lower values than on the host")
    limit = 2**config.norm
    if limit < (100 if config.log == "db" else 16):
        caveats.append(f"norm {config.norm} saturates log-mel at plus or minus {limit}, which speech reaches; raise it")
    return caveats
