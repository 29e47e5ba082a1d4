"""Taught phrases, live: catches in five rooms, false alarms on unheard talk, and events on the other phrases.

    python benchmarks/teaching.py FOLDER... --talk TALK --music MUSIC [--recordings 10] [--draws 5]

Each FOLDER holds one phrase. A draw teaches it from a few recordings, as `kwscope adapt --add` does, and plays up to
100 of the rest in the rooms of `kwscope calibrate --rooms`. Where files name their speaker, no voice is on both sides.
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from service.audio.dataset import Clip, draw_clips, list_recordings
from service.audio.files import read_audio
from service.detection.listener import detect
from service.learn.teaching.lesson import Lesson
from service.learn.teaching.teaching import teach
from service.locations import SHIPPED_MODEL
from service.measure.calibration.rooms import TITLES, Rooms
from service.models.model import Model, load_model
from service.samples.names import speaker_in

RATE = 16_000
PLAYED = 100
OTHERS_PLAYED = 40


def drawn(folder: Path, count: int, seed: int) -> tuple[list[Path], list[Clip]]:
    """Recordings to teach from, and clips to play."""
    paths = list_recordings(folder)
    taught = random.Random(seed).sample(paths, count)
    voices = {speaker_in(path.name) or path for path in taught}
    rest = [Clip(path, folder.name) for path in paths if (speaker_in(path.name) or path) not in voices]
    return taught, draw_clips(rest, PLAYED, seed)


def fired(model: Model, phrase: str, recordings: Sequence[np.ndarray]) -> int:
    return sum(event.label == phrase for event in detect(model, recordings, RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--talk", type=Path, required=True)
    parser.add_argument("--music", type=Path, required=True)
    parser.add_argument("--recordings", type=int, default=10)
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()

    shipped, talk = load_model(SHIPPED_MODEL), [read_audio(path, RATE) for path in list_recordings(args.talk)]
    hours, table = sum(map(len, talk)) / RATE / 3600, []
    print(*TITLES, "false alarms an hour", "other phrases, %", "CPU seconds", sep=" | ")
    for folder in args.folders:
        phrase = folder.name
        others = [path for other in args.folders if other != folder for path in list_recordings(other)]
        others = random.Random(0).sample(others, min(len(others), OTHERS_PLAYED))
        rivals = [np.pad(read_audio(path, RATE), RATE) for path in others]
        for seed in range(args.draws):
            paths, clips = drawn(folder, args.recordings, seed)
            began = time.process_time()
            taught = teach(shipped, Lesson({phrase: paths}, seed=seed), "taught.onnx")
            seconds, model = time.process_time() - began, taught.model
            heard = Rooms(model, clips, [args.talk], [args.music], seed).hear().values()
            row = [100 * trials.run(model.spec.detector).caught / len(clips) for trials in heard]
            row += [
                fired(model, phrase, talk) / hours,
                100 * fired(model, phrase, rivals) / max(1, len(rivals)),
                seconds,
            ]
            table.append(row)
            print(phrase, seed, np.round(row, 1).tolist(), *taught.report["caveats"], flush=True)
    print("mean", np.mean(table, axis=0).round(1).tolist(), "least", np.min(table, axis=0).round(1).tolist())
    print("most", np.max(table, axis=0).round(1).tolist())


if __name__ == "__main__":
    main()
