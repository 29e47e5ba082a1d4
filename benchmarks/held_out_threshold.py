"""Misses and false alarms at a threshold that was set on other speakers.

    python benchmarks/held_out_threshold.py SPEECH_COMMANDS TALK [--model M] [--misses SHARE]

The validation speakers of both sets are dealt into two halves. Each half sets the highest threshold that misses at
most SHARE of its keywords, and the other half is judged at it. The streams are those of live_accuracy.py.
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from service.audio.dataset import list_clips, list_recordings
from service.locations import SHIPPED_MODEL
from service.measure.calibration.detector_trials import DetectorTrials
from service.measure.calibration.recordings import clip_recordings, talk_recordings
from service.measure.calibration.streams import Conditions
from service.models.model import load_model


def in_half(paths: Sequence[Path], half: int) -> set[Path]:
    """Both sets' file names start with the speaker."""
    speakers = {path: re.split("[-_]", path.name)[0] for path in paths}
    dealt = set(sorted(set(speakers.values()))[half::2])
    return {path for path in paths if speakers[path] in dealt}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("talk", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--misses", type=float, default=0.09)
    args = parser.parse_args()

    model = load_model(args.model)
    clips = [clip for clip in list_clips(args.dataset, "validation") if clip.word in model.spec.keywords]
    trial_sets = []
    for half in (0, 1):
        words, talk = in_half([clip.path for clip in clips], half), in_half(list_recordings(args.talk), half)
        recordings = clip_recordings(model, [clip for clip in clips if clip.path in words], Conditions(), 0, [])
        trial_sets.append(DetectorTrials(model.spec.keywords, recordings + talk_recordings(model, sorted(talk), [])))

    caught = alarms = 0
    for setting, judging in (trial_sets, trial_sets[::-1]):
        for threshold in np.arange(99, 0, -1) / 100:
            settings = model.spec.detector.with_threshold(float(threshold))
            if setting.run(settings).caught >= (1 - args.misses) * setting.said.total():
                break
        outcome = judging.run(settings)
        caught, alarms = caught + outcome.caught, alarms + outcome.alarms.total()
        print(
            f"threshold {settings.threshold}: caught {outcome.caught} of the other half's {judging.said.total()}; "
            f"{outcome.alarms.total()} false alarms in {judging.hours:.2f} h"
        )
    hours = sum(trials.hours for trials in trial_sets)
    print(f"together: caught {caught / len(clips):.1%}; {alarms} false alarms, {alarms / hours:.1f} an hour")


if __name__ == "__main__":
    main()
