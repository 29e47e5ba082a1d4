"""The spotter's front end under QEMU: its SNR against the host, and its costs beside `feature_costs`' estimates.

python -m benchmarks.firmware_features
"""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

from frontend_dsp import FrontEnd, board_front_end, make_config
from service.firmware.features import feature_costs, streams
from service.locations import DEMO_RECORDING
from tests.rigs.features_program import CORES, FeaturesProgram, spec_of
from tests.rigs.signals import snr_db

SHORT = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 26, "n_mfcc": 13}
LONG = {"frame_size": 640, "frame_step": 320, "n_fft": 1024, "n_mels": 40, "n_mfcc": 10}
FRONT_ENDS = {
    "shipped": {"preset": "tensorflow", **LONG, "fmin": 20, "fmax": 4000},
    "tensorflow_op": {"preset": "tensorflow_op", **LONG},
    "gap_sdk": {"preset": "gap_sdk", **SHORT, "n_dct": 26, "fmin": 20, "fmax": 8000},
    "cmsis_dsp": {"preset": "cmsis_dsp", **SHORT},
    "kaldi": {"preset": "kaldi", "n_mfcc": 13},
    "mlperf_streaming": {"preset": "mlperf_streaming"},
    "speechpy": {"preset": "speechpy"},
    "FFT of 400": {"preset": "torchaudio_log", "padding": "none", "n_mels": 64, "n_dct": 0},
    "FFT of 480": {"preset": "tensorflow", **LONG, "frame_size": 480, "n_fft": 480, "n_mfcc": 40},
    "micro_speech": {"preset": "micro_speech", "micro_output": "int8"},
    "micro, long": {"preset": "micro_speech", "frame_size": 640, "n_mels": 20},
    "micro, short": {"preset": "micro_speech", "frame_size": 256, "frame_step": 160, "n_mels": 32},
    "mlperf_tiny": {"preset": "mlperf_tiny", "n_mfcc": 10},
    "mlperf_tiny, log-mel": {"preset": "mlperf_tiny", "n_dct": 0, "spectrum": "power"},
    "torchaudio": {"preset": "torchaudio", "n_mels": 40, "n_mfcc": 13},
    "torchaudio_log": {"preset": "torchaudio_log", **LONG},
    "librosa": {"preset": "librosa", **SHORT},
    "python_speech_features": {"preset": "python_speech_features", "n_mfcc": 13},
    "cmsis_dsp, padded": {"preset": "cmsis_dsp", **SHORT, "padding": "end"},
    "kaldi, padded": {"preset": "kaldi", **LONG, "frame_size": 600, "padding": "end"},
}
PEAKS_DB = (0, -30, -60)


def print_snrs(speech: np.ndarray) -> None:
    print(f"| SNR of kws_fixed in dB, at a peak in dBFS of | {' | '.join(map(str, PEAKS_DB))} |")
    clips = [np.rint(speech / np.abs(speech).max() * 32767 * 10 ** (db / 20)).astype(np.int16) for db in PEAKS_DB]
    for name, settings in FRONT_ENDS.items():
        config = make_config(settings)
        if streams(spec_of(settings)) and not config.microfrontend:
            host, fixed = FrontEnd(config), board_front_end(config.replace(dtype="kws_fixed"))
            print(f"| {name} | {' | '.join(f'{snr_db(host.clip(clip), fixed.clip(clip)):.0f}' for clip in clips)} |")


def print_costs(speech: np.ndarray) -> None:
    print("| counted (estimated) | core | million instructions a second | flash | RAM with stack |")
    for name, settings in FRONT_ENDS.items():
        spec = spec_of(settings)
        length = 25600 if streams(spec) else spec.clip_samples + 4 * spec.hop_samples
        for core in CORES:
            with tempfile.TemporaryDirectory() as folder:
                counted = FeaturesProgram(Path(folder), spec).count(speech[16000:][:length], core)
            guess = feature_costs(spec, fixed_point=core == "m0")
            print(
                f"| {name} | {core} | {counted.instructions_a_second / 1e6:.2f} "
                f"({guess.instructions_a_second / 1e6:.2f}) | {counted.flash} ({guess.flash}) | "
                f"{counted.ram + counted.stack} ({guess.ram + guess.stack}) |"
            )


def main() -> None:
    speech = soundfile.read(DEMO_RECORDING, dtype="int16")[0]
    print_snrs(speech)
    print_costs(speech)


if __name__ == "__main__":
    main()
