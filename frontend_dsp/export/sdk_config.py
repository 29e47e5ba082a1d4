"""A config as a GAP SDK JSON that both table generators read alike, and what is left to do in C."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.board.caveats import FIXED_POINT_DTYPES, SDK_LOG_FLOOR, SMALLEST_FFT
from frontend_dsp.board.lookup_tables import board_dct
from frontend_dsp.cmsis.limits import CMSIS_DTYPES
from frontend_dsp.config import tables
from frontend_dsp.config.keys import quote
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.sdk_dialects import NEW_GENERATOR, OLD_GENERATOR
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.export.later_steps import later_steps_in_words
from frontend_dsp.export.refusals import refuse_microfrontend
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import LOG_FACTORS
from frontend_dsp.spotter.limits import SPOTTER_DTYPE

CONFIG_FILE = "MfccConfig.json"
FILTERBANK_FILE = "mel_filterbanks.npy"

_COPIED_KEYS = (
    *("sample_rate", "frame_size", "frame_step", "window_size", "win_func", "n_fft"),
    *("n_mels", "fmin", "fmax", "n_dct", "dct_type", "dtype"),
)
_BANK_KEYS = ("mel_scale", "mel_shape", "mel_norm", "bin_spacing", "mel_matrix")
_SDK_BANKS: tuple[dict[str, Any], ...] = (
    {"use_tf_mel": True, "use_tf_mfcc": True},
    *({"use_librosa": True, "librosa_mel_norm": norm} for norm in ("slaney", None, 1, 2)),
    {},
)


@dataclass(frozen=True)
class SdkExport:
    files: dict[str, bytes]
    """By name: `CONFIG_FILE` and the tables that it refers to."""
    set_in_c: list[str]
    not_reproducible: list[str]
    """Empty if the SDK, with `set_in_c` done, computes the config's features."""
    computes: FrontEndConfig
    """What it computes then."""


def export_for_sdk(config: FrontEndConfig) -> SdkExport:
    """The JSON also holds kwscope's keys for `set_in_c`, so loading it gives what the board will compute."""
    refuse_microfrontend(config, "a GAP SDK config")
    board, not_reproducible = _nearest_on_sdk(config)
    settings: dict[str, Any] = {name: getattr(board, name) for name in _COPIED_KEYS}
    settings = {"config_version": 1, **settings, "mfcc_bank_cnt": board.n_mels}
    if board.dct_scale in ("ortho", "sdk_ortho"):
        settings["dct_norm"] = "ortho"
    if board.log_offset:
        settings["log_offset"] = board.log_offset

    files = {}
    bank_keys = _sdk_bank_keys(board)
    if bank_keys is None:
        buffer = io.BytesIO()
        np.save(buffer, tables.mel_filterbank(board))
        files[FILTERBANK_FILE] = buffer.getvalue()
    # A filterbank from a file may come with any range, which would not be valid without it.
    from_sdk_keys = make_config({**settings, "fmin": 0, "fmax": None})
    settings |= {"mel_filterbanks_file": FILTERBANK_FILE} if bank_keys is None else bank_keys
    settings |= {name: ours for name, (ours, _) in board.differences(from_sdk_keys).items() if name not in _BANK_KEYS}
    if board.dtype in FIXED_POINT_DTYPES:
        settings["norm"] = board.norm
    # The file names no preset, and holds a library's filterbank as a table.
    settings["config_version"] = board.replace(preset="gap_sdk", mel_shape="mel").config_version

    set_in_c = _kernel_arguments(board) + _application_steps(board) + later_steps_in_words(board)
    if bank_keys is None:
        set_in_c.append(f"run the generator in the folder of {FILTERBANK_FILE}, which it opens by that name")
    remarks = {"_set_in_c": set_in_c, "_not_reproducible": not_reproducible}
    files[CONFIG_FILE] = (json.dumps(settings | remarks, indent=2) + "\n").encode()
    return SdkExport(files, set_in_c, not_reproducible, board)


def _nearest_on_sdk(config: FrontEndConfig) -> tuple[FrontEndConfig, list[str]]:
    """The closest config that the SDK can compute, and a sentence for each change."""
    n_fft = next_power_of_two(max(config.n_fft, config.frame_size, SMALLEST_FFT))
    own_window = "the generators write numpy's symmetric windows; put kws_window from the C header in WindowLUT's place"
    limits: dict[str, tuple[Any, str]] = {
        "n_fft": (n_fft, "its FFT is a power of two, and no shorter than the frame"),
        "remove_dc": (False, "no kernel subtracts a frame's mean"),
        "top_db": (None, "the kernels never see a whole clip"),
    }
    for name in config.imitations:
        limits[name] = (
            getattr(FrontEndConfig, name),
            "it imitates a number format, and no kernel has a setting for it",
        )
    if config.output_overflow == "top_to_min":
        limits["output_overflow"] = ("saturate", "no kernel limits its output")
    if config.win_func == "povey":
        limits["win_func"] = ("hanning", own_window)
    symmetric = config.replace(window_periodic=False)
    if not np.array_equal(tables.window_table(config), tables.window_table(symmetric)):
        limits["window_periodic"] = (False, own_window)
    if n_fft != config.n_fft:
        limits["mel_matrix"] = (None, "the table is for another FFT size")
    if config.preemphasis:
        limits["preemphasis_scope"] = (
            "signal",
            f"the kernel treats a {'clip' if config.wraps else 'frame'}'s first sample in its own way",
        )
    if config.dtype in CMSIS_DTYPES:
        limits["dtype"] = ("float32", "that arithmetic is CMSIS-DSP's")
    elif config.dtype == SPOTTER_DTYPE:
        limits["dtype"] = ("float32", "that arithmetic is kwscope's own firmware's")
    elif config.dtype != "float32":
        overflow = f"a gain changes what overflows in {config.dtype}; float32 can take it"
        limits |= {"input_scale": (1, overflow), "spectrum_scale": ("none", overflow)}
    if config.n_dct:
        limits["log"] = ("natural" if config.log == "none" else config.log, "its DCT always follows a logarithm")
    if config.n_dct or config.log != "none":
        floor = 0 if config.log_offset else SDK_LOG_FLOOR
        limits["log_floor"] = (floor, "the float kernels' floor is fixed, and holds only without log_offset")
    if config.n_dct:
        limits["c0"] = ("dct", "no kernel computes a frame's energy")
        limits["dct_matrix"] = (None, f"{NEW_GENERATOR} skips dct_matrix_file, and {OLD_GENERATOR} fails on it")
        if config.dct_type == 3 and config.dct_scale == "ortho":
            limits["dct_scale"] = ("sdk_ortho", "its orthonormal DCT-III scales a row in place of a column")

    limits = {name: limit for name, limit in limits.items() if getattr(config, name) != limit[0]}
    sentences = [
        f"{name} {quote(getattr(config, name))} becomes {quote(value)}: {reason}"
        for name, (value, reason) in limits.items()
    ]
    if config.dtype in FIXED_POINT_DTYPES and config.log_floor:
        sentences.append(f"log_floor: {config.dtype} has no floor at all, so quiet audio gives lower values")
    return symmetric.replace(**{name: value for name, (value, _) in limits.items()}), sentences


