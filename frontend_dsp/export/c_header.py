"""A C99 header with a config's sizes, conventions and float tables."""

from frontend_dsp.config import tables
from frontend_dsp.config.settings import BOARD_ONLY_KEYS, KEYS, FrontEndConfig
from frontend_dsp.export.c_source import c_array, c_comment, c_float
from frontend_dsp.export.later_steps import later_steps_in_words
from frontend_dsp.export.refusals import refuse_microfrontend
from frontend_dsp.framing import Framing
from frontend_dsp.frontend import LOG_FACTORS

HEADER_VERSION = 1
# These keys are spent on the tables, so code that reads the tables has no use for them.
_IN_TABLES = {"win_func", "window_periodic", "window_size", "mel_scale", "mel_shape", "mel_norm", "bin_spacing"}
_IN_TABLES |= {"mel_matrix", "dct_matrix", "dct_type", "dct_scale", "lifter", "fmin", "fmax"}
_IN_TABLES |= {"assumed_sample_rate", "first_coefficient", "dct_gain", "c0_gain", "frame_offset"}


def c_header(config: FrontEndConfig, *, prefix: str = "kws") -> str:
    """The header's text. Macros start with `prefix` in upper case and arrays with `prefix` itself.

    Each setting is a macro of its name. A choice is one macro for each option, 1 for the chosen one and 0 for the
    others, as in `KWS_SPECTRUM_POWER`.
    """
    refuse_microfrontend(config, "C tables")
    upper = prefix.upper()
    bank = tables.SparseBank.of(tables.mel_filterbank(config))
    macros = {
        "TABLES_VERSION": str(HEADER_VERSION),
        **_setting_macros(config),
        "FRAME_START": f"({Framing.of(config).start})",
        "N_BINS": str(config.n_fft // 2 + 1),
        "N_MEL_WEIGHTS": str(len(bank.weights)),
        "LOG_FACTOR": c_float(LOG_FACTORS.get(config.log, 1.0)),
    }
    sections = [
        c_comment(
            f"Front-end tables written by kwscope: {config.summary()}.\n\n"
            "Frame t is the FRAME_SIZE samples from FRAME_START + t * FRAME_STEP on, in -1..1 times INPUT_SCALE. "
            "Multiply it by the window, append zeros up to N_FFT, take the spectrum and sum the mel bands. A band's "
            "log-mel is LOG_FACTOR * ln(max(sum + LOG_OFFSET, LOG_FLOOR))."
        ),
        f"#ifndef {upper}_TABLES_H\n#define {upper}_TABLES_H",
        "#include <stdint.h>",
        "\n".join(f"#define {upper}_{name} {value}" for name, value in macros.items()),
        c_array(f"{prefix}_window", "float", tables.window_table(config)),
        c_comment("Band b weighs mel_count[b] bins from mel_first_bin[b] on; its weights start at mel_offset[b]."),
        c_array(f"{prefix}_mel_first_bin", "uint16_t", bank.first_bins),
        c_array(f"{prefix}_mel_count", "uint16_t", bank.counts),
        c_array(f"{prefix}_mel_offset", "uint32_t", bank.offsets),
        c_array(f"{prefix}_mel_weights", "float", bank.weights),
    ]
    if config.n_dct:
        sections += [
            c_comment("N_MFCC rows of N_MELS weights, with the DCT's scale and the lifter in them."),
            c_array(f"{prefix}_dct", "float", tables.cepstrum_table(config)),
        ]
    if steps := later_steps_in_words(config):
        sections.append(c_comment("\n".join(["Then, in this order:", *steps])))
    lists = [name for name in config.later_steps if KEYS[name].kind == "list"]
    sections += [c_array(f"{prefix}_{name}", "float", getattr(config, name)) for name in lists]
    return "\n\n".join([*sections, "#endif"]) + "\n"


def _setting_macros(config: FrontEndConfig) -> dict[str, str]:
    macros: dict[str, str] = {}
    for name in config.stated_keys:
        key, value = KEYS[name], getattr(config, name)
        if name in _IN_TABLES or name in BOARD_ONLY_KEYS or value is None or key.kind == "list":
            continue
        if key.kind == "choice":
            macros |= {f"{name}_{choice}".upper(): str(int(choice == value)) for choice in key.choices}
        else:
            macros[name.upper()] = c_float(value) if key.kind == "number" else str(int(value))
    return macros
