"""A config as one Python file that needs only numpy, and runs on Python 3.6."""

import textwrap
from collections.abc import Iterable
from importlib import resources
from string import Template

from frontend_dsp.across_frames import rounding_dust
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.export.refusals import refuse_microfrontend
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import LOG_FACTORS, SMALLEST_LOG_ARGUMENT, SMALLEST_PEAK

_COPIED_KEYS = (
    *("sample_rate", "swap_bytes", "input_limit", "input_overflow", "input_scale", "peak_normalize"),
    *("preemphasis", "preemphasis_scope", "frame_size", "frame_step", "padding", "remove_dc", "n_fft"),
    *("spectrum", "spectrum_scale", "log_offset", "top_db", "log_mel_limit", "n_mfcc", "c0"),
    *("output_scale", "output_offset", "output_step", "output_rounding", "output_min", "output_max", "output_overflow"),
    *("n_features", "deltas", "delta_method", "delta_width", "feature_mean", "feature_std", "unit_range"),
    *("cmvn", "cmvn_scope", "cmvn_window", "cmvn_epsilon", "cmvn_after_deltas"),
)


def python_module(config: FrontEndConfig) -> str:
    """The tables are written out, so that no version of any library can change them."""
    refuse_microfrontend(config, "a Python file")
    framing, bank = Framing.of(config), tables.SparseBank.of(tables.mel_filterbank(config))
    settings = {name: getattr(config, name) for name in _COPIED_KEYS} | {
        "first_frame_start": framing.start,
        "frame_reach": framing.reach,
        "margin": framing.margin,
        "log_factor": None if config.log == "none" else float(LOG_FACTORS[config.log]),
        "log_floor": max(config.log_floor, SMALLEST_LOG_ARGUMENT),
        "smallest_peak": SMALLEST_PEAK,
        "rounding_dust": rounding_dust(config),
    }
    dct = f"np.array({_numbers(tables.cepstrum_table(config).ravel())}).reshape(N_MFCC, -1)" if config.n_dct else "None"
    template = resources.files(__package__).joinpath("python_module.py.in").read_text(encoding="ascii")
    return Template(template).substitute(
        summary=config.summary(),
        left_out="".join(f"\nLeft out: {sentence}." for sentence in left_out(config)),
        settings="\n".join(f"{name.upper()} = {value!r}" for name, value in settings.items()),
        window=_numbers(tables.window_table(config)),
        first_bins=_numbers(bank.first_bins),
        counts=_numbers(bank.counts),
        weights=_numbers(bank.weights),
        dct=dct,
    )


def left_out(config: FrontEndConfig) -> list[str]:
    """What a board with this config does beyond the file's features."""
    sentences = []
    if config.dtype != "float32":
        sentences.append(f"the rounding of {config.dtype}")
    if config.byte_cast != "none":
        sentences.append("the board's last step, (floor(feature) + 128) % 256")
    return sentences


def _numbers(values: Iterable[float]) -> str:
    text = ", ".join(f"{value:.10g}" for value in values)
    return f"[\n{textwrap.fill(text, 120, initial_indent='    ', subsequent_indent='    ', break_on_hyphens=False)}\n]"
