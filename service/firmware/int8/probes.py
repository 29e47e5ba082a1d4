"""Features of made-up audio, from which to quantise the layers that a file leaves in float."""

import numpy as np

from frontend_dsp.arrays import Float32, fit_length
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING
from service.models.windowed import WindowedModel

_SPEECH_CLIPS = 100
_LOUDEST_NOISE = 0.5
_PADDED_SHARE = 0.2


def probe_features(model: WindowedModel) -> Float32:
    """Of silence, of loud noise, and of the demo's speech at many levels over noise of many colours."""
    rng, size = np.random.default_rng(0), model.spec.clip_samples
    speech = read_audio(DEMO_RECORDING, model.sample_rate)
    speech = speech / np.abs(speech).max()
    clips = [np.zeros(size), rng.normal(0, _LOUDEST_NOISE, size)]
    for start in np.linspace(0, max(len(speech) - size, 0), _SPEECH_CLIPS).astype(int):
        spectrum = np.fft.rfft(rng.normal(size=size))
        noise = np.fft.irfft(spectrum / (10 + np.arange(len(spectrum))) ** rng.uniform(0, 1), size)
        words = fit_length(speech[start : start + size], size) * 10 ** rng.uniform(-1.5, 0)
        clips.append(words + noise / noise.std() * 10 ** rng.uniform(-4.5, -1.5))
        if rng.random() < _PADDED_SHARE:
            clips[-1][rng.integers(size // 2, size) :] = 0
    return model.front_end.batch(np.clip(clips, -1, 1).astype(np.float32))
