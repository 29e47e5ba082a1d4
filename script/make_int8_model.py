"""Quantises the shipped model for boards, with ranges from training audio alone.

    python script/make_int8_model.py SPEECH_COMMANDS TALK MUSIC

TALK and MUSIC are folders of training recordings. A stream holds more than clean, centred words, so the windows are
words as recorded, words over talk, music or noise, and those backgrounds alone, at many levels.
"""

import argparse
from pathlib import Path

import numpy as np

from service.audio.dataset import draw_clips, find_recordings, list_clips, read_clips
from service.audio.files import read_audio
from service.audio.mixing import active_level, from_db, noise_cut, rms
from service.convert.quantizing import quantize
from service.locations import SHIPPED_INT8_MODEL, SHIPPED_MODEL
from service.models.model import load_model
from service.models.saving import save_model

WINDOWS = 900
RECORDINGS_OF_A_KIND = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("dataset", "talk", "music"):
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED_INT8_MODEL)
    args = parser.parse_args()

    model, rng = load_model(SHIPPED_MODEL), np.random.default_rng(0)
    rate, size = model.sample_rate, model.spec.clip_samples
    backgrounds = []
    for folder in (args.talk, args.music, args.dataset / "_background_noise_"):
        paths = find_recordings([folder])
        chosen = rng.permutation(len(paths))[:RECORDINGS_OF_A_KIND]
        backgrounds.append([read_audio(paths[index], rate) for index in chosen])

    windows = []
    clips = draw_clips(list_clips(args.dataset, "training"), WINDOWS, seed=0)
    for index, (_, word) in enumerate(read_clips(clips, rate, size, [])):
        background = noise_cut(backgrounds[rng.integers(len(backgrounds))], size, rng)
        background /= rms(background)
        mixed = np.roll(word, rng.integers(-size // 5, size // 5))
        mixed = mixed + background * active_level(word, rate) * from_db(rng.uniform(-30, -5))
        windows.append(
            (word, mixed * from_db(rng.uniform(-20, 0)), background * from_db(rng.uniform(-60, -20)))[index % 3]
        )
    audio = np.clip(windows, -1, 1).astype(np.float32)[rng.permutation(len(windows))]
    small = quantize(model, model.front_end.batch(audio), args.output.name)
    save_model(args.output, small.data, small.spec)
    print(f"Wrote {args.output}: {small.spec.notes[-1]}")


if __name__ == "__main__":
    main()
