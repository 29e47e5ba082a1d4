"""Step 2: one network that predicts the teacher and still hears the ten commands. It needs torch, and resumes.

usage: python script/backbone/train.py DATA WORK [STEPS]

It starts from the shipped model, whose scores for the same noisy scenes are the commands' targets.
"""

import copy
import dataclasses
import sys
from pathlib import Path

import numpy as np
import torch
from scenes import COMPONENTS, SPAN_FRAMES, Scenes
from torch import nn

from frontend_dsp.arrays import Float32
from service.learn.training.architectures import output_steps, time_stride
from service.learn.training.corpus import FIRST_KEYWORD_CLASS
from service.learn.training.muon import Muon
from service.learn.training.network import DsCnn
from service.learn.training.starting_point import read_starting_point
from service.locations import SHIPPED_MODEL
from service.models.model import Model, load_model
from service.models.saving import save_model

_STEPS = 42_000
_BATCH = 32
_PEAK_RATE = 3e-3
_WARM_UP_STEPS = 300
_WEIGHT_DECAY = 0.03
_SAVE_EVERY = 1000
_SPANS = tuple(SPAN_FRAMES * span for span in range(-2, 3))
_TEMPERATURE = 2
_COMMANDS_WEIGHT = 0.6
# Most of that loss goes on telling silence from unknown. Once the teacher is learnt, the keywords get one of their own.
_KEYWORDS_WEIGHT, _KEYWORDS_FROM_STEP = 4.0, 30_000
# A phrase's logit competes with the commands', so theirs should add up to the same whatever is heard.
_LEVELLING_WEIGHT = 0.004
# Its scores are softer than the shipped model's. Here the two give as many false alarms.
_THRESHOLD = 0.85


def shipped_network(model: Model, features: Float32) -> DsCnn:
    start = read_starting_point(model)
    network = DsCnn(start.shapes, features[:, : model.spec.frames], len(start.classes), batch_norm=False)
    network.load_folded(start.weights)
    for index, (weights, bias) in enumerate(start.classes.values()):
        network.load_class(index, weights, bias)
    return network.eval()


@torch.no_grad()
def with_batch_norms(shipped: DsCnn, features: Float32) -> DsCnn:
    """The same function, with weights of the size that the optimiser expects."""
    shapes = [layer.shape for layer in shipped.layers]
    network = DsCnn(shapes, features[:, : shipped.frames], shipped.classifier.out_features)
    network.classifier.load_state_dict(shipped.classifier.state_dict())
    image = ((torch.from_numpy(features) - shipped.mean) / shipped.spread).transpose(1, 2).unsqueeze(1)
    gain = torch.ones(1)
    for old, new in zip(shipped.layers, network.layers, strict=True):
        weight = old.weight * gain
        size = 3**0.5 * weight.norm(dim=1, keepdim=True) + 1e-12
        new.weight.copy_(weight / size)
        gain = torch.ones(1) if new.norm else size.T
        bare = copy.deepcopy(old)
        bare.shape = dataclasses.replace(old.shape, relu=False)
        if new.norm:
            new.norm.weight.copy_(bare(image).std(dim=(0, 2, 3)))
            new.norm.bias.copy_(bare(image).mean(dim=(0, 2, 3)))
        image = old(image)
    return network


def rows_of(network: DsCnn, features: torch.Tensor) -> torch.Tensor:
    """What `network.body` gives in training, as [n, rows, channels], in a form that compiles to twice its speed."""
    first = network.layers[0].shape
    rows = ((features - network.mean) / network.spread).unfold(1, first.kernel[0], first.stride[0])
    rows = rows.transpose(2, 3).flatten(2)
    for layer in network.layers:
        if layer.shape.groups > 1:
            taps = layer.weight.T.contiguous()
            count = rows.shape[1] - len(taps) + 1
            rows = sum(rows[:, at : at + count] * tap for at, tap in enumerate(taps))
        else:
            rows = (rows.bfloat16() @ layer.weight.T.bfloat16()).float()
        if layer.norm:
            mean = rows.mean(dim=(0, 1))
            spread = (rows.square().mean(dim=(0, 1)) - mean.square() + layer.norm.eps).sqrt()
            rows = (rows - mean) * (layer.norm.weight / spread) + layer.norm.bias
        elif layer.bias is not None:
            rows = rows + layer.bias
        rows = rows.relu() if layer.shape.relu else rows
    return rows


