"""Records what TensorFlow and torchaudio compute, for the tests: both are too large to install for each run.

python script/record_references.py    # in an environment with tensorflow and torchaudio; it imports nothing of kwscope
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
import torch
import torchaudio

OUTPUT = Path(__file__).resolve().parents[1] / "tests" / "frontend_dsp" / "recorded_references.npz"
KEYS = ("sample_rate", "frame_size", "frame_step", "n_fft", "n_mels", "n_mfcc", "fmin", "fmax")
SIZES = [
    dict(zip(KEYS, values, strict=True))
    for values in (
        (16000, 640, 320, 1024, 40, 10, 20, 4000),
        (16000, 400, 160, 512, 26, 13, 60, 7600),
        (8000, 255, 101, 256, 17, 17, 125, 3800),
    )
]


def clips() -> np.ndarray:
    """As int16: a gliding tone over swelling noise, the same 40 dB quieter, and the same with digital silence in it."""
    time = np.arange(4000) / 16000
    noise = np.random.default_rng(0).normal(0, 0.05, len(time)) * (1.1 + np.sin(40 * time))
    loud = 0.4 * np.sin(2 * np.pi * (200 + 9000 * time) * time) + noise
    return np.rint(32767 * np.stack([loud, loud / 100, loud * (abs(time - 0.12) > 0.04)])).astype(np.int16)


def tf_signal(audio: np.ndarray, size: dict[str, int], power: int = 2) -> np.ndarray:
    spectrum = tf.abs(tf.signal.stft(audio, size["frame_size"], size["frame_step"], size["n_fft"])) ** power
    bank = tf.signal.linear_to_mel_weight_matrix(
        size["n_mels"], spectrum.shape[-1], size["sample_rate"], size["fmin"], size["fmax"]
    )
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(spectrum @ bank + 1e-6))[:, : size["n_mfcc"]].numpy()


def tf_op(audio: np.ndarray, size: dict[str, int]) -> np.ndarray:
    spectrogram = tf.raw_ops.AudioSpectrogram(
        input=audio[:, None], window_size=size["frame_size"], stride=size["frame_step"], magnitude_squared=True
    )
    return tf.raw_ops.Mfcc(
        spectrogram=spectrogram,
        sample_rate=size["sample_rate"],
        lower_frequency_limit=size["fmin"],
        upper_frequency_limit=size["fmax"],
        filterbank_channel_count=size["n_mels"],
        dct_coefficient_count=size["n_mfcc"],
    )[0].numpy()


def torch_mfcc(audio: np.ndarray, size: dict[str, int], *, log_mels: bool) -> np.ndarray:
    names = {"win_length": "frame_size", "hop_length": "frame_step", "f_min": "fmin", "f_max": "fmax"}
    mel = {theirs: size[ours] for theirs, ours in names.items()} | {key: size[key] for key in ("n_fft", "n_mels")}
    transform = torchaudio.transforms.MFCC(size["sample_rate"], size["n_mfcc"], log_mels=log_mels, melkwargs=mel)
    return transform(torch.from_numpy(audio)).numpy().T


PRESETS: dict[str, Callable[[np.ndarray, dict[str, int]], np.ndarray]] = {
    "tensorflow": tf_signal,
    "tensorflow_op": tf_op,
    "mlperf_tiny": lambda audio, size: tf_signal(audio / audio.max(), size, power=1),
    "torchaudio": partial(torch_mfcc, log_mels=False),
    "torchaudio_log": partial(torch_mfcc, log_mels=True),
}


def main() -> None:
    pcm = clips()
    features = {
        f"{preset}.{number}": np.stack([compute(clip.astype(np.float32) / 32768, size) for clip in pcm])
        for preset, compute in PRESETS.items()
        for number, size in enumerate(SIZES)
    }
    about = {"version": 1, "tensorflow": tf.__version__, "torchaudio": torchaudio.__version__, "sizes": SIZES}
    np.savez_compressed(OUTPUT, about=json.dumps(about), pcm=pcm, **features)
    print(f"wrote {OUTPUT.name}: {about}")


if __name__ == "__main__":
    main()
