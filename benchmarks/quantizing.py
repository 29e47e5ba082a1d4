"""How often an int8 model gives the float one's answer on the validation clips.

    python benchmarks/quantizing.py SPEECH_COMMANDS [--model M]

300 training clips set the ranges, as `kwscope model quantize` does by default.
"""

import argparse
from pathlib import Path

import numpy as np

from service.audio.dataset import draw_clips, list_clips, read_clips
from service.convert.quantizing import microseconds_a_window, quantize
from service.locations import SHIPPED_MODEL
from service.measure.evaluation.clips import evaluate
from service.models.model import load_model
from service.models.saving import described


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    args = parser.parse_args()

    model = load_model(args.model)
    training = draw_clips(list_clips(args.dataset, "training"), 300, seed=0)
    audio = np.stack([samples for _, samples in read_clips(training, model.sample_rate, model.spec.clip_samples, [])])
    features, validation = model.front_end.batch(audio), list_clips(args.dataset, "validation")
    answers = []
    for version in (model, quantize(model, features, "int8")):
        result = evaluate(version, validation)[0]
        answers.append(result.predicted)
        size, speed = len(described(version.data, version.spec)), microseconds_a_window(version, features)
        print(f"{version.name}: {size / 1000:.1f} kB, {speed:.0f} us a window, accuracy {result.accuracy:.2%}")
    print(f"agreement {np.mean(answers[0] == answers[1]):.2%} on {len(validation)} validation clips")


if __name__ == "__main__":
    main()