class Student(nn.Module):
    def __init__(self, shipped: DsCnn, features: Float32) -> None:
        super().__init__()
        self.shipped = shipped.requires_grad_(False)
        self.network = with_batch_norms(shipped, features)
        self.spans = nn.Linear(shipped.classifier.in_features, len(_SPANS) * COMPONENTS)
        nn.init.zeros_(self.spans.weight)
        shapes = [layer.shape for layer in shipped.layers]
        self._pooled, self._stride = output_steps(shapes, shipped.frames), time_stride(shapes)
        self._centre = (shipped.frames - (self._pooled - 1) * self._stride) // 2

    def forward(self, features: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """The losses of the teacher's spans, of the commands, of their level, and of the keywords alone."""
        rows = rows_of(self.network, features)
        starts = [self._centre + span for span in _SPANS]
        wanted, counts = (
            torch.stack([whole[:, start :: self._stride][:, : rows.shape[1]] for start in starts], dim=2)
            for whole in (targets, weights)
        )
        predicted = (rows.bfloat16() @ self.spans.weight.T.bfloat16()).float() + self.spans.bias
        spans = ((predicted.view(wanted.shape) - wanted).square().mean(dim=3) * counts).sum() / counts.sum()

        ours, theirs = self._logits(self.network, rows), self._logits(self.shipped, rows_of(self.shipped, features))
        level, keywords = ours.logsumexp(dim=2).square().mean(), _divergence(_merged(ours), _merged(theirs))
        return torch.stack([spans, _divergence(ours, theirs), level, keywords])

    def _logits(self, network: DsCnn, rows: torch.Tensor) -> torch.Tensor:
        logits, count = network.classifier(rows), rows.shape[1] - self._pooled + 1
        return sum(logits[:, at : at + count] for at in range(self._pooled)) / self._pooled


def _divergence(ours: torch.Tensor, theirs: torch.Tensor) -> torch.Tensor:
    soft, truth = ((logits / _TEMPERATURE).log_softmax(dim=2) for logits in (ours, theirs))
    return (truth.exp() * (truth - soft)).sum(dim=2).mean() * _TEMPERATURE**2


def _merged(logits: torch.Tensor) -> torch.Tensor:
    """With one class for silence and unknown."""
    others, keywords = logits.tensor_split([FIRST_KEYWORD_CLASS], dim=2)
    return torch.cat([others.logsumexp(dim=2, keepdim=True), keywords], dim=2)


@torch.no_grad()
def export(student: Student, scenes: Scenes, shipped: Model, work: Path, steps: int) -> None:
    network = copy.deepcopy(student.network).train()
    for layer in network.layers:
        if layer.norm:
            layer.norm.momentum = None
    for _ in range(16):
        network.slide(torch.from_numpy(scenes.batch(_BATCH)[0]), shipped.spec.hop_frames)
    training = {"architecture": shipped.spec.training["architecture"], "steps": steps}
    spec = shipped.spec.with_changes(training=training, detector=shipped.spec.detector.with_threshold(_THRESHOLD))
    save_model(work / "backbone.onnx", network.to_onnx(), spec)
    np.save(work / "spans.npy", student.spans.weight.numpy())


def main(data: Path, work: Path, steps: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    checkpoint = work / "checkpoint.pt"
    saved = torch.load(checkpoint) if checkpoint.exists() else {"step": 0}
    shipped = load_model(SHIPPED_MODEL)
    scenes = Scenes(data, work, shipped.front_end, saved["step"])
    sample = scenes.batch(256)[0]
    student = Student(shipped_network(shipped, sample), sample)
    mixing = {layer.weight for layer in student.network.layers if layer.shape.groups == 1}
    others = [one for one in student.parameters() if one.requires_grad and one not in mixing]
    parts = {
        "student": student,
        "muon": Muon([one for one in student.parameters() if one in mixing], _WEIGHT_DECAY),
        "adam": torch.optim.AdamW(others, weight_decay=0.01, fused=True),
    }
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])
    losses_of, total = torch.compile(student), torch.zeros(4)
    for step in range(saved["step"] + 1, steps + 1):
        losses = losses_of(*map(torch.from_numpy, scenes.batch(_BATCH)))
        student.zero_grad()
        keywords_weight = _KEYWORDS_WEIGHT * (step > _KEYWORDS_FROM_STEP)
        (losses @ torch.tensor([1, _COMMANDS_WEIGHT, _LEVELLING_WEIGHT, keywords_weight])).backward()
        for optimiser in (parts["muon"], parts["adam"]):
            optimiser.param_groups[0]["lr"] = _PEAK_RATE * min(step / _WARM_UP_STEPS, 1 - step / (steps + 1))
            optimiser.step()
        total += losses.detach()
        if step % _SAVE_EVERY == 0 or step == steps:
            print(step, (total / ((step - 1) % _SAVE_EVERY + 1)).tolist(), flush=True)
            total.zero_()
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, work / "draft.pt")
            (work / "draft.pt").replace(checkpoint)
            export(student, scenes, shipped, work, step)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else _STEPS)
