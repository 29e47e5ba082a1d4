"""The audio that parity sends. Tones and chirps would not do: correct fixed-point code fails on their empty bands."""

import numpy as np

from frontend_dsp.arrays import Float32, as_samples, to_int16
from service.audio.files import read_audio
from service.locations import DEMO_RECORDING

_SPEECH_PEAKS_DB = (-3, -18, -42)
# Synthetic speech has digital silence between its words, which no microphone gives.
_ROOM_NOISE_DB = (-62, -72, -84)
_NOISE_SWEEP_DB = (-70, -20)


def probe_clips(rate: int, samples: int) -> Float32:
    """[4, samples] on the 16-bit grid: speech at three levels, then noise that swells. Always the same."""
    rng = np.random.default_rng(0)
    speech = read_audio(DEMO_RECORDING, rate)
    speech = np.tile(speech, 1 + 4 * samples // len(speech))
    stretches = speech[: len(speech) // samples * samples].reshape(-1, samples)
    middles = stretches[:, samples // 4 : samples - samples // 4]
    wordy = stretches[np.argsort(-np.sum(middles**2, axis=1))[: len(_SPEECH_PEAKS_DB)]]
    clips = [
        words / np.abs(words).max() * 10 ** (peak / 20) + rng.normal(0, 10 ** (room / 20), samples)
        for words, peak, room in zip(wordy, _SPEECH_PEAKS_DB, _ROOM_NOISE_DB, strict=True)
    ]
    clips.append(rng.standard_normal(samples) * 10 ** (np.linspace(*_NOISE_SWEEP_DB, samples) / 20))
    return as_samples(to_int16(np.array(clips, np.float32)), ndim=2)


def dump_probe(rate: int, samples: int) -> Float32:
    """The one clip to run by hand on a board that has no link."""
    return probe_clips(rate, samples)[1]
