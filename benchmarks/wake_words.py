"""microWakeWord's and openWakeWord's "alexa" in kwscope, beside pymicro-wakeword and pyopen-wakeword.

    python -m benchmarks.wake_words [FOLDER]

Prints each side's CPU time on a live stream, fed 10 and 40 ms at a time. With a FOLDER of recordings of the word, it
also counts those that each side catches. Each is heard from a fresh state, with a second of silence on either side.
"""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pymicro_wakeword
import pyopen_wakeword

from benchmarks.speed.peers import RATE, race, speech
from frontend_dsp.arrays import Float32, to_int16
from service.audio.dataset import list_recordings
from service.audio.files import read_audio
from service.detection.engines import HostEngine
from service.detection.listener import Listener
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel

_SECONDS = 10
Hear = Callable[[Iterable[Float32]], bool]


def ours(model: KeywordModel) -> Hear:
    listener = Listener(model.spec, [HostEngine(model)], model.spec.detector, RATE)

    def hear(blocks: Iterable[Float32]) -> bool:
        fired = False
        for block in blocks:
            listener.hear(block)
            for decision in listener.decide():
                fired |= bool(decision.detections)
        return fired

    return hear


def micro_peer() -> Callable[[Iterable[bytes]], bool]:
    front_end = pymicro_wakeword.MicroWakeWordFeatures()
    word = pymicro_wakeword.MicroWakeWord.from_builtin(pymicro_wakeword.Model.ALEXA)
    return lambda chunks: (
        sum(
            bool(word.process_streaming(features))
            for chunk in chunks
            for features in front_end.process_streaming(chunk)
        )
        > 0
    )


def open_peer() -> Callable[[Iterable[bytes]], bool]:
    front_end = pyopen_wakeword.OpenWakeWordFeatures.from_builtin()
    word = pyopen_wakeword.OpenWakeWord.from_builtin(pyopen_wakeword.Model.ALEXA)
    return lambda chunks: (
        sum(
            score > 0.5
            for chunk in chunks
            for features in front_end.process_streaming(chunk)
            for score in word.process_streaming(features)
        )
        > 0
    )


def in_blocks(audio: Float32, milliseconds: int) -> tuple[list[Float32], list[bytes]]:
    size = RATE * milliseconds // 1000
    blocks = np.split(audio, range(size, len(audio), size))
    return blocks, [to_int16(block).tobytes() for block in blocks]


def compare(name: str, model: KeywordModel, peer: Callable[[], Callable[..., bool]], recordings: list[Path]) -> None:
    for milliseconds in (10, 40):
        print(f"{name}, fed {milliseconds} ms at a time")
        blocks, chunks = in_blocks(speech(_SECONDS), milliseconds)
        sides = {"kwscope": (ours(model), blocks), name: (peer(), chunks)}
        race({side: lambda run=run: run[0](run[1]) for side, run in sides.items()}, _SECONDS / 1e3, "ms a second")
    caught = np.zeros((len(recordings), 2), bool)
    for row, path in zip(caught, recordings, strict=True):
        blocks, chunks = in_blocks(np.pad(read_audio(path, RATE), RATE), 80)
        row[:] = ours(model)(blocks), peer()(chunks)
    if recordings:
        here, there = caught.sum(axis=0)
        differing = (caught[:, 0] != caught[:, 1]).sum()
        print(f"of {len(recordings)}, kwscope catches {here} and {name} {there}; they differ on {differing}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    recordings = list_recordings(folder) if folder else []
    for package, file, peer in (
        (pymicro_wakeword, "alexa.json", micro_peer),
        (pyopen_wakeword, "alexa.tflite", open_peer),
    ):
        model = open_model_file(Path(package.__file__).with_name("models") / file)
        compare(package.__name__.replace("_", "-"), model, peer, recordings)


if __name__ == "__main__":
    main()
