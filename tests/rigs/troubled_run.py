"""Runs that a real workbench heard and saved, made from the demo's synthetic words."""

import functools
import queue
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from frontend_dsp.arrays import as_samples, to_int16
from kwscope import detect, load_model
from service.audio.files import read_audio
from service.audio.mixing import active_level, from_db, rms
from service.audio.utterances import find_words
from service.sources.source import Block
from tests.rigs.server import DEMO, DEMO_WORDS, wait_until
from tests.rigs.workbench import running

RATE = 16000


@functools.cache
def demo_words():
    audio = read_audio(DEMO, RATE)
    spans = find_words(audio, RATE, RATE)
    said = {one.label: [span for span in spans if span.start < one.time * RATE][-1] for one in detect(DEMO)}
    return {label: audio[said[label].start : said[label].stop] for label in DEMO_WORDS}


class Scene:
    """Words over a faint floor of noise, as 16-bit audio."""

    def __init__(self, seconds, seed=0):
        self.random = np.random.default_rng(seed)
        self.audio = self.random.normal(0, 2e-5, round(seconds * RATE)).astype(np.float32)
        self.marks = []

    def say(self, label, at, gain_db=0, word=None):
        word = (demo_words()[label] if word is None else word) * from_db(gain_db)
        self.audio[round(at * RATE) :][: len(word)] += word
        self.marks.append({"label": label, "start": at, "stop": round(at + len(word) / RATE, 3)})
        return self.marks[-1]

    def drown(self, mark, margin_db):
        """In noise of the speech band, for 1.5 s on either side."""
        level = active_level(self.audio[round(mark["start"] * RATE) : round(mark["stop"] * RATE)], RATE)
        around = self.audio[round((mark["start"] - 1.5) * RATE) : round((mark["stop"] + 1.5) * RATE)]
        spectrum, hertz = np.fft.rfft(self.random.normal(size=len(around))), np.fft.rfftfreq(len(around), 1 / RATE)
        noise = np.fft.irfft(spectrum * ((hertz > 100) & (hertz < 4000)) / np.sqrt(hertz + 300), len(around))
        around += (noise * level / rms(noise) / from_db(margin_db)).astype(np.float32)

    def samples(self):
        return as_samples(to_int16(self.audio))


class Microphone:
    """A source's stream that is fed as fast as it is heard."""

    def __init__(self, workbench, rate=RATE, *, is_microphone=True):
        """Only audio that is no microphone's waits for a board."""
        self._mail = queue.SimpleQueue()
        self._stream = workbench.open_browser_stream("test", self._mail.put)
        self._stream.is_microphone = is_microphone
        self._rate = rate
        self._taken = queue.SimpleQueue()
        workbench.audio.subscribe(lambda stream, block: stream is self._stream.id and self._taken.put(block))

    def send(self, audio, start, stop, block_seconds=0.1):
        """The part between two times. What is left out is lost."""
        first, last, size = (round(seconds * self._rate) for seconds in (start, stop, block_seconds))
        for position in range(first, min(last, len(audio)), size):
            block = Block(audio[position : min(position + size, last)], self._rate, position)
            wait_until(lambda block=block: self._stream.inbox.put(block))
            self._taken.get(timeout=30)

    def end(self):
        """The detections that fired live."""
        self._stream.inbox.end()
        return list(iter(lambda: self._mail.get(timeout=30), None))


@dataclass
class TroubledRun:
    path: Path
    marks: list
    """All that was said, as the routes take marks."""
    troubled: dict
    """By the cause that is the right one for it, each missed word's mark."""
    fired: list


def troubled_run(data_folder):
    """Three words that fire, and four that do not: too quiet, in noise, cut by lost audio, and too soon."""
    scene = Scene(24)
    scene.say("no", 1)
    quiet = scene.say("yes", 4, gain_db=-60)
    scene.drown(noisy := scene.say("up", 9), margin_db=4)
    cut = scene.say("right", 14)
    first = scene.say("stop", 17)
    soon = scene.say("stop", first["stop"] + 0.2)
    scene.say("go", 21)
    with running(load_model(), data_folder) as workbench:
        microphone = Microphone(workbench)
        microphone.send(scene.samples(), 0, cut["start"] + 0.1)
        microphone.send(scene.samples(), cut["start"] + 0.4, 24)
        fired = microphone.end()
        saved = workbench.runs.save(workbench.runs.tape.copy())
    troubled = {"too_quiet": quiet, "noise": noisy, "lost_audio": cut, "too_soon": soon}
    return TroubledRun(Path(saved.path), scene.marks, troubled, fired)
