"""A model whose network takes audio, with its front end inside it, on either runtime."""

import json
import math
from functools import partial
from typing import Any

import numpy as np

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.models.conversions import to_input, to_probabilities, to_real
from service.models.files import reopened
from service.models.keyword_model import KeywordModel, Scorer
from service.models.runtime import BatchedNetwork, FileRuntime, Run, Shape, format_shape
from service.models.shapes import example_shape
from service.models.spec import OutputSpec, WaveformSpec, checked
from service.models.stretches import ScoreStretches, StretchScorer

WAVEFORM_VERSION = 1
_CLIPS_AT_ONCE = 16


def samples_in_a_call(shape: Shape) -> int | None:
    """None where an input of `shape` leaves that free."""
    sizes = [size for size in shape if size not in (1, None)]
    if len(sizes) > 2 or (len(sizes) == 2 and sizes[0] != shape[0]):
        raise ModelError(
            f"its input {format_shape(shape)} is not one row of samples; if it takes features, give their --config"
        )
    return sizes[-1] if sizes else None


def audio_network(network: FileRuntime, length: int) -> BatchedNetwork:
    shape = example_shape(network.input_shape, 1, length, "time_major")
    if shape is None:
        raise ModelError(f"its input is {format_shape(network.input_shape)}, not {length} samples; import it again")
    return BatchedNetwork(network, shape)


class WaveformModel(KeywordModel):
    spec: WaveformSpec

    def __init__(self, name: str, data: bytes, spec: WaveformSpec, network: FileRuntime) -> None:
        super().__init__(name, data, spec, network.provider)
        if (spec.step_samples and not network.has_state) or spec.input.layout != "time_major":
            raise ModelError("its description does not fit its network's state and input; import it again")
        self.network = network
        self.listens_through = bool(spec.step_samples)
        self.call_samples = spec.step_samples or spec.clip_samples
        self.batched = audio_network(network, self.call_samples)
        self.check_labels(self.batched.n_outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return reopened, (type(self), self.name, self.data, self.spec)

    def open_stream(self) -> Scorer:
        return StretchScorer(self._start, length=self.call_samples, hop=self.spec.hop_samples)

    def score_clips(self, clips: Float32) -> Float32:
        return super().score_clips(clips) if self.listens_through else self._of_clips(self.fitted(clips))

    def tensor(self, audio: Float32) -> np.ndarray:
        return to_input(audio, self.spec.input, self.network.input_dtype)

    def _start(self) -> ScoreStretches:
        return partial(self._of_steps, self.network.start()) if self.listens_through else self._of_clips

    def _of_clips(self, clips: Float32) -> Float32:
        parts = np.array_split(clips, math.ceil(len(clips) / _CLIPS_AT_ONCE))
        return self._probabilities(np.concatenate([self.batched.run(self.tensor(part)) for part in parts]))

    def _of_steps(self, run: Run, steps: Float32) -> Float32:
        calls = self.tensor(steps).reshape(-1, *self.batched.call_shape)
        return self._probabilities(np.array([run(call).reshape(-1) for call in calls]))

    def _probabilities(self, raw: np.ndarray) -> Float32:
        return self.checked(to_probabilities(to_real(raw, self.spec.output), self.spec.output))


def exported_spec(about: bytes, network: FileRuntime) -> WaveformSpec:
    """For an export of kwscope's that holds only its labels and rate."""
    try:
        fields = json.loads(about)
        version, labels, rate = fields["format_version"], fields["labels"], fields["sample_rate"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ModelError("its description is damaged; export it again") from None
    if version != WAVEFORM_VERSION:
        raise ModelError("it is a waveform export of a newer kwscope than this one; upgrade kwscope")
    length = samples_in_a_call(network.input_shape)
    return checked(WaveformSpec, rate=rate, labels=labels, clip_samples=length, output=OutputSpec(kind="probabilities"))
