"""A model that judges a window of features from one of kwscope's front ends, on any runtime."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from frontend_dsp import FrontEnd, WindowStream
from frontend_dsp.arrays import Float32, fit_length
from service.audio.mixing import ending_at
from service.errors import ModelError
from service.models.conversions import to_input, to_probabilities, to_real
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
        shape = example_shape(self.network.input_shape, spec.frames, spec.frontend.n_features, spec.input.layout)
        if shape is None:
            raise ModelError(
                f"its input is {format_shape(self.network.input_shape)}, but its description says {spec.frames} frames "
                f"x {spec.frontend.n_features} coefficients; import it again"
            )
        self.example_shape = shape
        self.batched = BatchedNetwork(self.network, shape)
        self.check_labels(self.batched.n_outputs)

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
        return self.batched.call_shape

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
        values = to_input(features[:, : self.spec.frames], self.spec.input, self.network.input_dtype)
        return values.reshape(len(values), *self.example_shape)

    def outputs(self, tensor: NDArray[Any]) -> Float32:
        """The graph's outputs [n, classes] as real numbers."""
        return to_real(self.batched.run(tensor), self.spec.output)

    def probabilities(self, outputs: Float32) -> Float32:
        return self.checked(to_probabilities(outputs, self.spec.output))

    def scores(self, features: Float32) -> Float32:
        """Probabilities [n, classes] for features [n, frames, coefficients]."""
        if 0 < len(features) <= _WINDOWS_AT_ONCE:
            return self.probabilities(self.outputs(self.tensor(features)))
        parts = [self.scores(features[i : i + _WINDOWS_AT_ONCE]) for i in range(0, len(features), _WINDOWS_AT_ONCE)]
        return np.concatenate([np.zeros((0, len(self.spec.labels)), np.float32), *parts])

    def score_clips(self, clips: Float32) -> Float32:
        return self.scores(self.front_end.batch(self.judged_windows(clips)))

    def score_windows(self, audio: Float32) -> Float32:
        """For audio [n, samples] that is cut as a stream's windows are, and so needs no lead and no search."""
        return self.scores(self.front_end.batch(fit_length(audio, self.spec.clip_samples)))

    def judged_windows(self, clips: Float32) -> Float32:
        """The window by which each recorded clip [n, samples] is judged: all of it, for a model with state."""
        if not self.spec.phrases:
            return self.fitted(clips)
        windows = [ending_at(clip, self.judged_end(clip), self.spec.clip_samples) for clip in clips]
        return np.array(windows, np.float32).reshape(len(clips), self.spec.clip_samples)

    def judged_end(self, clip: Float32) -> int:
        """Where that window ends in the clip: at the moment when a taught phrase scores, if one does."""
        spec = self.spec
        if not spec.phrases:
            return spec.word_samples
        scorer = self.open_stream()
        scorer.push(np.pad(np.trim_zeros(clip[: self.heard_samples], "b"), (0, spec.clip_samples // 2)))
        taken = scorer.take_scores()
        values, ends = np.concatenate([one.values for one in taken]), [end for one in taken for end in one.ends]
        count = min(len(values), max(1, spec.detector.quick_ms * self.sample_rate // 1000 // spec.hop_samples))
        limits = [spec.detector.threshold_of(label) if label in spec.phrases else np.inf for label in spec.labels]
        margins = sliding_window_view(values, count, axis=0).mean(axis=2) - limits
        first, label = np.unravel_index(margins.argmax(), margins.shape)
        return ends[first + values[first:][:count, label].argmax()] if margins.max() >= 0 else spec.word_samples


def require_front_end(model: KeywordModel, job: str) -> WindowedModel:
    """`model`, for a `job` that needs its front end and the features that it takes."""
    if not isinstance(model, WindowedModel):
        raise ModelError(
            f"{job} needs a front end outside the model, and {model.name} has none: it takes raw audio; "
            "use a model that takes features"
        )
    return model
