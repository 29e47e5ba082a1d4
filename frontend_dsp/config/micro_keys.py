"""The config keys that only the microfrontend reads, and the settings of its presets."""

from dataclasses import dataclass
from typing import Any

from frontend_dsp.config.keys import Key


@dataclass(frozen=True, kw_only=True)
class MicroValues:
    microfrontend: bool = False
    dc_notch: float | None = None
    table_precision: str = "float32"
    micro_fft: str = "kiss"
    noise_reduction: bool = True
    noise_smoothing_bits: int = 10
    noise_even_smoothing: float = 0.025
    noise_odd_smoothing: float = 0.06
    noise_min_signal: float = 0.05
    pcan: bool = True
    pcan_strength: float = 0.95
    pcan_offset: float = 80.0
    pcan_gain_bits: int = 21
    log_shift: int = 6
    micro_output: str = "scaled"
    dynamic_range_db: float = 40.0

    @property
    def carries_state(self) -> bool:
        """Whether a frame's features depend on all the audio since the clip began or the stream was reset."""
        return self.microfrontend


MICRO_KEYS: dict[str, Key] = {
    "microfrontend": Key("arithmetic", "Compute as TensorFlow Lite Micro's integer microfrontend does.", "boolean"),
    "dc_notch": Key(
        "preemphasis", "Microfrontend: a in y[n] = x[n] - x[n-1] + a y[n-1].", "number", 0, 0.9999, nullable=True
    ),
    "table_precision": Key(
        "arithmetic",
        "Microfrontend: the precision in which its window and filterbank were worked out.",
        "choice",
        choices=("float32", "mixed", "float64"),
    ),
    "micro_fft": Key(
        "arithmetic",
        "Microfrontend: its own FFT, or CMSIS-DSP's arm_rfft_q15 as on MLTK's boards.",
        "choice",
        choices=("kiss", "cmsis"),
    ),
    "noise_reduction": Key("mel", "Microfrontend: subtract a running estimate of each band's noise.", "boolean"),
    "noise_smoothing_bits": Key("mel", "Microfrontend: fractional bits of the noise estimate.", "integer", 0, 16),
    "noise_even_smoothing": Key("mel", "Microfrontend: a frame's share in an even band's noise.", "number", 0, 1),
    "noise_odd_smoothing": Key("mel", "Microfrontend: a frame's share in an odd band's noise.", "number", 0, 1),
    "noise_min_signal": Key("mel", "Microfrontend: the share of a band that noise reduction leaves.", "number", 0, 1),
    "pcan": Key("mel", "Microfrontend: gain control, which divides each band by a power of its noise.", "boolean"),
    "pcan_strength": Key("mel", "Microfrontend: that power; 0 is no control, 1 is full.", "number", 0, 1),
    "pcan_offset": Key("mel", "Microfrontend: added to the noise before that power.", "number", 0, 1e6),
    "pcan_gain_bits": Key("mel", "Microfrontend: fractional bits of the gain.", "integer", 0, 31),
    "log_shift": Key("log", "Microfrontend: fractional bits of the logarithm.", "integer", 0, 11),
    "micro_output": Key(
        "arithmetic",
        "Microfrontend: its 16-bit output over 25.6; as it is; as micro_speech's int8; as an int8 that spans "
        "dynamic_range_db below the clip's peak; or with the clip's mean and variance removed.",
        "choice",
        choices=("scaled", "raw", "int8", "int8_dynamic", "standardized"),
    ),
    "dynamic_range_db": Key("arithmetic", "Microfrontend: the range that int8_dynamic spans.", "number", 1, 200),
}

MICRO_SETTINGS: dict[str, Any] = {
    "microfrontend": True,
    "window_periodic": True,
    "n_mels": 40,
    "fmin": 125,
    "fmax": 7500,
    "mel_shape": "mel_trimmed",
    "log_floor": 1,
    "n_dct": 0,
}
