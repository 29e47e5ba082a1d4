"""A whole kind of model in one module: it has state, takes raw audio, and knows nothing of ONNX or front ends.

Each keyword is a pitch, whose score builds up while the tone is held and then dies away.
"""

import json

import numpy as np

from service.models.keyword_model import KeywordModel, Scores
from service.models.spec import ListeningSpec

SUFFIX = ".tones"
RATE = 8000
HOP = 160
_MEMORY = 0.85


class ToneSpec(ListeningSpec):
    pitches: tuple[int, ...]

    @property
    def sample_rate(self):
        return RATE

    @property
    def hop_samples(self):
        return HOP


class ToneScorer:
    def __init__(self, pitches):
        self._bins = [pitch * HOP // RATE for pitch in pitches]
        self.reset()

    def reset(self):
        self._audio, self._position = np.zeros(0, np.float32), 0
        self._levels = np.zeros(len(self._bins))

    def push(self, samples):
        self._audio = np.concatenate([self._audio, samples])

    def take_scores(self):
        taken = []
        while len(self._audio) >= HOP:
            hop, self._audio = np.split(self._audio, [HOP])
            power = np.abs(np.fft.rfft(hop)) ** 2
            self._levels = _MEMORY * self._levels + (1 - _MEMORY) * power[self._bins] / (power.sum() + 1e-3)
            self._position += HOP
            taken.append(Scores(np.float32([[1 - self._levels.sum(), *self._levels]]), [self._position]))
        return taken


class ToneModel(KeywordModel):
    def open_stream(self):
        return ToneScorer(self.spec.pitches)


def load(path, provider=None):
    """The file is a JSON object of keywords and their pitches in Hz."""
    data = path.read_bytes()
    pitches = json.loads(data)
    spec = ToneSpec(labels=("_silence_", *pitches), pitches=tuple(pitches.values()), clip_samples=RATE)
    return ToneModel(path.name, data, spec, "numpy")
