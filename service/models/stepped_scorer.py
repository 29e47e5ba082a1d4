"""A stream scored a hop at a time. The hops that streams have ready go through front end and network together."""

import threading
import weakref
from collections import defaultdict

import numpy as np
import onnx

from frontend_dsp.arrays import Float32
from frontend_dsp.streaming import HopStream
from service.errors import ModelError
from service.models.keyword_model import Scores
from service.models.stepping import SteppedNetwork, Stepper, step_together
from service.models.temporal_layers import temporal_layers
from service.models.windowed import WindowedModel

# More hops than this are a batch by themselves, and joining such batches would only take memory.
_MOST_SHARED_HOPS = 8
_NO_ENDS = range(0)
_TRIAL_WINDOWS = 4
_TRIAL_TOLERANCE = 1e-3


class _RunningHops:
    """In place of a `HopStream`, for a front end with state: each stream computes its own features."""

    def __init__(self, model: WindowedModel) -> None:
        self._windows, self._added_frames = model.window_stream(), model.added_frames
        self.reset = self._windows.reset

    def push(self, samples: Float32) -> tuple[Float32, range]:
        windows = self._windows.push(samples)
        return windows.features[:, self._added_frames].reshape(-1, windows.features.shape[2]), windows.ends

    def features(self, cuts: Float32) -> Float32:
        return cuts


class HopBatch(threading.local):
    """The streams whose hops wait for one network. Each thread has its own, and so never does another's work."""

    def __init__(self) -> None:
        self.waiting: list[weakref.ref[SteppedScorer]] = []


class SteppedScorer:
    def __init__(self, model: WindowedModel, network: SteppedNetwork, batch: HopBatch) -> None:
        spec = model.spec
        self._hops = (
            _RunningHops(model)
            if spec.frontend.carries_state
            else HopStream(
                model.front_end, clip_samples=spec.clip_samples, hop_frames=spec.hop_frames, frames=spec.frames
            )
        )
        self._stepper = Stepper(network)
        self._batch = batch
        self._checked = model.checked
        self._cut: Float32
        self._ends = _NO_ENDS
        """Of the hops in `_cut`, while they wait."""
        self._ready: list[Scores] = []

    def push(self, samples: Float32) -> None:
        if self._ends:
            self._score_all_waiting()
        self._cut, self._ends = self._hops.push(samples)
        if len(self._ends) > _MOST_SHARED_HOPS:
            self._score([self])
        elif self._ends:
            self._batch.waiting.append(weakref.ref(self))

    def take_scores(self) -> list[Scores]:
        if self._ends:
            self._score_all_waiting()
        ready, self._ready = self._ready, []
        for scores in ready:
            self._checked(scores.values)
        return ready

    def reset(self) -> None:
        self._hops.reset()
        self._stepper.reset()
        self._ends, self._ready = _NO_ENDS, []

    def _score_all_waiting(self) -> None:
        waiting, self._batch.waiting = self._batch.waiting, []
        if len(waiting) == 1 and len(self._ends) == 1 and waiting[0]() is self:
            self._step_alone()
            return
        by_hops = defaultdict(list)
        for scorer in dict.fromkeys([self, *(reference() for reference in waiting)]):
            if scorer and scorer._ends:
                by_hops[len(scorer._ends)].append(scorer)
        for scorers in by_hops.values():
            self._score(scorers)

    def _step_alone(self) -> None:
        """What `_score` does, for the usual case of live audio, with the fewest calls."""
        frames = self._hops.features(self._cut[None])
        self._ready.append(Scores(self._stepper.step(frames), self._ends, False, frames))
        self._ends = _NO_ENDS

    def _score(self, scorers: list["SteppedScorer"]) -> None:
        """No sum runs across streams, so a stream's NaN stays in its own scores."""
        frames = self._hops.features(np.array([scorer._cut for scorer in scorers]))
        values = step_together([scorer._stepper for scorer in scorers], frames)
        features = frames.reshape(*values.shape[:2], -1, frames.shape[2])
        for index, scorer in enumerate(scorers):
            scorer._ready.append(Scores(values[index], scorer._ends, False, features[index]))
            scorer._ends = _NO_ENDS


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
    noise = np.random.default_rng(0).normal(0, 0.1, spec.clip_samples + _TRIAL_WINDOWS * spec.hop_samples)
    with np.errstate(all="ignore"):
        network = SteppedNetwork(layers, model.front_end.clip(np.zeros(spec.clip_samples))[: spec.frames])
        scorer = SteppedScorer(model, network, HopBatch())
        for part in np.split(noise.astype(np.float32), [spec.clip_samples]):
            scorer.push(part)
        try:
            stepped = np.concatenate([scores.values for scores in scorer.take_scores()])
        except ModelError:
            return None
    tried = np.r_[0, -_TRIAL_WINDOWS:0]
    whole = model.scores(model.window_stream().push(noise).features[tried])
    # A relative tolerance, so that the classes which noise does not excite count too.
    return network if np.allclose(stepped[tried], whole, _TRIAL_TOLERANCE, atol=1e-20) else None
