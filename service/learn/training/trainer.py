"""The training loop, one epoch at a time, with a checkpoint after each."""

import io
import math
import pickle
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from frontend_dsp import FrontEnd, FrontEndConfig, WindowStream
from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.learn.training.architectures import Convolution, convolutions, shares_work
from service.learn.training.backgrounds import Talkers
from service.learn.training.corpus import UNKNOWN_CLASS, Corpus
from service.learn.training.distilling import TEACHER_SHARE, distillation_loss
from service.learn.training.examples import ExampleMaker, Windows
from service.learn.training.losses import window_loss
from service.learn.training.mining import find_hard_talk
from service.learn.training.muon import Muon
from service.learn.training.network import DsCnn
from service.learn.training.starting_point import StartingPoint, read_starting_point
from service.models.labels import UNKNOWN
from service.models.model import Model
from service.models.spec import ModelSpec, checked
from service.output_files import write_file
from service.progress import track

CHECKPOINT_VERSION = 2
_BATCH = 128
# Making an example costs as much as learning from it, so each is used this often, at another tempo.
_USES = 2
_BATCHES_MIXED = 16
_PEAK_LEARNING_RATE = 7e-3
_FINE_TUNING_RATE = 1e-3
_WEIGHT_DECAY = 0.04
_WARM_UP_SHARE = 0.05
_LEAST_STEPS = 10
_WINDOWS_AN_EXAMPLE = 9
_MINED_CUTS_A_STEP = 8
_MOST_HARD_TALK = 5000


@dataclass(frozen=True)
class Recipe:
    config: FrontEndConfig
    clip_samples: int
    epochs: int
    seed: int
    architecture: str = "temporal"