def _sdk_bank_keys(board: FrontEndConfig) -> dict[str, Any] | None:
    """The keys of the SDK's own filterbank that equals the config's, if one does."""
    if board.mel_matrix is not None or board.assumed_sample_rate or board.mel_shape in KEYS["mel_shape"].choices_since:
        return None
    sizes = {name: getattr(board, name) for name in _COPIED_KEYS}
    wanted = tables.mel_filterbank(board)
    for keys in _SDK_BANKS:
        if np.allclose(tables.mel_filterbank(make_config(sizes | keys)), wanted, rtol=0, atol=1e-9):
            return keys
    return None


def _kernel_arguments(board: FrontEndConfig) -> list[str]:
    log_type = {"none": "0 (none)", "db": "2 (10 log10)"}.get(board.log, "1 (natural)")
    arguments = [
        f"spectrum: set MagSquared to {int(board.spectrum == 'power')} ({board.spectrum})",
        f"log: set LogType to {log_type}",
        f"log_offset: set the control MfccLogOffset to {round(board.log_offset * 2**30)} ({board.log_offset:g} in Q30)",
        f"preemphasis: set PreempFactor to {board.preemphasis:g}",
        "window_position: "
        + ("set the control PadType to centre the window" if board.window_position == "center" else "use PAD_RIGHT"),
        f"frames: set NFrames; one second gives {Framing.of(board).count(board.sample_rate)}",
    ]
    if board.dtype in FIXED_POINT_DTYPES:
        output_q = (8 if board.n_dct else 15) - board.norm
        arguments.append(f"norm: pass Norm {board.norm}; the output is then Q{output_q}")
        if tables.window_table(board).max() >= 1:
            arguments.append(f"window: use {NEW_GENERATOR}; {OLD_GENERATOR} wraps a weight of 1 to -1 in fixed point")
    if board.dtype == "bfloat16":
        arguments.append(f"dtype: use {NEW_GENERATOR}, and define F16_DSP_BFLOAT")
    return arguments


def _application_steps(board: FrontEndConfig) -> list[str]:
    steps = []
    if board.peak_normalize != "none":
        peak = "largest sample" if board.peak_normalize == "max" else "largest magnitude"
        steps.append(f"peak_normalize: divide the clip by its {peak}")
    if (gain := spectrum_gain(board) ** (0.5 if board.spectrum == "power" else 1)) != 1:
        steps.append(f"input_scale, spectrum_scale: multiply samples in -1..1 by {gain:.9g}")
    if board.frame_offset:
        steps.append(f"frame_offset: start every frame {board.frame_offset} samples later, with zeros past the clip")
    if board.padding in ("end", "overrun"):
        steps.append("padding: fill the last frame with zeros")
    elif board.padding == "drop_last":
        steps.append("padding: leave out the clip's last whole frame")
    elif board.padding != "none":
        filling = "reflected samples" if board.padding == "center_reflect" else "zeros"
        steps.append(f"padding: put {board.n_fft // 2} {filling} before and after the clip")
    if board.log in ("log10", "log2"):
        steps.append(f"log: multiply the output by {LOG_FACTORS[board.log]:.9g}, for {board.log}")
    if not board.n_dct:
        return steps
    if not np.isclose(scale := np.abs(tables.scaled_dct(board)).max() / np.abs(board_dct(board)).max(), 1):
        steps.append(f"dct_scale: multiply the output by {scale:.9g}")
    if board.dct_gain != 1:
        steps.append(f"dct_gain: multiply the output by {board.dct_gain:.9g}")
    if board.first_coefficient:
        steps.append(f"first_coefficient: skip the first {board.first_coefficient} of each frame's coefficients")
    elif board.c0_gain != 1:
        steps.append(f"c0_gain: multiply coefficient 0 by {board.c0_gain:.9g}")
    if board.lifter:
        steps.append(f"lifter: multiply coefficient i by 1 + {board.lifter / 2:g} sin(pi i / {board.lifter:g})")
    if board.n_mfcc < board.n_dct:
        steps.append(f"n_mfcc: keep the first {board.n_mfcc} of each frame's {board.n_dct} coefficients")
    return steps
