"""How well a model rejects what validation accuracy says little about: noise, and words that it hardly heard.

python benchmarks/rejection.py SPEECH_COMMANDS [--model M] [--left-out WORD ...]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from service.audio.dataset import NOISE_FOLDER, list_clips, list_recordings
from service.audio.files import read_audio
from service.locations import SHIPPED_MODEL
from service.measure.evaluation.clips import evaluate
from service.models.labels import SILENCE
from service.models.model import load_model

CUTS_OF_EACH_NOISE = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--left-out", nargs="+", default=[], help="words that the model's training never had")
    args = parser.parse_args()
    model, rng = load_model(args.model), np.random.default_rng(0)
    length, labels = model.spec.clip_samples, np.array(model.spec.labels)

    heard = []
    for path in list_recordings(args.dataset / NOISE_FOLDER):
        noise = read_audio(path, model.sample_rate)
        starts = rng.integers(len(noise) - length, size=CUTS_OF_EACH_NOISE)
        cuts = np.stack([noise[start : start + length] * np.float32(rng.random()) for start in starts])
        heard += labels[model.score_clips(cuts).argmax(axis=1)].tolist()
    keywords = sum(label in model.spec.keywords for label in heard)
    print(f"{len(heard)} cuts of noise at random gain: {heard.count(SILENCE)} silence, {keywords} a keyword")

    trained = Counter(clip.word for clip in list_clips(args.dataset, "training"))
    strangers = [clip for clip in list_clips(args.dataset, "validation") if trained[clip.word] <= 10]
    [result] = evaluate(model, strangers)
    words = sorted({clip.word for clip in strangers})
    print(f"{len(strangers)} clips of words with at most 10 training clips: {result.accuracy:.1%} unknown; {words}")
    for split in ("validation", "training") if args.left_out else ():
        left_out = [clip for clip in list_clips(args.dataset, split) if clip.word in args.left_out]
        [result] = evaluate(model, left_out)
        print(f"{len(left_out)} clips of the words left out, by {split} speakers: {result.accuracy:.1%} unknown")


if __name__ == "__main__":
    main()
