"""Step 1: what wav2vec 2.0 makes of the clean recordings. It needs torch and transformers, and resumes.

usage: python script/backbone/teacher.py DATA WORK
"""

import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import corpus
import numpy as np
import torch
from corpus import FRAME, RATE
from transformers import Wav2Vec2Model

from frontend_dsp.arrays import Float32, fit_length, to_int16
from service.audio.files import read_audio

TEACHER = "facebook/wav2vec2-base-960h"
LAYER = 8
COMPONENTS = 64
# Some of the talk stays unheard, as the talk around a user is.
_SHARDS, _SHARDS_HEARD = 20, 14
# The kernels are compiled anew for each shape, so every call has one of two.
_PIECE_SECONDS = {"talk": 4, "words": 1}
_BATCH_SECONDS = 8


class Teacher:
    def __init__(self) -> None:
        model = Wav2Vec2Model.from_pretrained(TEACHER).eval()
        model.encoder.layers = model.encoder.layers[:LAYER]
        self._model = model.to(torch.bfloat16)

    def states(self, pieces: Float32) -> Iterator[Float32]:
        """A row for each frame of each piece."""
        size = _BATCH_SECONDS * RATE // pieces.shape[1]
        for first in range(0, len(pieces), size):
            batch = torch.from_numpy(pieces[first : first + size])
            batch = (batch - batch.mean(1, keepdim=True)) / (batch.std(1, keepdim=True) + 1e-5)
            with torch.inference_mode():
                states = self._model(torch.nn.functional.pad(batch, (0, FRAME // 4)).bfloat16()).last_hidden_state
            yield from states.float().numpy()


def pieces_of(kind: str, paths: Sequence[Path]) -> Float32:
    length = _PIECE_SECONDS[kind] * RATE
    if kind == "words":
        return np.stack([fit_length(read_audio(path, RATE), length) for path in paths])
    talk = np.concatenate([read_audio(path, RATE) for path in paths])
    return talk[: len(talk) // length * length].reshape(-1, length)


def principal_axes(states: Float32) -> tuple[Float32, Float32]:
    _, axes = np.linalg.eigh(np.cov(states, rowvar=False))
    return states.mean(axis=0), axes[:, : -COMPONENTS - 1 : -1].astype(np.float32)


def main(data: Path, work: Path) -> None:
    torch.set_num_threads(1)
    work.mkdir(parents=True, exist_ok=True)
    recordings = {"talk": corpus.talk(data), "words": corpus.words_for_the_teacher(data)}
    for paths in recordings.values():
        random.Random(0).shuffle(paths)
    teacher = Teacher()
    if not (work / "axes.npz").exists():
        sample = pieces_of("talk", recordings["talk"][:60])
        mean, axes = principal_axes(np.concatenate(list(teacher.states(sample))))
        np.savez(work / "axes.npz", mean=mean, axes=axes)
    mean, axes = (np.load(work / "axes.npz")[name] for name in ("mean", "axes"))
    # Two of these may run at once: each claims a shard by making its draft.
    for shard in range(_SHARDS_HEARD):
        for kind, paths in recordings.items():
            result = work / f"{kind}-{shard:02}.npz"
            if result.exists() or (draft := result.with_suffix(".draft")).exists():
                continue
            with draft.open("wb") as file:
                pieces = pieces_of(kind, paths[shard::_SHARDS])
                targets = np.stack([(states - mean) @ axes for states in teacher.states(pieces)])
                np.savez(file, audio=to_int16(pieces), targets=targets.astype(np.float16))
            draft.rename(result)
            print(result, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
