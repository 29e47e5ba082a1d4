"""How many words of a long take are cut whole, one to a clip.

    python benchmarks/word_cutting.py SPEECH_COMMANDS [--snr 15] [--split validation] [--noise FOLDER]

Clips are laid end to end in takes of 50, with random pauses, and noise is added. A word is where its clean clip is
within 25 dB of its loudest 20 ms and 10 dB over its own background, across pauses of up to 0.15 s. It counts if exactly
one clip holds the middle of it, and that clip holds all of it and nothing of another word.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.dataset import NOISE_FOLDER, list_clips, list_recordings
from service.audio.files import read_audio
from service.audio.utterances import clip_starts, find_words, is_voiced

RATE = CLIP = 16000
FRAME = 320
WORDS_A_TAKE = 50


def word_extent(clip: Float32) -> tuple[int, int]:
    power = (clip - clip.mean())[: len(clip) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)
    loud = np.flatnonzero(power >= min(power.max() / 2, max(power.max() / 10**2.5, 10 * np.percentile(power, 10))))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 8) + 1)
    word = max(runs, key=lambda run: power[run].sum())
    return word[0] * FRAME, (word[-1] + 1) * FRAME


def make_take(
    clips: list[Float32], noise: Float32, snr_db: float, level_words: bool, random: np.random.Generator
) -> tuple[Float32, np.ndarray]:
    """The SNR is that of whole clips: of each with `level_words`, or else of their mean power."""
    pieces, words, position = [np.zeros(RATE, np.float32)], [], RATE
    for clip in clips:
        words.append(np.add(word_extent(clip), position))
        pause = np.zeros(int(random.uniform(0.3, 1.0) * RATE), np.float32)
        pieces += [clip * 0.03 / clip.std() if level_words else clip, pause]
        position += len(clip) + len(pause)
    speech_power = np.mean([piece.var() for piece in pieces[1::2]])
    bed = np.resize(np.roll(noise, random.integers(len(noise))), position)
    return np.concatenate(pieces) + bed * np.sqrt(speech_power / bed.var() / 10 ** (snr_db / 10)), np.array(words)


def score(take: Float32, words: np.ndarray) -> tuple[int, int]:
    """Words cut whole, and clips that hold no word."""
    starts = np.array(clip_starts(find_words(take, RATE, CLIP), len(take), CLIP))[:, np.newaxis]
    holds_middle = (starts <= words.mean(axis=1)) & (words.mean(axis=1) < starts + CLIP)
    holds_all = (starts <= words[:, 0]) & (words[:, 1] <= starts + CLIP)
    touches = (starts < words[:, 1]) & (words[:, 0] < starts + CLIP)
    clean = holds_all & (touches.sum(axis=1, keepdims=True) == 1)
    return int((clean.any(axis=0) & (holds_middle.sum(axis=0) == 1)).sum()), int((~holds_middle.any(axis=1)).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--snr", type=float, default=15)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--noise", type=Path)
    options = parser.parse_args()
    listed = list_clips(options.dataset, options.split)
    order = np.random.default_rng(0).permutation(len(listed))[: options.clips]
    clips = [read_audio(listed[index].path, RATE) for index in order]
    print(f"{len(clips)} words at {options.snr:g} dB SNR: cut whole (clips with no word)")
    voiced = np.mean([is_voiced(clip[slice(*word_extent(clip))], RATE) for clip in clips])
    print(f"{voiced:.1%} of the clean words have the voice that a prompt waits for")
    print(f"{'noise':24}{'each word at the SNR':24}levels as recorded")
    started, seconds = time.process_time(), 0.0
    for path in list_recordings(options.noise or options.dataset / NOISE_FOLDER):
        noise, cells = read_audio(path, RATE), []
        for level_words in (True, False):
            random, total = np.random.default_rng(1), np.zeros(2, int)
            for start in range(0, len(clips), WORDS_A_TAKE):
                take, words = make_take(clips[start : start + WORDS_A_TAKE], noise, options.snr, level_words, random)
                total += score(take.astype(np.float32), words)
                seconds += len(take) / RATE
            cells.append(f"{total[0] / len(clips):.1%} ({total[1]})")
        print(f"{path.stem:24}{cells[0]:24}{cells[1]}")
    print(f"{(time.process_time() - started) / seconds * 60:.2f} s of CPU for a minute of audio, mixing included")


if __name__ == "__main__":
    main()
