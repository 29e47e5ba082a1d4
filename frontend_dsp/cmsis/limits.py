"""Which configs CMSIS-DSP's fixed-point MFCC can compute, and how far its emulation can be trusted."""

import numpy as np

from frontend_dsp.config import tables
from frontend_dsp.config.keys import quote
from frontend_dsp.config.settings import FrontEndConfig

CMSIS_DTYPES = {"cmsis_q15": 15, "cmsis_q31": 31}
"""The fractional bits of each one's samples and tables."""
OUTPUT_BITS = {"cmsis_q15": 7, "cmsis_q31": 23}
"""The fractional bits of each one's output."""
LOG_OFFSET = 1e-6
_FFT_SIZES = [1 << bits for bits in range(5, 13)]
_KERNEL_SETTINGS = {
    "peak_normalize": "none",
    "spectrum": "magnitude",
    "spectrum_scale": "none",
    "log": "natural",
    "top_db": None,
    "log_mel_limit": None,
    "c0": "dct",
}


def cmsis_refusals(config: FrontEndConfig) -> list[str]:
    """Why the kernel cannot compute `config`; empty if it can."""
    problems = [
        f"{_kernel(config)} has no {name} {quote(getattr(config, name))}; set it to {quote(value)} (other features, "
        "so train on them), or dtype to float32"
        for name, value in _KERNEL_SETTINGS.items()
        if getattr(config, name) != value
    ]
    if config.n_fft not in _FFT_SIZES:
        problems.append(
            f"{_kernel(config)} has no n_fft {config.n_fft}; set it to a power of two from {_FFT_SIZES[0]} to "
            f"{_FFT_SIZES[-1]} (other features, so train on them), or dtype to float32"
        )
    largest = {"filterbank": np.abs(tables.mel_filterbank(config)).max()}
    if config.n_dct:
        largest["DCT"] = np.abs(tables.scaled_dct(config)[tables.kept_rows(config)]).max()
    return problems + [
        f"the {table} holds {value:.3g}, but the tables of {_kernel(config)} end at 1; scale it down, or set dtype "
        "to float32"
        for table, value in largest.items()
        if value > 1 + 1e-9
    ]


def cmsis_caveats(config: FrontEndConfig) -> list[str]:
    caveats = [f"{_kernel(config)} is emulated as its portable C rounds; its DSP, Neon and Helium code may differ"]
    if (config.log_offset, config.log_floor) != (LOG_OFFSET, 0):
        caveats.append(f"{_kernel(config)} has an offset of its own, so log_offset and log_floor are not used")
    outside = {
        "input_scale": config.input_scale != 1,
        "preemphasis": config.preemphasis > 0,
        "remove_dc": config.remove_dc,
        "lifter": config.n_dct > 0 and config.lifter > 0,
    }
    if used := [name for name, is_used in outside.items() if is_used]:
        caveats.append(f"{_kernel(config)} has no {', '.join(used)}; computed outside it, in floating point")
    return caveats


def _kernel(config: FrontEndConfig) -> str:
    return f"arm_mfcc_q{CMSIS_DTYPES[config.dtype]}"
