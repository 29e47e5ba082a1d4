"""A changed setting in words, and what undoes it on the board."""

import numpy as np

from frontend_dsp.cmsis.limits import CMSIS_DTYPES
from frontend_dsp.config.keys import quote
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.framing import Framing
from frontend_dsp.parity.search.settings import FLOORS, LIMIT_KEYS, NO_FLOOR
from frontend_dsp.parity.units import raw_scale

POSITION_KEYS = ("frame_offset", "padding", "window_position")
_CMVN_KEYS = ("cmvn", "cmvn_scope", "cmvn_window")
_STATISTICS_KEYS = ("feature_mean", "feature_std")
_DELTA_KEYS = ("deltas", "delta_method", "delta_width")

_NOUNS = {
    "frame_size": "frame length",
    "frame_step": "frame step",
    "window_size": "window length",
    "win_func": "window",
    "n_fft": "FFT size",
    "n_mels": "number of mel bands",
    "fmin": "lowest mel edge, in Hz,",
    "fmax": "highest mel edge, in Hz,",
    "mel_scale": "mel scale",
    "mel_shape": "shape of mel triangle",
    "mel_norm": "normalisation of the mel bands",
    "log": "logarithm",
    "log_offset": "offset before the logarithm",
    "log_floor": "floor under the logarithm",
    "top_db": "range of log-mel below the clip's peak",
    "dct_type": "DCT type",
    "dct_scale": "DCT scale",
    "c0": "first coefficient",
    "lifter": "lifter",
    "preemphasis": "pre-emphasis",
    "preemphasis_scope": "scope of pre-emphasis",
    "peak_normalize": "peak normalisation",
    "dtype": "arithmetic",
    "norm": "NORM",
    "n_mfcc": "number of coefficients",
    "cmvn_epsilon": "addition to the standard deviation",
}
_BIN_COUNT = "band edges were turned into bins with the bin count in place of the FFT size"
_SHAPES = {
    "speechpy": f"{_BIN_COUNT}, as in speechpy, so the bands lie an octave too low",
    "edge_impulse_old": f"{_BIN_COUNT}, as in Edge Impulse before version 4, so the bands lie an octave too low",
    "sonopy": f"{_BIN_COUNT}, as in sonopy, which draws its bands up to twice fmax",
}
_DELTAS = {
    "regression": "a slope over {width} frames to each side",
    "kaldi": "Kaldi's, over {width} frames to each side",
    "savgol": "librosa's, over {width} frames to each side",
    "savgol_twice": "librosa's first order taken twice, over {width} frames to each side",
    "gradient": "numpy's gradient",
    "difference": "each frame less the one before",
}
_SCOPES = {
    "clip": "over the clip",
    "sliding": "over a sliding window of {window} frames that mirrors the clip's ends",
    "sliding_inside": "over a sliding window of {window} frames that stays inside the clip",
}
_ON_THE_BOARD = {
    "swap_bytes": "exchange the two bytes of each sample, or mend the byte order of the transfer",
    "sample_rate": "set the microphone's clock or decimation for {sample_rate} Hz",
    "assumed_sample_rate": "generate the mel tables for {sample_rate} Hz",
    "input_scale": "bring the samples to a full scale of {input_scale:g}",
    "input_limit": "lower the gain, or widen the type of the samples",
    "preemphasis": "set the pre-emphasis to {preemphasis:g} (PreempFactor in the GAP SDK)",
    "frame_offset": "start the first frame at sample {start}",
    "window_position": 'make the window\'s position in the FFT "{window_position}" (PadType in the GAP SDK)',
    "padding": 'pad the clip as "{padding}" does, so that the first frame starts at sample {start}',
    "window_periodic": "use the window table that 'kwscope config export' writes",
    "n_mels": "set n_mels, mfcc_bank_cnt and n_dct to {n_mels}, and keep the first {n_mfcc} coefficients",
    "spectrum": "use the {spectrum} spectrum (MagSquared in the GAP SDK)",
    "log": "use the {log} logarithm (LogType in the GAP SDK)",
    "log_offset": "take the logarithm of max(mel + {log_offset:g}, {log_floor:g})",
    "log_floor": "take the logarithm of max(mel + {log_offset:g}, {log_floor:g})",
    "log_mel_limit": "give log-mel more integer bits (NORM 6 in the GAP SDK)",
    "dct_gain": "divide every coefficient by {ratio:.6g}",
    "c0_gain": "divide coefficient 0 by {ratio:.6g}",
    "output_scale": "divide the output by {ratio:.6g}",
    "output_offset": "take that offset off the output, before any division",
    "output_step": "keep more fraction bits in the output",
    "output_rounding": 'set the rounding to "{output_rounding}"',
    "preemphasis_scope": "{scope}",
    "mel_shape": "use the filterbank table that 'kwscope config export' writes",
    "unit_range": "{spanning} each clip to the range 0 to 1",
    **dict.fromkeys(LIMIT_KEYS, "widen the output's type, or scale the features into its range"),
}


