"""Each library's conventions, as default values for explicit keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from frontend_dsp.config.micro_keys import MICRO_SETTINGS

FLOAT32_EPSILON = 2.0**-23
FLOAT64_EPSILON = 2.0**-52


@dataclass(frozen=True)
class Preset:
    about: str
    settings: Mapping[str, Any]
    """What differs from `FrontEndConfig`'s own defaults. Without `fmax`, bands reach the Nyquist frequency."""
    frame_and_step_ms: tuple[float, float] | None = None
    """The library's default sizes, where it gives them as times."""
    steps_per_frame: int | None = None
    """Set where the library's frame defaults to its FFT, and its step to a share of the frame."""
    reads_as_sdk: bool = False
    """Whether keys that the file leaves out take the defaults of the GAP SDK's generators."""
    keeps: int | None = None
    """The most coefficients that are kept by default, where that is not all."""
    since: int = 1
    """The config_version that brought it."""


_TF_SIGNAL = {"n_mels": 20, "fmin": 125, "fmax": 3800, "bin_spacing": "nyquist", "log_offset": 1e-6}
_CENTRED_STFT = {
    "window_position": "center",
    "window_periodic": True,
    "n_mels": 128,
    "fmin": 0,
    "mel_shape": "hz",
    "dct_scale": "ortho",
}
_TORCHAUDIO = {**_CENTRED_STFT, "padding": "center_reflect", "n_fft": 400, "bin_spacing": "whole_nyquist"}
_DECIBELS = {"log": "db", "log_floor": 1e-10, "top_db": 80}
_HTK_STYLE = {"input_scale": 32768, "preemphasis": 0.97, "window_periodic": False, "dct_scale": "ortho", "lifter": 22}
_BARE_FRAMES = {"win_func": "ones", "truncate_frames": True, "n_fft": 512, "spectrum_scale": "n_fft"}
_ENERGY_CEPSTRUM = {"log_floor": FLOAT64_EPSILON, "dct_scale": "ortho", "c0": "spectrum_energy"}
EDGE_IMPULSE_VERSIONS = (1, 2, 3, 4)


def edge_impulse_levels(noise_floor_db: float) -> dict[str, float]:
    """The keys with which the MFE block, from version 3, maps its noise floor to 0 and 12 dB to 1."""
    span = 12 - noise_floor_db
    return {"output_scale": 1 / span, "output_offset": -noise_floor_db / span}


def _edge_impulse(block: str, version: int) -> Preset:
    settings = {
        **_BARE_FRAMES,
        "input_scale": 32768,
        "padding": "drop_last" if version == 1 else "none",
        "n_fft": 256,
        "n_mels": 32 if block == "mfcc" else 40,
        "fmin": 0 if version == 4 else 300,
        "mel_shape": "edge_impulse" if version == 4 else "edge_impulse_old",
    }
    wrapping = {"preemphasis": 0.98, "preemphasis_scope": "wrap"}
    if block == "mfcc":
        settings |= wrapping | _ENERGY_CEPSTRUM | {"log_floor": 1e-10, "cmvn": "mean_variance", "cmvn_scope": "sliding"}
    elif version < 3:
        settings |= {"log": "none", "n_dct": 0, "cmvn": "mean", "cmvn_scope": "sliding", "unit_range": True}
    else:
        settings |= wrapping | {"input_scale": 1, "log": "db", "log_floor": 1e-30, "n_dct": 0}
        # The block rounds to a byte before it limits the result, so its loudest level comes out as 0.
        byte = {"output_step": 1 / 256, "output_min": 0, "output_max": 1, "output_overflow": "top_to_min"}
        settings |= edge_impulse_levels(-52) | byte
    about = f"Edge Impulse's {block.upper()} block, implementation version {version}"
    return Preset(about, settings, frame_and_step_ms=(20, 20 if block == "mfcc" else 10), keeps=13, since=2)


