"""A model whose network takes a few frames a call and remembers the earlier ones, on either runtime."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FeatureStream, FrontEndConfig
from frontend_dsp.arrays import Float32
from frontend_dsp.framing import Framing
from service.errors import ModelError
from service.models import files
from service.models.conversions import to_input, to_real
from service.models.keyword_model import Scorer, Scores
from service.models.runtime import FileRuntime, Run, Runtime, Shape, format_shape
from service.models.spec import StatefulSpec
from service.models.windowed import WindowedModel


def frames_in_a_call(shape: Shape, config: FrontEndConfig) -> int:
    """How many of `config`'s frames an input of `shape` takes; one, if it leaves that free."""
    sizes = [size for size in shape if size not in (1, None)]
    values = math.prod(size or 1 for size in sizes)
    if len(sizes) > 2 or values % config.n_features or (len(sizes) == 2 and config.n_features not in sizes):
        raise ModelError(
            f"it has state and takes {format_shape(shape)} a call, which is no whole number of the config's frames of "
            f"{config.n_features}; set {'n_mfcc' if config.n_dct else 'n_mels'} to that of its training"
        )
    return values // config.n_features


def last_scores(output: NDArray[Any], frames: int) -> NDArray[Any]:
    """A recurrent layer gives a row for each of a call's `frames`."""
    has_rows = output.ndim > 2 and output.size == frames * output.shape[-1]
    return output.reshape(frames if has_rows else 1, -1)[-1]


class Unrolled:
    """A network with state as one without: it goes through each clip's frames from a fresh state."""

    def __init__(self, network: FileRuntime, spec: StatefulSpec) -> None:
        if frames_in_a_call(network.input_shape, spec.frontend) != spec.step_frames:
            raise ModelError(
                f"its input is {format_shape(network.input_shape)}, but its description says {spec.step_frames} frames "
                "a call; import it again"
            )
        self.stepped = network
        self.provider, self.input_dtype = network.provider, network.input_dtype
        self.input_shape: Shape = (None, spec.frames, spec.frontend.n_features)
        self._step = spec.step_frames
        self._call_shape = tuple(size or 1 for size in network.input_shape)
        axes = [size for size in self._call_shape if size != 1]
        self._is_transposed = len(axes) == 2 and axes[1] != spec.frontend.n_features

    def run(self, tensor: NDArray[Any]) -> NDArray[Any]:
        return np.stack([self.steps(self.stepped.start(), frames)[-1] for frames in tensor])

    def steps(self, run: Run, frames: NDArray[Any]) -> NDArray[Any]:
        """The raw outputs [calls, classes] for a tensor's `frames`; any after the last whole call are left."""
        calls = frames[: len(frames) - len(frames) % self._step].reshape(-1, self._step, frames.shape[1])
        calls = calls.swapaxes(1, 2) if self._is_transposed else calls
        return np.array([last_scores(run(call), self._step) for call in calls.reshape(-1, *self._call_shape)])


class StatefulModel(WindowedModel):
    """To parity and validation it is a windowed model, whose answer for a clip is that of its likeliest moment."""

    spec: StatefulSpec
    network: Unrolled
    listens_through = True

    def __init__(self, name: str, data: bytes, spec: StatefulSpec, network: Runtime | None = None) -> None:
        stepped = network.stepped if isinstance(network, Unrolled) else network or self.open_network(data)
        if not isinstance(stepped, files.AnyNetwork) or spec.input.layout != "time_major":
            raise ModelError("its description is not that of a network with state; import it again")
        super().__init__(name, data, spec, Unrolled(stepped, spec))
        if self.front_end.depends_on_clip:
            raise ModelError(
                "it has state, so it hears each frame once, but its front end needs a whole clip to make a frame; "
                "leave out top_db, peak_normalize and any normalisation over the clip"
            )

    @staticmethod
    def open_network(data: bytes) -> Runtime:
        return files.open_network(data)

    def open_stream(self) -> Scorer:
        return _StatefulScorer(self)

    def outputs(self, tensor: NDArray[Any]) -> Float32:
        chosen = np.empty((len(tensor), len(self.spec.labels)), np.float32)
        for index, frames in enumerate(tensor):
            real = to_real(self.network.steps(self.network.stepped.start(), frames), self.spec.output)
            chosen[index] = real[self.likeliest_moment(self.probabilities(real))].mean(axis=0)
        return chosen

    def scores(self, features: Float32) -> Float32:
        """As a windowed model's, but it hears all the frames."""
        return self.probabilities(self.outputs(to_input(features, self.spec.input, self.network.input_dtype)))

    def next_scores(self, run: Run, frames: NDArray[Any]) -> Float32:
        """Probabilities [calls, classes] for the input's `frames` that follow those which `run` has had."""
        return self.probabilities(to_real(self.network.steps(run, frames), self.spec.output))


class _StatefulScorer:
    def __init__(self, model: StatefulModel) -> None:
        self._model = model
        self._step, self._hop = model.spec.step_frames, model.spec.hop_samples
        framing = Framing.of(model.spec.frontend)
        self._first_end = max(framing.reach - framing.margin, framing.start + framing.size) + self._hop - framing.step
        self.reset()

    def reset(self) -> None:
        self._features = FeatureStream(self._model.front_end)
        self._run = self._model.network.stepped.start()
        self._waiting: list[Float32] = []
        self._frames = np.zeros((0, self._model.spec.frontend.n_features), np.float32)
        self._received, self._next_end = 0, self._first_end

    def push(self, samples: Float32) -> None:
        self._waiting.append(samples.copy())
        self._received += len(samples)

    def take_scores(self) -> list[Scores]:
        # A front end costs about as much for one frame as for several, so audio waits until a call is due.
        if self._received < self._next_end:
            return []
        waiting, self._waiting = self._waiting, []
        frames = np.concatenate([self._frames, self._features.push(np.concatenate(waiting))])
        count = len(frames) // self._step
        frames, self._frames = frames[: count * self._step], frames[count * self._step :]
        if not count:
            return []
        ends = range(self._next_end, self._next_end + count * self._hop, self._hop)
        self._next_end = ends.stop
        model = self._model
        values = model.next_scores(self._run, to_input(frames, model.spec.input, model.network.input_dtype))
        return [Scores(values, ends, features=frames.reshape(count, self._step, -1))]
