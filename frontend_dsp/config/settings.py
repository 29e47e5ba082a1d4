"""Every resolved setting of a front end."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from frontend_dsp.config.keys import Key, quote
from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.rules import contradictions, next_power_of_two
from frontend_dsp.config.values import ConfigValues
from frontend_dsp.errors import ConfigError

CONFIG_VERSION = 2
"""The newest that is read. A config is written under the oldest version that can hold it."""
MAX_FRAME = 16384
MAX_BANDS = 512
BOARD_ONLY_KEYS = ("dtype", "norm", "byte_cast")
# Keys that imitate a firmware's number formats, and that the C example does not compute.
IMITATION_KEYS = (
    *("swap_bytes", "input_limit", "log_mel_limit"),
    *("output_scale", "output_offset", "output_step", "output_min", "output_max"),
)
# Each switches on a step between the coefficients and the output_ keys, which the keys beside it only tune.
LATER_STEPS = {
    "deltas": ("delta_method", "delta_width"),
    "cmvn": ("cmvn_scope", "cmvn_window", "cmvn_epsilon", "cmvn_after_deltas"),
    "feature_mean": ("cmvn_after_deltas",),
    "feature_std": ("cmvn_after_deltas",),
    "unit_range": (),
}


def _choice(stage: str, meaning: str, *choices: str | bool | int, **synonyms: str) -> Key:
    return Key(stage, meaning, "choice", choices=choices, synonyms=synonyms)


def _since_2(key: Key, *choices: str) -> Key:
    """`key` as new in config_version 2, or with `choices` that are."""
    if not choices:
        return dataclasses.replace(key, since=2)
    return dataclasses.replace(key, choices=(*key.choices, *choices), choices_since=dict.fromkeys(choices, 2))


KEYS: dict[str, Key] = {
    "sample_rate": Key("input", "Samples a second that the front end expects.", "integer", 1000, 192000),
    "assumed_sample_rate": Key(
        "input", "The rate that the filterbank was made for, if not the true one.", "number", 500, 384000, nullable=True
    ),
    "swap_bytes": Key("input", "Read each 16-bit sample with its two bytes exchanged.", "boolean"),
    "input_limit": Key("input", "Samples overflow beyond plus or minus this.", "number", 1e-6, 1e6, nullable=True),
    "input_overflow": _choice("input", "What a sample does at input_limit.", "saturate", "wrap"),
    "input_scale": Key("input", "Factor on samples in -1..1; 32768 gives int16 units.", "number", 1e-9, 2.0**32),
    "peak_normalize": _choice(
        "input", "Divide the clip by its largest signed sample or its largest magnitude.", "none", "max", "abs"
    ),
    "preemphasis": Key("preemphasis", "a in y[n] = x[n] - a x[n-1].", "number", 0, 1),
    "preemphasis_scope": _since_2(
        _choice(
            "preemphasis",
            "Applied once to the signal, or to each frame on its own; with wrap, the clip's last sample comes before "
            "its first.",
            "signal",
            "frame",
        ),
        "wrap",
    ),
    "frame_size": Key("framing", "Samples in a frame.", "integer", 2, MAX_FRAME),
    "frame_step": Key("framing", "Samples from one frame to the next.", "integer", 1, MAX_FRAME),
    "frame_offset": Key("framing", "Every frame starts this many samples later.", "integer", -MAX_FRAME, MAX_FRAME),
    "padding": _since_2(
        _choice(
            "framing",
            "Whole frames only; a last partial frame filled with zeros; n_fft/2 samples added at both ends; with "
            "overrun, as many frames as if the window were not centred; with drop_last, all whole frames but one.",
            *("none", "end", "center_zeros", "center_reflect", "overrun"),
        ),
        "drop_last",
    ),
    "window_position": _choice(
        "framing", "With center, a frame takes n_fft samples and windows their middle.", "left", "center"
    ),
    "remove_dc": Key("framing", "Subtract each frame's mean.", "boolean"),
    "truncate_frames": Key("framing", "Allow n_fft below frame_size, ignoring each frame's tail.", "boolean"),
    "win_func": _choice(
        "window",
        "The window's family.",
        *("hanning", "hamming", "blackman", "bartlett", "povey", "ones"),
        hann="hanning",
        none="ones",
        rectangular="ones",
        boxcar="ones",
    ),
    "window_periodic": _choice(
        "window", "Periodic or symmetric; even means periodic at even lengths only.", True, False, "even"
    ),
    "window_size": Key("window", "Length of the window, centred in the frame.", "integer", 2, MAX_FRAME),
    "n_fft": Key("spectrum", "Points in the FFT.", "integer", 2, 2 * MAX_FRAME),
    "spectrum": _choice("spectrum", "Squared or plain magnitude.", "power", "magnitude"),
    "spectrum_scale": _choice("spectrum", "With n_fft, the spectrum is divided by n_fft.", "none", "n_fft"),
    "n_mels": Key("mel", "Mel bands.", "integer", 1, MAX_BANDS),
    "fmin": Key("mel", "Lower edge of the first band, in Hz.", "number", 0, 96000),
    "fmax": Key("mel", "Upper edge of the last band, in Hz.", "number", 1, 96000),
    "mel_scale": _choice("mel", "The formula from Hz to mel.", "htk", "slaney"),
    "mel_shape": _since_2(
        _choice(
            "mel",
            "Triangles straight in mel, in Hz, or between whole bins; mel_trimmed drops the bin nearest fmin. The "
            "libraries' are between whole bins; all but edge_impulse's take the bin count for the FFT size.",
            *("mel", "hz", "bins", "mel_trimmed"),
        ),
        "sonopy",
        "speechpy",
        "edge_impulse_old",
        "edge_impulse",
    ),
    "mel_norm": _choice(
        "mel",
        "Bands as drawn (peak 1), of equal area, or of unit sum, length or largest weight.",
        *("none", "slaney", "l1", "l2", "max"),
    ),
    "bin_spacing": _choice(
        "mel",
        "Bin frequencies: exact, or spread up to half the rate, whole or not. They differ for odd sizes only.",
        *("exact", "nyquist", "whole_nyquist"),
    ),
    "mel_matrix": Key("mel", "A filterbank of bands x bins, used as it is.", "matrix", nullable=True),
    "log": _choice("log", "The logarithm; db is 10 log10.", "natural", "db", "log10", "log2", "none"),
    "log_offset": Key("log", "Added before the logarithm.", "number", 0, 1e9),
    "log_floor": Key("log", "Smallest argument of the logarithm.", "number", 0, 1e9),
    "top_db": Key(
        "log", "Log-mel values lie at most this far below the clip's largest.", "number", 0, 1000, nullable=True
    ),
    "log_mel_limit": Key(
        "arithmetic", "Log-mel values saturate at plus or minus this.", "number", 1e-3, 1e6, nullable=True
    ),
    "n_dct": Key("dct", "Size of the DCT: the number of bands, or 0 for log-mel output.", "integer", 0, MAX_BANDS),
    "n_mfcc": Key("dct", "Coefficients kept.", "integer", 1, MAX_BANDS),
    "first_coefficient": Key("dct", "The first coefficient kept; 1 drops c0.", "integer", 0, MAX_BANDS - 1),
    "dct_type": _choice("dct", "DCT-II or DCT-III.", 2, 3),
    "dct_scale": _choice(
        "dct",
        "sqrt(1/2N) on every row; orthonormal; the GAP SDK's ortho (another table for DCT-III); or none.",
        *("tensorflow", "ortho", "sdk_ortho", "none"),
    ),
    "dct_gain": Key("dct", "A further factor on every row of the DCT.", "number", -1e6, 1e6),
    "c0_gain": Key("dct", "A further factor on the DCT's row 0.", "number", -1e6, 1e6),
    "dct_matrix": Key("dct", "A table of outputs x bands that replaces the plain DCT.", "matrix", nullable=True),
    "c0": _choice(
        "dct",
        "The first coefficient: the DCT's, or the log energy of the frame's samples or of its spectrum.",
        *("dct", "frame_energy", "spectrum_energy"),
    ),
    "lifter": Key("lifter", "L in the weights 1 + (L/2) sin(pi i/L); 0 for none.", "number", 0, 1000),
    "deltas": _since_2(Key("layout", "Orders of deltas that follow each frame's coefficients.", "integer", 0, 2)),
    "delta_method": _since_2(
        _choice(
            "layout",
            "A slope with the end frames repeated (HTK's); Kaldi's; librosa's fit, of order 2 or made twice; "
            "numpy's gradient; or a frame less the one before.",
            *("regression", "kaldi", "savgol", "savgol_twice", "gradient", "difference"),
            htk="regression",
            python_speech_features="regression",
            torchaudio="regression",
            librosa="savgol",
        )
    ),
    "delta_width": _since_2(Key("layout", "Frames on each side that a slope or a fit takes.", "integer", 1, 32)),
    "cmvn": _since_2(
        _choice(
            "arithmetic",
            "Subtract the features' mean, or also divide by their standard deviation.",
            *("none", "mean", "mean_variance"),
        )
    ),
    "cmvn_scope": _since_2(
        _choice(
            "arithmetic",
            "Of each coefficient over the clip; of all the clip's values; or in a window about each frame, which "
            "mirrors the clip's ends (speechpy) or stays inside them (Kaldi).",
            *("clip", "all", "sliding", "sliding_inside"),
        )
    ),
    "cmvn_window": _since_2(Key("arithmetic", "Frames in a sliding window.", "integer", 2, 10001)),
    "cmvn_epsilon": _since_2(Key("arithmetic", "Added to the standard deviation.", "number", 0, 1000)),
    "cmvn_after_deltas": _since_2(
        Key("arithmetic", "Normalise the deltas too, rather than take deltas of normalised values.", "boolean")
    ),
    "feature_mean": _since_2(
        Key(
            "arithmetic", "Subtracted after cmvn: one number, or one a coefficient.", "list", -1e12, 1e12, nullable=True
        )
    ),
    "feature_std": _since_2(
        Key("arithmetic", "The divisor that follows feature_mean, given likewise.", "list", 1e-12, 1e12, nullable=True)
    ),
    "unit_range": _since_2(Key("arithmetic", "Shift and scale each clip's features to span 0..1.", "boolean")),
    "output_scale": Key("arithmetic", "Factor on every feature, such as a Q format's.", "number", 1e-12, 1e12),
    "output_offset": Key("arithmetic", "Added to every feature, after output_scale.", "number", -1e9, 1e9),
    "output_step": Key("arithmetic", "Features are rounded to multiples of this; 0 for none.", "number", 0, 1e9),
    "output_rounding": _choice("arithmetic", "How features are rounded to output_step.", "nearest", "floor"),
    "output_min": Key("arithmetic", "Features overflow below this.", "number", -1e12, 1e12, nullable=True),
    "output_max": Key("arithmetic", "Features overflow above this.", "number", -1e12, 1e12, nullable=True),
    "output_overflow": _since_2(
        _choice(
            "arithmetic",
            "What a feature does at output_min and output_max; top_to_min saturates, and then wraps the top alone.",
            "saturate",
            "wrap",
        ),
        "top_to_min",
    ),
    "dtype": _since_2(
        _choice(
            "arithmetic",
            "The board's arithmetic.",
            *("float32", "float16", "bfloat16", "fix16", "fix32_scal"),
            int="fix16",
        ),
        "cmsis_q15",
        "cmsis_q31",
        "kws_fixed",
    ),
    "norm": Key("arithmetic", "The SDK's NORM: fixed-point log-mel is Q(15 - norm).", "integer", 0, 15),
    "byte_cast": _choice(
        "arithmetic",
        "How the board hands features to its network: as they are, or as floor(x) + 128 in a byte that wraps.",
        *("none", "floor_wrap"),
    ),
    **{name: _since_2(key) for name, key in MICRO_KEYS.items()},
}


@dataclass(frozen=True, kw_only=True)
class FrontEndConfig(ConfigValues):
    """A complete, valid front end. `KEYS` describes each field; build one with `load_config` or `make_config`."""

    def __post_init__(self) -> None:
        problems = []
        for name, key in KEYS.items():
            try:
                object.__setattr__(self, name, key.parse(getattr(self, name)))
            except ValueError as error:
                problems.append(f"{name} is {quote(getattr(self, name))}, but {error}")
        if problems := problems or contradictions(self):
            raise ConfigError(*problems)

    @property
    def imitations(self) -> list[str]:
        """Those of `IMITATION_KEYS` that are in use."""
        return [name for name in IMITATION_KEYS if getattr(self, name) != getattr(FrontEndConfig, name)]

    @property
    def later_steps(self) -> list[str]:
        """Those of `LATER_STEPS` that are in use."""
        return [name for name in LATER_STEPS if getattr(self, name) != getattr(FrontEndConfig, name)]

    @property
    def wraps(self) -> bool:
        """Whether pre-emphasis takes the clip's last sample for the one before its first."""
        return self.preemphasis > 0 and self.preemphasis_scope == "wrap"

    @property
    def beyond_tables(self) -> list[str]:
        """The keys in use that take more than a window, a filterbank, a logarithm and a DCT, frame by frame."""
        used = {"microfrontend": self.microfrontend, "preemphasis_scope": self.wraps}
        return [*(name for name, is_used in used.items() if is_used), *self.later_steps, *self.imitations]

    @property
    def stated_keys(self) -> list[str]:
        """The keys to write down. One that an older kwscope lacks is left out while it is not in use."""
        needed = {*(PRESETS[self.preset].settings if self.preset in PRESETS else ())}
        needed.update(*(LATER_STEPS[step] for step in self.later_steps), MICRO_KEYS if self.microfrontend else ())
        return [
            name
            for name, key in KEYS.items()
            if key.since == 1 or name in needed or getattr(self, name) != getattr(FrontEndConfig, name)
        ]

    @property
    def config_version(self) -> int:
        """The oldest version of the file format that holds this config."""
        versions = [KEYS[name].since for name in self.stated_keys]
        versions += [key.choices_since.get(getattr(self, name), 1) for name, key in KEYS.items() if key.choices_since]
        return max(PRESETS[self.preset].since if self.preset in PRESETS else 1, *versions)

    def replace(self, **changes: Any) -> "FrontEndConfig":
        """A checked copy. Sizes that followed a changed one (window_size, n_dct, n_mfcc) follow it still."""
        if "frame_size" in changes and self.window_size == self.frame_size:
            changes.setdefault("window_size", changes["frame_size"])
        if "frame_size" in changes and self.microfrontend:
            changes.setdefault("n_fft", next_power_of_two(changes["frame_size"]))
        if "n_mels" in changes:
            changes.setdefault("n_dct", changes["n_mels"] if self.n_dct else 0)
            if self.n_mfcc == self.n_mels:
                changes.setdefault("n_mfcc", changes["n_mels"])
        return dataclasses.replace(self, **{"warnings": (), **changes})

    def to_dict(self) -> dict[str, Any]:
        """Every setting, as JSON that `make_config` reads back to an equal config."""
        settings = {name: getattr(self, name) for name in self.stated_keys}
        for name, key in KEYS.items():
            if key.kind == "matrix" and getattr(self, name) is None:
                del settings[name]
        return {"config_version": self.config_version, "preset": self.preset, "mfcc_bank_cnt": self.n_mels, **settings}

    def differences(self, other: "FrontEndConfig") -> dict[str, tuple[Any, Any]]:
        """The settings that differ, as (ours, theirs), leaving out the board's arithmetic."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in KEYS if name not in BOARD_ONLY_KEYS}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def summary(self) -> str:
        """One line for people."""
        output = f"{self.n_mfcc} MFCCs" if self.n_dct else "log-mel" if self.log != "none" else "mel energies"
        output = "microfrontend" if self.microfrontend else output
        output += ("", " and deltas", " and two orders of deltas")[self.deltas]
        output += ", normalised" * any(name != "deltas" for name in self.later_steps)
        return (
            f"{self.preset}, {self.sample_rate / 1000:g} kHz, frame {self.frame_size}, step {self.frame_step}, "
            f"FFT {self.n_fft}, {self.n_mels} bands {self.fmin:g}-{self.fmax:g} Hz, {output}"
        )