PRESETS: dict[str, Preset] = {
    "gap_sdk": Preset(
        "The GAP SDK's kernels and table generators, in TensorFlow's units",
        {"window_periodic": False, "log_floor": 1e-6},
        reads_as_sdk=True,
    ),
    "tensorflow": Preset("tf.signal on the power spectrum (PULP, GreenWaves)", _TF_SIGNAL),
    "tensorflow_op": Preset(
        "TensorFlow's AudioSpectrogram and Mfcc ops (Arm's ML-KWS, speech_commands)",
        {
            "window_periodic": True,
            "spectrum": "magnitude",
            "n_mels": 40,
            "fmin": 20,
            "fmax": 4000,
            "mel_shape": "mel_trimmed",
            "log_floor": 1e-12,
        },
    ),
    "mlperf_tiny": Preset(
        "tf.signal on the magnitude spectrum of a peak-normalised clip (MLPerf Tiny)",
        {**_TF_SIGNAL, "peak_normalize": "max", "spectrum": "magnitude", "n_mels": 40, "fmin": 20, "fmax": 4000},
        frame_and_step_ms=(30, 20),
    ),
    "torchaudio": Preset("torchaudio.transforms.MFCC", {**_TORCHAUDIO, **_DECIBELS}, steps_per_frame=2),
    "torchaudio_log": Preset(
        "torchaudio.transforms.MFCC with log_mels=True", {**_TORCHAUDIO, "log_offset": 1e-6}, steps_per_frame=2
    ),
    "librosa": Preset(
        "librosa.feature.mfcc",
        {
            **_CENTRED_STFT,
            **_DECIBELS,
            "padding": "center_zeros",
            "n_fft": 2048,
            "mel_scale": "slaney",
            "mel_norm": "slaney",
        },
        steps_per_frame=4,
    ),
    "kaldi": Preset(
        "Kaldi's MFCC without dither, on samples in int16 units",
        {
            **_HTK_STYLE,
            "remove_dc": True,
            "preemphasis_scope": "frame",
            "win_func": "povey",
            "n_mels": 23,
            "fmin": 20,
            "log_floor": FLOAT32_EPSILON,
            "c0": "frame_energy",
        },
        frame_and_step_ms=(25, 10),
    ),
    "python_speech_features": Preset(
        "python_speech_features.mfcc, on samples in int16 units",
        {
            **_HTK_STYLE,
            "padding": "end",
            "win_func": "ones",
            "n_fft": 512,
            "spectrum_scale": "n_fft",
            "n_mels": 26,
            "fmin": 0,
            "mel_shape": "bins",
            "log_floor": FLOAT64_EPSILON,
            "c0": "spectrum_energy",
        },
        frame_and_step_ms=(25, 10),
    ),
    "cmsis_dsp": Preset(
        "CMSIS-DSP's arm_mfcc_f32 with a periodic Hamming window",
        {
            "win_func": "hamming",
            "window_periodic": True,
            "spectrum": "magnitude",
            "n_mels": 20,
            "fmin": 64,
            "log_offset": 1e-6,
        },
    ),
    "odda": Preset(
        "ETH's ODDA firmware for GAP9 as it is: float16, a centred window and a fixed factor of 0.1118",
        {
            "window_periodic": False,
            "log_floor": 1e-6,
            "window_position": "center",
            "padding": "overrun",
            "dct_scale": "none",
            "dct_gain": 0.1118,
            "dtype": "float16",
            "byte_cast": "floor_wrap",
        },
        reads_as_sdk=True,
    ),
    "mlperf_streaming": Preset(
        "Log-mel from -52 to 12 dB, as 0..1 (MLPerf Tiny's streaming wake word)",
        {
            "preemphasis": 1 - 2**-5,
            "win_func": "hamming",
            "window_periodic": False,
            "spectrum_scale": "n_fft",
            "n_mels": 40,
            "fmin": 0,
            "bin_spacing": "nyquist",
            "log": "db",
            "log_floor": 1e-30,
            "n_dct": 0,
            "output_scale": 1 / 64,
            "output_offset": 52 / 64,
            "output_min": 0,
            "output_max": 1,
        },
        frame_and_step_ms=(64, 32),
        since=2,
    ),
    "sonopy": Preset(
        "sonopy.mfcc_spec (Mycroft Precise)",
        {
            **_BARE_FRAMES,
            **_ENERGY_CEPSTRUM,
            "frame_size": 160,
            "frame_step": 80,
            "n_mels": 20,
            "fmin": 0,
            "mel_shape": "sonopy",
        },
        keeps=13,
        since=2,
    ),
    "speechpy": Preset(
        "speechpy.feature.mfcc, on samples in int16 units",
        {
            **_BARE_FRAMES,
            **_ENERGY_CEPSTRUM,
            "input_scale": 32768,
            "padding": "drop_last",
            "n_mels": 40,
            "fmin": 300,
            "mel_shape": "speechpy",
        },
        frame_and_step_ms=(20, 10),
        keeps=13,
        since=2,
    ),
    **{
        f"edge_impulse_{block}_v{version}": _edge_impulse(block, version)
        for block in ("mfcc", "mfe")
        for version in EDGE_IMPULSE_VERSIONS
    },
    "micro_speech": Preset(
        "TensorFlow Lite Micro's integer microfrontend, as in micro_speech",
        MICRO_SETTINGS,
        frame_and_step_ms=(30, 20),
        since=2,
    ),
    "micro_wake_word": Preset(
        "The microfrontend every 10 ms, as in microWakeWord", MICRO_SETTINGS, frame_and_step_ms=(30, 10), since=2
    ),
}
STATELESS_PRESETS = {name: preset for name, preset in PRESETS.items() if not preset.settings.get("microfrontend")}
