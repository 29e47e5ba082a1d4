"""A board that trains its own last layer, one clip and one step of SGD at a time."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float32, as_samples, to_int16
from mcu_bridge import BoardError, Connection, Output
from mcu_bridge.learning import BoardLayer
from mcu_bridge.virtual.learning import Learner
from service.learn.adaptation.audio_split import AudioSplit
from service.learn.adaptation.example_kinds import NO_CLASS, ExampleKinds
from service.models.labels import is_keyword
from service.models.last_layer import Layer, SplitModel

# Of a step that would wholly correct one example's logit.
_RATE = 0.5
_EMBEDDING_TOLERANCE = 0.35


@dataclass(frozen=True)
class Trained:
    layer: Layer
    losses: list[float]
    difference: float
    """The most by which a weight differs from the host's after the same steps."""


class BoardTrainer:
    def __init__(self, connection: Connection, split: SplitModel) -> None:
        self._split = split
        self._board = BoardLayer(connection)
        hello, model = connection.wait_for_hello(), split.model
        fix = f"give the model that it runs ({hello.model_name or 'it has no name'}), or flash {model.name}"
        if self._board.shape != split.layer.stacked.shape or hello.labels != model.spec.labels:
            raise BoardError(f"the board's last layer has other labels or another size than the model's; {fix}")
        if (hello.sample_rate, hello.clip_samples) != (model.sample_rate, model.spec.clip_samples):
            raise BoardError(f"the board takes another sample rate or clip length than the model; {fix}")
        if Output.EMBEDDING in hello.outputs:
            probe = _as_sent(np.random.default_rng(0).normal(0, 0.03, hello.clip_samples).astype(np.float32))
            ours = split.embed(probe[None])
            theirs = connection.run_clip(probe, Output.EMBEDDING).tensors[Output.EMBEDDING]
            error = np.linalg.norm(theirs - ours) if theirs.shape == ours.shape else np.inf
            if not error <= _EMBEDDING_TOLERANCE * np.linalg.norm(ours):
                raise BoardError(
                    f"the board's last layer reads other numbers than the model's; {fix}, and check parity"
                )

    def read(self) -> Layer:
        stacked = self._board.read()
        if not np.isfinite(stacked).all():
            raise BoardError("the board's weights are no longer numbers; put the model's back with --restore")
        return Layer(np.ascontiguousarray(stacked[:-1].T), stacked[-1])

    def restore(self) -> None:
        self._board.write(self._split.layer.stacked)

    def train(
        self, audio_split: AudioSplit, snr_db: float, steps: int, seed: int, on_step: Callable[[list[float]], None]
    ) -> Trained:
        """Starts from the model's own layer. The rate falls in a line to zero."""
        self.restore()
        split, host, losses = self._split, Learner(self._split.layer.stacked), []
        energy = 1 + np.mean(np.sum(split.embed(np.stack(audio_split.training.clips[:64])) ** 2, axis=1))
        for step, (window, label) in enumerate(itertools.islice(self._examples(audio_split, snr_db, seed), steps)):
            rate = float(_RATE / energy * (1 - step / steps))
            losses.append(self._board.learn(split.model.fitted(window[None])[0], label, rate))
            host.score(split.embed(window[None])[0])
            host.step(label, rate)
            on_step(losses)
        layer = self.read()
        return Trained(layer, losses, float(np.abs(layer.stacked - host.weights).max()))

    def _examples(self, audio_split: AudioSplit, snr_db: float, seed: int) -> Iterator[tuple[Float32, int]]:
        """Words take turns with audio that holds none, which guards against false alarms."""
        split, audio = self._split, audio_split.training
        kinds, classes = ExampleKinds(split.model, audio_split.labels, audio, snr_db, seed), sorted(set(audio.classes))
        others = np.array([not is_keyword(label) for label in audio_split.labels])
        words = kinds.in_noise(kinds.words(classes)) if audio.noises else kinds.words(classes)
        wordless, noise = kinds.wordless_speech(), kinds.noise()
        turns = [words, wordless, words, kinds.words(classes), words, wordless, words, noise, kinds.talk()]
        for kind in itertools.cycle(turns):
            for window, label in itertools.islice(kinds.through_microphone(kind), 1):
                if label != NO_CLASS:
                    yield _as_sent(window), label
                elif others.any():
                    logits = split.layer.logits(split.embed(window[None]))[0]
                    yield _as_sent(window), int(np.where(others, logits, -np.inf).argmax())


def _as_sent(window: Float32) -> Float32:
    return as_samples(to_int16(window))
