"""Synthetic talk that holds none of the ten commands, from espeak-ng."""

import functools
import io
import subprocess

import numpy as np
import soundfile
import soxr

from service.audio.mixing import active_level
from tests.rigs.needs import program

RATE = 16000
VOICES = ["en-us+m1", "en-gb+f2", "en-us+f4", "en-gb-scotland+m3", "en-029+m7", "en-gb-x-rp+f1", "en-us+m4", "en+f5"]
SENTENCES = [
    "the train was late again this morning because a tree had fallen across the line",
    "she measured the current twice and found that the battery would last all winter",
    "we should find something warm to drink before the second half begins",
    "his sister teaches chemistry in a small village near the mountains",
    "they have been building that bridge since before my children were in school",
    "I never remember which cable belongs with which camera",
]


@functools.cache
def talker(index):
    """Half a minute of one voice."""
    return _said(", ".join(np.roll(SENTENCES, index)), VOICES[index], 150 + 5 * index)


def spoken(*phrases):
    """With a second of silence around each."""
    return np.concatenate([np.pad(_said(phrase, "en-us", 150), RATE) for phrase in phrases])


def saying(phrase, turn):
    """As one person says it again and again: each turn has its own pace, pitch and level."""
    speed, pitch, level = np.random.default_rng(turn).uniform((150, 40, 0.3), (185, 60, 0.7))
    return np.trim_zeros(_said(phrase, "en-us", round(speed), round(pitch))) * np.float32(level)


def _said(text, voice, speed, pitch=50):
    command = [program("espeak-ng", package="espeak-ng"), "--stdout", "-v", voice, "-s", str(speed)]
    command += ["-p", str(pitch), text]
    audio, rate = soundfile.read(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))
    return soxr.resample(audio, rate, RATE).astype(np.float32)


def crowd(length, level):
    """Eight voices at once, whose RMS is `level`."""
    mixed = sum(np.resize(talker(index) / talker(index).std(), length) for index in range(len(VOICES)))
    return mixed * np.float32(level / mixed.std())


def in_a_crowd(speech, margin_db):
    return speech + crowd(len(speech), active_level(speech, RATE) / 10 ** (margin_db / 20))


def write_talk(folder):
    folder.mkdir()
    for index in range(len(VOICES)):
        soundfile.write(folder / f"voice{index}.wav", talker(index), RATE)
    return folder
