"""How well `model identify` does: found from some clips, judged on the others.

    python benchmarks/identify.py DATASET PLAIN.onnx TRUE.onnx [--seeds N]

TRUE.onnx is the same graph, imported with its real front end.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from service.audio.dataset import list_clips
from service.convert.identification.identify import Request, identify
from service.convert.importing.plain_graph import PlainGraph
from service.measure.evaluation.clips import evaluate
from service.models.model import load_model

CLIPS = 240


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("true", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    truth, clips = load_model(args.true), list_clips(args.dataset, "validation")
    for seed in range(args.seeds):
        shuffled = [clips[index] for index in np.random.default_rng(seed).permutation(len(clips))]
        started = time.process_time()
        found = identify(PlainGraph(args.plain), shuffled[:CLIPS], Request(16000, 1000, CLIPS, 0.6))
        seconds = time.process_time() - started
        if found.model is None:
            print(f"seed {seed}: nothing works")
            continue
        presets = [entry.trial.candidate.preset for entry in found.ranking if entry.is_tied]
        accuracy, true_accuracy = (evaluate(model, shuffled[CLIPS:])[0].accuracy for model in (found.model, truth))
        print(
            f"seed {seed}: {seconds:.1f} s of CPU; {accuracy:.1%} against {true_accuracy:.1%}; labels "
            f"{'right' if found.model.spec.labels == truth.spec.labels else found.model.spec.labels}; "
            f"{found.model.spec.frontend.summary()}; first and tied: {' '.join(presets)}"
        )


if __name__ == "__main__":
    main()