class Trainer:
    def __init__(
        self, corpus: Corpus, recipe: Recipe, start: Model | None = None, teacher: Model | None = None
    ) -> None:
        """With `start`, training goes on from that model's layers and weights. A `teacher`'s scores are imitated."""
        torch.manual_seed(recipe.seed)
        self._corpus = corpus
        self._recipe = recipe
        self._front_end = FrontEnd(recipe.config)
        self._start = start
        self._teacher = teacher
        self._spec = checked(
            ModelSpec,
            frontend=recipe.config,
            clip_samples=recipe.clip_samples,
            frames=self._front_end.frame_count(recipe.clip_samples),
            labels=corpus.labels,
            speech_peak_db=corpus.keyword_peak_db(),
        )
        learnt = read_starting_point(start) if start else None
        shapes = (
            learnt.shapes if learnt else convolutions(recipe.architecture, self._spec.frames, recipe.config.n_features)
        )
        self._examples = ExampleMaker(corpus, self._front_end, self._windows(shapes), recipe.seed)
        self._network = self._make_network(shapes, learnt)
        self._optimizers = _make_optimizers(self._network)
        self._n_clips = sum(map(len, corpus.utterances))
        self._steps_per_epoch = max(_LEAST_STEPS, self._n_clips // _BATCH)
        self.epochs_done = 0

    def run_epoch(self) -> float:
        """Train on about as many examples as there are clips; returns the mean loss."""
        if len(self._corpus.talk) and self.epochs_done:
            found = find_hard_talk(self._examples, _MINED_CUTS_A_STEP * self._steps_per_epoch, self._scores_of)
            self._examples.hard_talk = [*self._examples.hard_talk, *found][-_MOST_HARD_TALK:]
        self._network.train()
        losses = []
        steps = track(range(self._steps_per_epoch), f"Epoch {self.epochs_done + 1} of {self._recipe.epochs}")
        for step, (features, answers, taught) in zip(steps, self._batches(), strict=False):
            self._set_learning_rate((self.epochs_done + (step + 0.5) / self._steps_per_epoch) / self._recipe.epochs)
            logits = self._network.slide(features, self._spec.hop_frames)
            loss = window_loss(logits, answers)
            if self._teacher:
                loss = torch.lerp(loss, distillation_loss(logits[:, 0], taught), TEACHER_SHARE)
            self._network.zero_grad()
            torch.autograd.backward(loss)
            for optimizer in self._optimizers:
                optimizer.step()
            losses.append(loss.item())
        self.epochs_done += 1
        return float(np.mean(losses))

    def model(self, name: str) -> Model:
        """The network as it stands, exported and loaded as any other model is."""
        recipe = self._recipe
        spec = self._spec.with_changes(
            training={
                **({"fine_tuned_from": self._start.name} if self._start else {"architecture": recipe.architecture}),
                **({"teacher": self._teacher.name} if self._teacher else {}),
                "clips": self._n_clips,
                "extra_clips": sum(map(len, self._corpus.extras)),
                "talk_seconds": round(len(self._corpus.talk) / recipe.config.sample_rate),
                "music_seconds": round(sum(map(len, self._corpus.music)) / recipe.config.sample_rate),
                "epochs": self.epochs_done,
                "seed": recipe.seed,
            },
        )
        return Model(name, self._network.to_onnx(self._balancing_offsets()), spec)

    def save_checkpoint(self, path: Path) -> None:
        state = {
            "run": self._identity(),
            "epochs_done": self.epochs_done,
            "network": self._network.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "hard_talk": [tuple(talkers) for talkers in self._examples.hard_talk],
            "numpy_random": self._examples.rng.bit_generator.state,
            "torch_random": torch.get_rng_state(),
        }
        buffer = io.BytesIO()
        torch.save(state, buffer)
        write_file(path, buffer.getvalue())

    def resume(self, path: Path) -> None:
        try:
            state = torch.load(path, weights_only=True)
            version, same_run = state["run"]["version"], state["run"] == self._identity()
        except (OSError, RuntimeError, EOFError, KeyError, TypeError, IndexError, pickle.UnpicklingError):
            raise ModelError(f"the checkpoint {path} cannot be read; delete it to start afresh") from None
        if version != CHECKPOINT_VERSION:
            raise ModelError(f"the checkpoint {path} is of another release of kwscope; finish with that, or delete it")
        if not same_run:
            raise ModelError(
                f"the checkpoint {path} is of a run with other data or settings; repeat that command, or delete it"
            )
        self.epochs_done = state["epochs_done"]
        self._network.load_state_dict(state["network"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self._examples.hard_talk = [Talkers(*talkers) for talkers in state["hard_talk"]]
        self._examples.rng.bit_generator.state = state["numpy_random"]
        torch.set_rng_state(state["torch_random"])

    def _balancing_offsets(self) -> Float32:
        """Unknown is drawn far more often than any keyword; this takes back the favour that it gains."""
        offsets = np.zeros(len(self._corpus.labels), np.float32)
        offsets[UNKNOWN_CLASS] = -math.log(self._examples.unknown_per_keyword())
        return offsets

    def _windows(self, shapes: list[Convolution]) -> Windows:
        """Several to an example where they share their frames and their activations, and so cost little more."""
        spec = self._spec
        stream = WindowStream(self._front_end, clip_samples=spec.clip_samples, hop_frames=spec.hop_frames)
        slides = stream.slides and shares_work(shapes, spec.hop_frames)
        return Windows(spec.clip_samples, spec.hop_samples, _WINDOWS_AN_EXAMPLE if slides else 1)

    def _make_network(self, shapes: list[Convolution], start: StartingPoint | None) -> DsCnn:
        labels, sample = self._corpus.labels, self._examples.batch(512)[0][:, : self._spec.frames]
        if start is None:
            return DsCnn(shapes, sample, len(labels))
        network = DsCnn(shapes, sample, len(labels), batch_norm=False)
        network.load_folded(start.weights)
        for index, label in enumerate(labels):
            # A new word starts as the class that has heard it so far.
            network.load_class(index, *start.classes.get(label, start.classes[UNKNOWN]))
        return network

    def _batches(self) -> Iterator[tuple[torch.Tensor, ...]]:
        """Features, answers, and the teacher's logits for the first window."""
        while True:
            made = [self._examples.batch(_BATCH) for _ in range(min(_BATCHES_MIXED, self._steps_per_epoch // _USES))]
            features, answers = (np.concatenate(part) for part in zip(*made, strict=True))
            taught = np.concatenate([self._teacher_logits(some) for some, _ in made])
            for _ in range(_USES):
                for rows in self._examples.rng.permutation(len(answers)).reshape(-1, _BATCH):
                    parts = self._examples.augmenter.retimed(features[rows]), answers[rows], taught[rows]
                    yield tuple(map(torch.from_numpy, parts))

    def _teacher_logits(self, features: Float32) -> Float32:
        """As the teacher gave them in its own training, before its export rebalanced them."""
        if self._teacher is None:
            return np.zeros((len(features), 0), np.float32)
        return self._teacher.outputs(self._teacher.tensor(features)) - self._balancing_offsets()

    def _identity(self) -> dict[str, Any]:
        sizes = [len(self._corpus.talk), *map(len, self._corpus.utterances + self._corpus.extras)]
        sizes += map(len, self._corpus.noises + self._corpus.music)
        sizes += [zlib.crc32(model.data) for model in (self._start, self._teacher) if model]
        recipe = {**asdict(self._recipe), "config": self._recipe.config.to_dict()}
        return {"version": CHECKPOINT_VERSION, "labels": self._corpus.labels, "sizes": sizes, **recipe}

    def _set_learning_rate(self, progress: float) -> None:
        peak = _FINE_TUNING_RATE if self._start else _PEAK_LEARNING_RATE
        rate = peak * min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate

    def _scores_of(self, audio: Float32) -> Float32:
        self._network.eval()
        with torch.no_grad():
            logits = self._network.slide(torch.from_numpy(self._front_end.compute(audio)), self._spec.hop_frames)
        return torch.softmax(logits, dim=-1).numpy()


def _make_optimizers(network: DsCnn) -> list[torch.optim.Optimizer]:
    """Muon for the layers that mix channels, where it learns much faster; AdamW for the rest."""
    mixing = {layer.weight for layer in network.layers if layer.shape.groups == 1}
    parameters = list(network.parameters())
    return [
        Muon([one for one in parameters if one in mixing], _WEIGHT_DECAY),
        torch.optim.AdamW([one for one in parameters if one not in mixing], weight_decay=_WEIGHT_DECAY, fused=True),
    ]
