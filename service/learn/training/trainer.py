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

from frontend_dsp import FrontEnd, FrontEndConfig
from frontend_dsp.arrays import Float32
from frontend_dsp.framing import strided_rows
from service.errors import ModelError
from service.learn.training.architectures import convolutions
from service.learn.training.augmentation import to_float
from service.learn.training.corpus import FIRST_KEYWORD_CLASS, UNKNOWN_CLASS, Corpus
from service.learn.training.distilling import TEACHER_SHARE, distillation_loss
from service.learn.training.examples import ExampleMaker
from service.learn.training.network import DsCnn
from service.learn.training.starting_point import read_starting_point
from service.models.labels import UNKNOWN
from service.models.model import Model
from service.models.spec import ModelSpec, checked
from service.output_files import write_file
from service.progress import track

CHECKPOINT_VERSION = 1
_BATCH = 128
# Making an example costs as much as learning from it, so each is used this often, with other masks.
_USES = 2
_BATCHES_MIXED = 16
_PEAK_LEARNING_RATE = 1.5e-2
_FINE_TUNING_RATE = 1e-3
_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.05
_LABEL_SMOOTHING = 0.02
_BALANCING = 0.6
_LEAST_STEPS = 10
_EPOCHS_BETWEEN_MINING = 8
_HARD_TALK_SHARE = 0.05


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
        self._examples = ExampleMaker(corpus, self._front_end, recipe.clip_samples, recipe.seed)
        self._start = start
        self._teacher = teacher
        self._network = self._make_network(self._examples.batch(512)[0])
        self._optimizers = _make_optimizers(self._network)
        self._speech_peak_db = corpus.keyword_peak_db()
        self._n_clips = sum(map(len, corpus.utterances))
        self._steps_per_epoch = max(_LEAST_STEPS, self._n_clips // _BATCH)
        self.epochs_done = 0

    def run_epoch(self) -> float:
        """Train on about as many examples as there are clips; returns the mean loss."""
        if len(self._corpus.talk) and self.epochs_done % _EPOCHS_BETWEEN_MINING == _EPOCHS_BETWEEN_MINING - 1:
            self._find_hard_talk()
        self._network.train()
        losses = []
        steps = track(range(self._steps_per_epoch), f"Epoch {self.epochs_done + 1} of {self._recipe.epochs}")
        for step, (features, classes, taught) in zip(steps, self._batches(), strict=False):
            self._set_learning_rate((self.epochs_done + (step + 0.5) / self._steps_per_epoch) / self._recipe.epochs)
            logits = self._network(features)
            loss = torch.nn.functional.cross_entropy(logits, classes, label_smoothing=_LABEL_SMOOTHING)
            if self._teacher:
                loss = torch.lerp(loss, distillation_loss(logits, taught), TEACHER_SHARE)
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
        spec = checked(
            ModelSpec,
            frontend=recipe.config,
            clip_samples=recipe.clip_samples,
            frames=self._network.frames,
            labels=self._corpus.labels,
            speech_peak_db=self._speech_peak_db,
            training={
                **({"fine_tuned_from": self._start.name} if self._start else {"architecture": recipe.architecture}),
                **({"teacher": self._teacher.name} if self._teacher else {}),
                "clips": self._n_clips,
                "extra_clips": sum(map(len, self._corpus.extras)),
                "talk_seconds": round(len(self._corpus.talk) / recipe.config.sample_rate),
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
            "hard_talk_starts": self._examples.hard_talk_starts.tolist(),
            "numpy_random": self._examples.rng.bit_generator.state,
            "torch_random": torch.get_rng_state(),
        }
        buffer = io.BytesIO()
        torch.save(state, buffer)
        write_file(path, buffer.getvalue())

    def resume(self, path: Path) -> None:
        try:
            state = torch.load(path, weights_only=True)
            same_run = state["run"] == self._identity()
        except (OSError, RuntimeError, EOFError, KeyError, TypeError, IndexError, pickle.UnpicklingError):
            raise ModelError(f"the checkpoint {path} cannot be read; delete it to start afresh") from None
        if not same_run:
            raise ModelError(
                f"the checkpoint {path} is of a run with other data or settings; repeat that command, or delete it"
            )
        self.epochs_done = state["epochs_done"]
        self._network.load_state_dict(state["network"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self._examples.hard_talk_starts = np.array(state["hard_talk_starts"], np.int64)
        self._examples.rng.bit_generator.state = state["numpy_random"]
        torch.set_rng_state(state["torch_random"])

    def _balancing_offsets(self) -> Float32:
        """Unknown is drawn far more often than any keyword; this takes back part of the favour that it gains."""
        offsets = np.zeros(len(self._corpus.labels), np.float32)
        offsets[UNKNOWN_CLASS] = -_BALANCING * math.log(self._examples.unknown_per_keyword())
        return offsets

    def _make_network(self, sample: Float32) -> DsCnn:
        labels = self._corpus.labels
        if self._start is None:
            return DsCnn(convolutions(self._recipe.architecture, *sample.shape[1:]), sample, len(labels))
        start = read_starting_point(self._start)
        network = DsCnn(start.shapes, sample, len(labels), batch_norm=False)
        network.load_folded(start.weights)
        for index, label in enumerate(labels):
            # A new word starts as the class that has heard it so far.
            network.load_class(index, *start.classes.get(label, start.classes[UNKNOWN]))
        return network

    def _batches(self) -> Iterator[tuple[torch.Tensor, ...]]:
        """Features, classes and the teacher's logits."""
        while True:
            made = [self._examples.batch(_BATCH) for _ in range(min(_BATCHES_MIXED, self._steps_per_epoch // _USES))]
            features, classes = (np.concatenate(part) for part in zip(*made, strict=True))
            taught = np.concatenate([self._teacher_logits(some) for some, _ in made])
            for _ in range(_USES):
                for rows in self._examples.rng.permutation(len(classes)).reshape(-1, _BATCH):
                    parts = self._examples.masked(features[rows]), classes[rows], taught[rows]
                    yield tuple(map(torch.from_numpy, parts))

    def _teacher_logits(self, features: Float32) -> Float32:
        """As the teacher gave them in its own training, before its export rebalanced them."""
        if self._teacher is None:
            return np.zeros((len(features), 0), np.float32)
        return self._teacher.outputs(self._teacher.tensor(features)) - self._balancing_offsets()

    def _identity(self) -> dict[str, Any]:
        sizes = [len(self._corpus.talk), *map(len, self._corpus.utterances + self._corpus.extras)]
        sizes += [zlib.crc32(model.data) for model in (self._start, self._teacher) if model]
        recipe = {**asdict(self._recipe), "config": self._recipe.config.to_dict()}
        return {"version": CHECKPOINT_VERSION, "labels": self._corpus.labels, "sizes": sizes, **recipe}

    def _set_learning_rate(self, progress: float) -> None:
        peak = _FINE_TUNING_RATE if self._start else _PEAK_LEARNING_RATE
        rate = peak * min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = rate

    def _find_hard_talk(self) -> None:
        """Random cuts of talk are soon easy; the few that sound like keywords are what causes false alarms."""
        model, length = self.model("mining"), self._recipe.clip_samples
        hop = length // 4
        first = int(self._examples.rng.integers(hop))
        starts = np.arange(first, len(self._corpus.talk) - length + 1, hop)
        keyword_scores = []
        for some in np.array_split(starts, -(-len(starts) // _BATCH)):
            stretch = to_float(self._corpus.talk[some[0] : some[-1] + length])
            scores = model.score_clips(strided_rows(stretch, len(some), length, hop))
            keyword_scores.append(scores[:, FIRST_KEYWORD_CLASS:].max(axis=1))
        hardest = np.argsort(-np.concatenate(keyword_scores))[: math.ceil(len(starts) * _HARD_TALK_SHARE)]
        self._examples.hard_talk_starts = starts[hardest]


def _make_optimizers(network: DsCnn) -> list[torch.optim.Optimizer]:
    """Muon for the layers that mix channels, where it learns much faster; AdamW for the rest."""
    mixing = {layer.weight for layer in network.layers if layer.shape.groups == 1}
    parameters = list(network.parameters())
    return [
        torch.optim.Muon(
            [one for one in parameters if one in mixing], weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW([one for one in parameters if one not in mixing], weight_decay=_WEIGHT_DECAY, fused=True),
    ]
