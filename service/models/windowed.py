"""A model that judges a window of features from one of kwscope's front ends, on any runtime."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEnd, WindowStream
from frontend_dsp.arrays import Float32, fit_length
from service.errors import ModelError
from service.models.keyword_model import KeywordModel, Scorer
from service.models.runtime import BatchedNetwork, Runtime, format_shape
from service.models.shapes import example_shape
from service.models.spec import ModelSpec
from service.models.window_scorer import WindowBatch, WindowScorer

# Bounds the activations that the runtime holds at once.
_WINDOWS_AT_ONCE = 64


class WindowedModel(KeywordModel):
    """Features or clips in, class scores out. A subclass names its runtime, in `open_network`."""

    spec: ModelSpec

    def __init__(self, name: str, data: bytes, spec: ModelSpec, network: Runtime | None = None) -> None:
        self.network = network or self.open_network(data)
        super().__init__(name, data, spec, self.network.provider)
        self._batch = WindowBatch()
        self.front_end = FrontEnd(spec.frontend)
        shape = example_shape(self.network.input_shape, spec.frames, spec.frontend.n_mfcc, spec.input.layout)
        if shape is None:
            raise ModelError(
                f"its input is {format_shape(self.network.input_shape)}, but its description says {spec.frames} frames "
                f"x {spec.frontend.n_mfcc} coefficients; import it again"
            )
        self.example_shape = shape
        self.batched = BatchedNetwork(self.network, shape)
        if self.batched.n_outputs != len(spec.labels):
            raise ModelError(
                f"it has {self.batched.n_outputs} outputs, but {len(spec.labels)} labels; "
                "list one label for each output, in order, silence and unknown included"
            )

    @staticmethod
    @abstractmethod
    def open_network(data: bytes) -> Runtime: ...

    def with_spec(self, spec: ModelSpec) -> Self:
        """The same network under another description."""
        return type(self)(self.name, self.data, spec, self.network)

    def __reduce__(self) -> tuple[type[Self], tuple[str, bytes, ModelSpec]]:
        """A runtime cannot be pickled, so a child process opens its own."""
        return type(self), (self.name, self.data, self.spec)

    @property
    def call_shape(self) -> tuple[int, ...]:
        """The smallest input that the graph itself takes."""
        has_batch_axis = len(self.example_shape) < len(self.network.input_shape)
        return (self.batched.fixed_batch or 1, *self.example_shape) if has_batch_axis else self.example_shape

    @property
    def takes_features_and_gives_logits(self) -> bool:
        """Whether `tensor` and `outputs` change nothing, and `probabilities` is a softmax."""
        given, taken = self.spec.input, self.spec.output
        return (
            self.network.input_dtype == np.float32
            and (given.scale, given.zero_point, given.clamp, given.rounding) == (1, 0, None, "none")
            and given.layout != "coefficient_major"
            and (taken.scale, taken.zero_point, taken.kind) == (1, 0, "logits")
            and len(self.spec.labels) > 1
        )

    @property
    def added_frames(self) -> slice:
        """The frames of a window that the one before it lacked."""
        return slice(max(0, self.spec.frames - self.spec.hop_frames), self.spec.frames)

    def open_stream(self) -> Scorer:
        return WindowScorer(self.window_stream(), self.added_frames, self.scores, self._batch)

    def window_stream(self) -> WindowStream:
        return WindowStream(self.front_end, clip_samples=self.spec.clip_samples, hop_frames=self.spec.hop_frames)

    def tensor(self, features: Float32) -> NDArray[Any]:
        """The graph's input [n, ...] for features [n, frames, coefficients]; surplus frames are dropped."""
        how, dtype = self.spec.input, self.network.input_dtype
        values = features[:, : self.spec.frames]
        if how.scale != 1 or how.zero_point:
            values = values / np.float32(how.scale) + np.float32(how.zero_point)
        if how.clamp:
            values = np.clip(values, *how.clamp)
        if how.rounding != "none":
            values = np.floor(values) if how.rounding == "floor" else np.rint(values)
        if dtype.kind != "f":
            values = np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max)
        if how.layout == "coefficient_major":
            values = values.transpose(0, 2, 1)
        return np.ascontiguousarray(values, dtype).reshape(len(values), *self.example_shape)

    def outputs(self, tensor: NDArray[Any]) -> Float32:
        """The graph's outputs [n, classes] as real numbers."""
        how = self.spec.output
        values = self.batched.run(tensor).astype(np.float32, copy=False)
        if how.scale != 1 or how.zero_point:
            values = (values - np.float32(how.zero_point)) * np.float32(how.scale)
        return values

    def probabilities(self, outputs: Float32) -> Float32:
        if self.spec.output.kind == "probabilities":
            scores = np.clip(outputs, 0, 1)
        elif len(self.spec.labels) == 1:
            scores = (1 + np.tanh(outputs / 2)) / 2
        else:
            scores = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            scores /= scores.sum(axis=1, keepdims=True)
        return self.checked(scores)

    def scores(self, features: Float32) -> Float32:
        """Probabilities [n, classes] for features [n, frames, coefficients]."""
        if 0 < len(features) <= _WINDOWS_AT_ONCE:
            return self.probabilities(self.outputs(self.tensor(features)))
        parts = [self.scores(features[i : i + _WINDOWS_AT_ONCE]) for i in range(0, len(features), _WINDOWS_AT_ONCE)]
        return np.concatenate([np.zeros((0, len(self.spec.labels)), np.float32), *parts])

    def score_clips(self, clips: Float32) -> Float32:
        """Probabilities for audio [n, samples], each cut or zero-padded to the model's clip."""
        return self.scores(self.front_end.batch(fit_length(clips, self.spec.clip_samples)))


def require_front_end(model: KeywordModel, job: str) -> WindowedModel:
    """`model`, for a `job` that needs its front end and the features that it takes."""
    if not isinstance(model, WindowedModel):
        raise ModelError(
            f"{job} needs a front end whose features the model takes, and {model.name} has none; "
            "use a model of MFCC or log-mel windows"
        )
    return model
