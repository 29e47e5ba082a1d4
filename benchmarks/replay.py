"""What looking back and replaying cost, and how true a replay's measurements are.

    python -m benchmarks.replay cost SPEECH TALK    the tape's memory; an hour and ten hours, opened by a server
    python -m benchmarks.replay reasons SPEECH      real words, spoilt in known ways

SPEECH is a dataset of the shipped model's words, and TALK a folder of recordings that hold none. The long files are
that talk with a keyword every ten seconds. Memory is the peak of the server and its child together.
"""

import argparse
import contextlib
import itertools
import tempfile
import threading
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import soundfile

import kwscope
from frontend_dsp.arrays import Float32
from service.audio.dataset import draw_clips, find_recordings, list_clips
from service.audio.files import read_audio
from service.audio.mixing import word_span
from service.measure.replay.comparing import Wish, compare
from tests.rigs.server import serve
from tests.rigs.troubled_run import RATE, Microphone, Scene
from tests.rigs.workbench import connect, running

WORDS = 200
SPACING = 5


def real_words(speech: Path) -> list[tuple[str, Float32]]:
    keywords = kwscope.load_model().spec.keywords
    clips = draw_clips([clip for clip in list_clips(speech, "validation") if clip.word in keywords], WORDS, 0)
    whole = [(clip.word, read_audio(clip.path, RATE)) for clip in clips]
    return [(label, trimmed(audio) * (0.35 / np.abs(audio).max())) for label, audio in whole]


def trimmed(clip: Float32) -> Float32:
    start, stop = word_span(clip, RATE)
    return clip[max(0, start - RATE // 10) : stop + RATE // 10]


def an_hour(speech: Path, talk: Path) -> Float32:
    audio = np.resize(np.concatenate([read_audio(path, RATE) for path in find_recordings([talk])]), 3600 * RATE) / 2
    for start, (_, word) in zip(range(0, 3590, 10), itertools.cycle(real_words(speech))):
        audio[start * RATE :][: 2 * RATE] = 0
        audio[start * RATE + RATE // 2 :][: len(word)] = word
    return audio


def cost(speech: Path, talk: Path, folder: Path) -> None:
    hour = an_hour(speech, talk)
    for engine in ("host", "both"):
        with running(kwscope.load_model(), folder) as workbench:
            if engine == "both":
                connect(workbench, "virtual", engine, as_source=False)
            tracemalloc.start()
            microphone = Microphone(workbench, is_microphone=False)
            microphone.send(hour, 0, 660, block_seconds=0.04)
            held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/look_back/*")])
            tracemalloc.stop()
            size, seconds = sum(trace.size for trace in held.traces), workbench.runs.tape.copy().seconds
            print(f"looking back, {engine}: {size / 1e6:.1f} MB for {seconds:.0f} s")
    for hours in (1, 10):
        with soundfile.SoundFile(path := folder / "long.wav", "w", RATE, 1, "PCM_16") as file:
            for _ in range(hours):
                file.write(hour)
        with serve("--source", "none") as server, path.open("rb") as body:
            done, peaks = threading.Event(), [0]
            watcher = threading.Thread(target=watch_memory, args=(server.process.pid, done, peaks))
            watcher.start()
            began = time.perf_counter()
            opened = server.http.post("/api/replays/file", content=body, timeout=600).raise_for_status().json()
            took, began = time.perf_counter() - began, time.perf_counter()
            server.http.post(f"/api/replays/{opened['id']}/lanes", json={"threshold": 0.7}).raise_for_status()
            moved = time.perf_counter() - began
            done.set()
            watcher.join()
        found = dict(Counter(finding["kind"] for finding in opened["lanes"][0]["findings"]))
        print(
            f"{hours} h: open in {took:.1f} s, another threshold in {moved:.2f} s, {max(peaks) / 1e6:.0f} MB; {found}"
        )


def watch_memory(pid: int, done: threading.Event, peaks: list[int]) -> None:
    server = psutil.Process(pid)
    while not done.wait(0.05):
        with contextlib.suppress(psutil.NoSuchProcess):
            peaks.append(sum(one.memory_info().rss for one in [server, *server.children(recursive=True)]))


def reasons(speech: Path, folder: Path) -> None:
    words = real_words(speech)
    spoilers = {"clean": {}, "quiet": {"gain_db": -58}, "clipped": {"gain_db": 35}, "twice": {"again": 0.1}}
    spoilers |= {f"noise {margin} dB": {"margin_db": margin} for margin in (0, 4, 8)}
    for name, spoiler in spoilers.items():
        scene = Scene(SPACING * (len(words) + 1))
        for place, (label, word) in enumerate(words):
            mark = scene.say(label, SPACING * place + 2, spoiler.get("gain_db", 0), word)
            if "margin_db" in spoiler:
                scene.drown(mark, spoiler["margin_db"])
            if "again" in spoiler:
                scene.say(label, mark["stop"] + spoiler["again"], word=word)
        soundfile.write(audio := folder / "words.wav", scene.samples(), RATE)
        marks = folder / "marks.txt"
        marks.write_text("".join("{start}\t{stop}\t{label}\n".format(**mark) for mark in scene.marks))
        comparison = compare(audio, marks, kwscope.load_model(), Wish(), folder)
        [lane] = comparison.result["models"]
        line = f"{name}: {len(lane['misses'])} missed, {dict(Counter(miss['cause'] for miss in lane['misses']))}"
        line += f"; near misses {dict(Counter(near['cause'] for near in lane['near_misses']))}"
        if "margin_db" in spoiler:
            margins = [comparison.replay.words.loudest(mark["start"], mark["stop"]).margin_db for mark in scene.marks]
            line += "; margin read as {1:.1f} dB ({0:.1f} to {2:.1f})".format(*np.percentile(margins, [10, 50, 90]))
        print(f"{line}; {len(comparison.replay.words.spoken())} spoken stretches")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["cost", "reasons"])
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"cost": cost, "reasons": reasons}[arguments.measure](*arguments.folders, Path(scratch))