def observation(key: str, ours: FrontEndConfig, theirs: FrontEndConfig) -> str:
    """What follows "The board's"."""
    old, new = getattr(ours, key), getattr(theirs, key)
    if key in POSITION_KEYS:
        return _of_position(ours, theirs)
    if key in LIMIT_KEYS:
        return _of_limits(theirs)
    if key in _CMVN_KEYS:
        return _of_cmvn(theirs)
    if key in _DELTA_KEYS:
        return _of_deltas(ours, theirs)
    if key in _STATISTICS_KEYS:
        return _of_statistics(ours, theirs)
    if key in FLOORS and not theirs.log_offset and theirs.log_floor <= NO_FLOOR:
        return "logarithm has no offset, and no floor that this audio reaches"
    match key:
        case "preemphasis_scope" if new == "wrap":
            return "pre-emphasis wraps round the clip: the last sample stands before the first"
        case "preemphasis_scope" if (old, new) == ("wrap", "signal"):
            return "pre-emphasis does not wrap round the clip"
        case "mel_shape" if new in _SHAPES:
            return _SHAPES[new]
        case "mel_shape" if old in _SHAPES:
            return f"shape of mel triangle is {new}, while the host's {_SHAPES[old]}"
        case "dtype" if new in CMSIS_DTYPES:
            kernel = f"arm_mfcc_q{CMSIS_DTYPES[new]}"
            return f"arithmetic is that of CMSIS-DSP's {kernel}, not {old}: the values have that kernel's very rounding"
        case "unit_range":
            return f"values are {'' if new else 'not '}shifted and scaled to span 0 to 1 in each clip"
        case "cmvn_after_deltas":
            return "deltas are normalised too" if new else "deltas are taken after the normalisation"
        case "output_step" | "output_rounding" if not theirs.output_step:
            return f"values are not rounded to the host's steps of {ours.output_step:.5g}"
        case "swap_bytes":
            return f"samples are read with their bytes {'swapped' if new else 'in order'}"
        case "sample_rate":
            return f"audio runs at {new} Hz, not {old} Hz"
        case "assumed_sample_rate":
            return f"mel bands are laid out for {theirs.filterbank_rate:g} Hz, on audio at {theirs.sample_rate} Hz"
        case "input_scale":
            units = ": int16 units against -1..1" if 0.999 < max(new / old, old / new) / 32768 < 1.001 else ""
            return f"samples are {new / old:.5g} times the host's ({20 * np.log10(new / old):+.1f} dB){units}"
        case "input_limit" | "input_overflow" if theirs.input_limit:
            verb = "wrap around" if theirs.input_overflow == "wrap" else "clip"
            return f"samples {verb} at {theirs.input_limit:.4g} of full scale"
        case "remove_dc":
            return f"frames {'lose' if new else 'keep'} their mean"
        case "truncate_frames" if new:
            return "frames are cut to the length of the FFT"
        case "window_periodic":
            return f"window is {'periodic' if new else 'symmetric'}"
        case "spectrum":
            return f"spectrum is the {new}, not the {old}"
        case "spectrum_scale":
            return f"spectrum is {'' if new == 'n_fft' else 'not '}divided by the FFT size"
        case "log_mel_limit":
            return f"log-mel values saturate at plus or minus {new:g}" if new else "log-mel values do not saturate"
        case "n_mels" if ours.n_dct and new == ours.n_mfcc < old:
            return (
                f"number of mel bands is {new}, not {old}: the features have the right shape, but {new} coefficients "
                f"of {new} bands are not the first {new} of {old}"
            )
        case "n_dct":
            return "output is MFCCs, not log-mel" if new else "output is log-mel, with no DCT"
        case "first_coefficient":
            return f"coefficients start at c{new}, not c{old}"
        case "dct_scale" if new == "none" and raw_scale(ours) != 1:
            return f"DCT is not scaled: these are the SDK's raw units, {raw_scale(ours):.4g} times the host's"
        case "dct_gain":
            return f"DCT is multiplied by {new:.5g}, not {old:.5g}"
        case "c0_gain":
            return f"c0 is multiplied by {new:.5g}, not {old:.5g}"
        case "output_scale":
            bits = float(np.log2(new / old))
            q_format = f": its Q format is off by {abs(bits):g} bit{'s' * (abs(bits) != 1)}" if bits % 1 == 0 else ""
            scale = f" (a scale of {new:.5g}, not {old:.5g})" * (old != 1)
            return f"values are {new / old:.5g} times the host's{scale}{q_format}"
        case "output_offset":
            where = "" if theirs.n_dct or theirs.log == "none" else " after the logarithm"
            return f"values carry an offset of {new:+.5g}{where}" + f", not {old:+.5g}" * bool(old)
        case "output_step" | "output_rounding":
            return f"values are rounded to steps of {theirs.output_step:.5g} ({theirs.output_rounding})"
    return f"{_NOUNS.get(key, key)} is {_shown(new)}, not {_shown(old)}"


