"""A network run one hop at a time, reusing the convolution outputs that consecutive windows share.

A hop is so little arithmetic that calls are most of its cost, and onnxruntime's cost twice what numpy's do. So a
stream binds a fixed list of numpy calls to its own buffers. Each row ends in a 1, through which biases come in.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx

from frontend_dsp.arrays import Float32
from frontend_dsp.framing import strided_rows
from service.models.keyword_model import Scores
from service.models.temporal_layers import TemporalLayer, temporal_layers
from service.models.windowed import WindowedModel

_MOST_SINGLE_STEPS = 4
_TRIAL_WINDOWS = 4
_TRIAL_TOLERANCE = 1e-3

Call = Callable[[], object]


@dataclass(frozen=True)
class _Stage:
    layer: TemporalLayer
    weight: Float32
    """With room for the 1: [kernel x (inputs + 1), outputs + 1], or [kernel, channels + 1] if depthwise."""
    added: int
    """Rows that it computes for each hop."""

    @classmethod
    def of(cls, layer: TemporalLayer, added: int) -> "_Stage":
        weight = np.pad(layer.weight.astype(np.float32), [(0, 0)] + [(0, 1)] * (layer.weight.ndim - 1))
        if weight.ndim == 3:
            weight[-1, -1] = np.append(layer.bias, 1)
        return cls(layer, np.ascontiguousarray(weight.reshape(-1, weight.shape[-1])), added)

    def input_buffer(self) -> Float32:
        return np.ones((self.layer.reach(self.added), self.layer.weight.shape[1] + 1), np.float32)

    def calls(self, rows: Float32, out: Float32) -> list[Call]:
        """From the layer's latest input `rows` to its added ones."""
        calls = self._depthwise(rows, out) if self.layer.weight.ndim == 2 else self._dense(rows, out)
        return [*calls, partial(np.maximum, out, np.zeros_like(out), out=out)] if self.layer.relu else calls

    def run(self, rows: Float32) -> Float32:
        """What `calls` computes, for any number of hops at once."""
        layer = self.layer
        count = (len(rows) - layer.kernel) // layer.stride + 1
        taps = strided_rows(rows.reshape(-1), count, layer.kernel * rows.shape[1], layer.stride * rows.shape[1])
        if layer.weight.ndim == 2:
            out = np.einsum("tkc,kc->tc", taps.reshape(count, layer.kernel, -1), self.weight)
            out += np.append(layer.bias, np.float32(1))
        else:
            out = taps.dot(self.weight)
        return np.maximum(out, 0, out=out) if layer.relu else out

    def _dense(self, rows: Float32, out: Float32) -> list[Call]:
        taps = strided_rows(rows.reshape(-1), self.added, len(self.weight), self.layer.stride * rows.shape[1])
        return [partial(taps.dot, self.weight, out)]

    def _depthwise(self, rows: Float32, out: Float32) -> list[Call]:
        kernel, stride = self.layer.kernel, self.layer.stride
        products = np.zeros((self.added * kernel + 1, rows.shape[1]), np.float32)
        products[-1] = np.append(self.layer.bias, 1)
        sums = np.c_[np.eye(self.added).repeat(kernel, axis=1), np.ones(self.added)].astype(np.float32)
        calls: list[Call] = [
            partial(np.multiply, rows[row * stride :][:kernel], self.weight, products[row * kernel :][:kernel])
            for row in range(self.added)
        ]
        return [*calls, partial(sums.dot, products, out)]


class SteppedNetwork:
    """Holds no stream state, so streams may share one."""

    def __init__(self, layers: list[TemporalLayer]) -> None:
        self.stages: list[_Stage] = []
        self.hop = self.frames_used = 1
        """Strides may leave a window's last frames unread."""
        for layer in reversed(layers):
            self.stages.insert(0, _Stage.of(layer, self.hop))
            self.hop, self.frames_used = self.hop * layer.stride, layer.reach(self.frames_used)


