"""What both sides are asked: clips, input tensors from a file, or random ones."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32, as_samples, to_int16
from service.audio.dataset import Split, Unreadable, list_clips, read_clip, read_clips
from service.audio.files import read_audio
from service.audio.mixing import ending_at
from service.errors import DatasetError
from service.locations import DEMO_RECORDING
from service.measure.validation.tensor_file import LabelColumn, read_tensors, spread
from service.models.windowed import WindowedModel

_AT_ONCE = 64


@dataclass(frozen=True)
class Examples:
    names: list[str]
    words: list[str | None]
    """What was said, where that is known."""
    tensors: NDArray[Any]
    """The host model's input for each."""
    hear: Callable[[int, int, int], Float32] | None = None
    """The audio of an example, given its index, a rate and a length; None where there are only tensors."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def batches(self) -> list[range]:
        return [range(start, min(start + _AT_ONCE, len(self))) for start in range(0, len(self), _AT_ONCE)]


def clip_examples(folder: Path, model: WindowedModel, split: Split = "all", limit: int | None = None) -> Examples:
    unreadable: list[Unreadable] = []
    clips, ends, tensors = [], [], []
    listed, spec = list_clips(folder, split), model.spec
    chosen = [listed[index] for index in spread(len(listed), limit)]
    for clip, audio in read_clips(chosen, model.sample_rate, model.heard_samples, unreadable):
        clips.append(clip)
        ends.append(model.judged_end(audio))
        tensors.append(_tensor(model, ending_at(audio, ends[-1], spec.clip_samples)))
    if not clips:
        raise DatasetError(
            f"none of the {len(unreadable)} clips can be read; the first problem: {unreadable[0].reason}"
        )

    def hear(index: int, rate: int, length: int) -> Float32:
        end = ends[index] * rate // model.sample_rate if spec.phrases else length
        return ending_at(read_clip(clips[index].path, rate, end), end, length)

    names = [clip.path.relative_to(folder).as_posix() for clip in clips]
    notes = tuple(f"not compared: {clip.reason}" for clip in unreadable)
    return Examples(names, [clip.word for clip in clips], np.stack(tensors), hear, notes)


def file_examples(
    path: Path, model: WindowedModel, label_column: LabelColumn | None, limit: int | None = None
) -> Examples:
    table = read_tensors(path, model, label_column, limit)
    names = [f"{path.name} #{index + 1}" for index in table.indices]
    return Examples(names, table.words, table.tensors, notes=table.notes)


def random_examples(count: int, model: WindowedModel, seed: int = 0) -> Examples:
    """Stretches of the demo recording at random levels, in noise: uniform numbers would all fall into one class."""
    recordings: dict[int, Float32] = {}

    def hear(index: int, rate: int, length: int) -> Float32:
        if rate not in recordings:
            recordings[rate] = read_audio(DEMO_RECORDING, rate)
        recording, rng = recordings[rate], np.random.default_rng([seed, index])
        start = int(rng.uniform() * len(recording))
        gain, noise = 10 ** (rng.uniform([-20, -80], [3, -40]) / 20)
        speech = recording.take(np.arange(start, start + length), mode="wrap")
        # The link carries 16 bits, and the host must hear the same.
        return as_samples(to_int16((gain * speech + rng.normal(0, noise, length)).astype(np.float32)))

    tensors = [_tensor(model, hear(index, model.sample_rate, model.spec.clip_samples)) for index in range(count)]
    return Examples([f"random #{index + 1}" for index in range(count)], [None] * count, np.stack(tensors), hear)


def _tensor(model: WindowedModel, audio: Float32) -> NDArray[Any]:
    return model.tensor(model.front_end.clip(audio)[None])[0]