def board_remedy(key: str, ours: FrontEndConfig, theirs: FrontEndConfig) -> str:
    old, new = getattr(ours, key), getattr(theirs, key)
    if key in _CMVN_KEYS:
        return "leave out the normalisation" if ours.cmvn == "none" else f"normalise so that the {_of_cmvn(ours)}"
    if key == "dtype" and new in CMSIS_DTYPES and old not in CMSIS_DTYPES:
        return f"use arm_mfcc_f32; or, if this arithmetic is meant, compare with --dtype {new}"
    if key in _STATISTICS_KEYS:
        has_own = ours.feature_mean or ours.feature_std
        return "use the config's feature_mean and feature_std" if has_own else "leave out that normalisation"
    if key in _DELTA_KEYS:
        return f"append {_orders(ours)}: {_delta_kind(ours)}" if ours.deltas else "leave out the deltas"
    if key in LIMIT_KEYS and (ours.output_min, ours.output_max) != (None, None):
        return f"limit the output so that the {_of_limits(ours)}"
    if key == "output_offset" and old:
        return f"make the output's offset {old:g}"
    if key == "output_step" and old:
        return f"round the output to steps of {old:g}"
    if key not in _ON_THE_BOARD:
        return f"set {key} to {_shown(old)}"
    ratio = new / old if isinstance(old, float) and old and new else 1
    scopes = {
        "signal": "apply the pre-emphasis to the whole signal, with 0 before its first sample",
        "frame": "apply the pre-emphasis to each frame on its own",
        "wrap": "apply the pre-emphasis to the whole clip, with its last sample before its first",
    }
    words = {"scope": scopes[ours.preemphasis_scope], "spanning": "scale" if ours.unit_range else "do not scale"}
    return _ON_THE_BOARD[key].format(**vars(ours), start=Framing.of(ours).start, ratio=ratio, **words)


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return "a table"
    return f"{value:.6g}" if isinstance(value, float) else "none" if value is None else quote(value).strip('"')


def _of_position(ours: FrontEndConfig, theirs: FrontEndConfig) -> str:
    shift = Framing.of(theirs).start - Framing.of(ours).start
    reasons = []
    if theirs.padding != ours.padding and "center" in ours.padding + theirs.padding:
        filling = {"center_zeros": "padded with zeros", "center_reflect": "padded by reflection"}
        reasons.append(f"the clip's start is {filling.get(theirs.padding, 'not padded')}")
    if theirs.window_position != ours.window_position:
        reasons.append(f"its window is {'' if theirs.window_position == 'center' else 'not '}centred in the FFT")
    where = f"frames start {abs(shift)} samples {'late' if shift > 0 else 'early'}" if shift else "end frames differ"
    return f"{where}: {' and '.join(reasons)}" if reasons else where


def _of_limits(theirs: FrontEndConfig) -> str:
    limits = [f"{limit:.5g}" for limit in (theirs.output_min, theirs.output_max) if limit is not None]
    verb = "wrap around" if theirs.output_overflow == "wrap" else "saturate"
    top = ", and the top then wraps to the bottom" * (theirs.output_overflow == "top_to_min")
    return f"values {verb} at {' and '.join(limits)}{top}" if limits else "values do not overflow"


def _of_cmvn(config: FrontEndConfig) -> str:
    if config.cmvn == "none":
        return "features are not normalised: each coefficient keeps its mean and variance"
    what = "mean is" if config.cmvn == "mean" else "mean and variance are"
    if config.cmvn_scope == "all":
        return f"features are normalised: the clip's overall {what} removed"
    scope = _SCOPES[config.cmvn_scope].format(window=config.cmvn_window)
    return f"features are normalised: each coefficient's {what} removed, {scope}"


def _of_statistics(ours: FrontEndConfig, theirs: FrontEndConfig) -> str:
    if not (theirs.feature_mean or theirs.feature_std):
        return "features are not normalised with the host's fixed mean and standard deviation"
    what = "mean and standard deviation" if theirs.feature_std else "mean"
    other = " other than the host's" if ours.feature_mean or ours.feature_std else ""
    return f"features are normalised with a fixed {what} for each coefficient{other}"


def _of_deltas(ours: FrontEndConfig, theirs: FrontEndConfig) -> str:
    if not theirs.deltas:
        return f"frames hold no deltas, where the host's hold {_orders(ours)}"
    if ours.deltas == theirs.deltas:
        return f"deltas are {_delta_kind(theirs)}, not {_delta_kind(ours)}"
    host = f", where the host's hold {_orders(ours)}" * bool(ours.deltas)
    return (
        f"first {theirs.n_mfcc} columns are the coefficients, and the other {theirs.n_features - theirs.n_mfcc} are "
        f"{_orders(theirs)} ({_delta_kind(theirs)}){host}"
    )


def _orders(config: FrontEndConfig) -> str:
    return "deltas" if config.deltas == 1 else "deltas and their deltas"


def _delta_kind(config: FrontEndConfig) -> str:
    return _DELTAS[config.delta_method].format(width=config.delta_width).replace("over 1 frames", "over 1 frame")