class Stepper:
    """One stream's memory of each layer. Windows must come in order, each a hop after the last."""

    def __init__(self, network: SteppedNetwork) -> None:
        self._network = network
        stages = network.stages
        self._buffers = [stage.input_buffer() for stage in stages]
        self._buffers.append(np.ones((1, stages[-1].weight.shape[1]), np.float32))
        self._frames, self._logits = self._buffers[0][:, :-1], self._buffers[-1][0, :-1]
        self._newest = np.s_[network.frames_used - len(self._frames) : network.frames_used]
        self._calls: list[Call] = []
        for stage, rows, later in zip(stages, self._buffers, self._buffers[1:], strict=False):
            if len(later) > stage.added:
                older, newer = later[: -stage.added].reshape(-1), later[stage.added :].reshape(-1)
                self._calls.append(partial(older.__setitem__, ..., newer))
            self._calls += stage.calls(rows, later[-stage.added :])
        self._is_primed = False

    def reset(self) -> None:
        """The next window follows no earlier one."""
        self._is_primed = False

    def scores(self, windows: Float32) -> Float32:
        """Probabilities [n, classes] for features [n, frames, coefficients]."""
        if not self._is_primed:
            self._prime(windows[0])
        if len(windows) > _MOST_SINGLE_STEPS:
            logits = self._leap(windows)
            return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        scores = np.empty((len(windows), len(self._logits)), np.float32)
        for index in range(len(windows)):
            self._step(windows[index, self._newest])
            np.subtract(self._logits, np.logaddexp.reduce(self._logits), scores[index])
        return np.exp(scores, scores)

    def _leap(self, windows: Float32) -> Float32:
        """The logits of many windows, leaving the buffers as single steps would."""
        newest = windows[:, self._newest]
        frames = np.concatenate([newest[0], newest[1:, -self._network.hop :].reshape(-1, newest.shape[2])])
        rows = np.hstack([frames, np.ones((len(frames), 1), np.float32)])
        for stage, later in zip(self._network.stages, self._buffers[1:], strict=True):
            rows = np.concatenate([later[stage.added :], stage.run(rows)])
            later[:] = rows[-len(later) :]
        return rows[:, :-1]

    def _step(self, frames: Float32) -> None:
        self._frames[:] = frames
        for call in self._calls:
            call()

    def _prime(self, window: Float32) -> None:
        """Go through all of a window but its last hop. What the buffers held before lies outside its reach."""
        fed, hop = len(self._frames), self._network.hop
        for buffer in self._buffers:
            buffer.fill(1)
        padded = np.pad(window, ((fed, 0), (0, 0)))
        for end in reversed(range(self._network.frames_used - hop, 0, -hop)):
            self._step(padded[end : end + fed])
        self._is_primed = True


class SteppedScorer:
    def __init__(self, model: WindowedModel, network: SteppedNetwork) -> None:
        self._windows = model.window_stream()
        self._stepper = Stepper(network)
        self._added_frames = model.added_frames
        self._checked = model.checked
        self._ready: list[Scores] = []

    def push(self, samples: Float32) -> None:
        windows = self._windows.push(samples)
        if windows.ends:
            values = self._checked(self._stepper.scores(windows.features))
            self._ready.append(Scores(values, windows.ends, features=windows.features[:, self._added_frames]))

    def take_scores(self) -> list[Scores]:
        ready, self._ready = self._ready, []
        return ready

    def reset(self) -> None:
        self._windows.reset()
        self._stepper.reset()
        self._ready = []


def stepped_network(model: WindowedModel, graph: onnx.GraphProto) -> SteppedNetwork | None:
    """None unless `model` can be stepped, and then gives the scores that it gives for whole windows."""
    spec, coefficients = model.spec, model.spec.frontend.n_features
    suits = (
        model.takes_features_and_gives_logits
        and model.call_shape == (1, 1, spec.frames, coefficients)
        and model.window_stream().slides
    )
    layers = temporal_layers(graph, spec.frames, coefficients, spec.hop_frames) if suits else None
    if layers is None:
        return None
    network = SteppedNetwork(layers)
    noise = np.random.default_rng(0).normal(0, 0.1, spec.clip_samples + _TRIAL_WINDOWS * spec.hop_samples)
    windows = model.window_stream().push(noise).features[-_TRIAL_WINDOWS:]
    with np.errstate(all="ignore"):
        stepped = Stepper(network).scores(windows)
    # A relative tolerance, so that the classes which noise does not excite count too.
    agrees = np.isfinite(stepped).all() and np.allclose(stepped, model.scores(windows), _TRIAL_TOLERANCE, atol=1e-20)
    return network if agrees else None
