"""Boards without hardware: a virtual one on a simulated clock, and the far end of a real pty."""

import contextlib
import os
import select
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from frontend_dsp import make_config
from frontend_dsp.arrays import as_samples, to_int16
from mcu_bridge import Faults, HeardAudio, Listening, Output, VirtualBoard, VirtualFirmware, VirtualNetwork
from mcu_bridge.host.session import Session
from service.detection.engines import HostEngine
from service.detection.listener import Listener

RATE = 16000
CONFIG = make_config({"preset": "tensorflow", "frame_size": 640, "frame_step": 320, "n_mels": 40, "n_mfcc": 10})
_WEIGHTS = np.random.default_rng(0).normal(0, 0.002, (490, 3))


def toy_scores(features):
    weights = np.exp(np.ravel(features) @ _WEIGHTS)
    return (weights / weights.sum()).astype(np.float32)


def toy_board(config=CONFIG, *, receive_buffer=4096, **options):
    """A virtual board whose network is one fixed linear layer."""
    network = VirtualNetwork(labels=("silence", "yes", "no"), to_input=np.asarray, infer=toy_scores, input_size=490)
    firmware = VirtualFirmware(config, network, clip_samples=RATE, hop_frames=2, receive_buffer=receive_buffer)
    return VirtualBoard(firmware, **options)


class Simulation:
    """A host's session and a virtual board, with no thread and no real time."""

    def __init__(self, board, step=0.005):
        self.board, self.step = board, step
        self.now = 0.0
        self.session = Session(self.now)
        self.events = []
        self.is_cut = False
        """While set, the wire carries nothing either way."""
        self.run_until(lambda: self.session.hello)
        self.hello = self.session.hello

    def tick(self):
        self.now += self.step
        sent = self.session.data_to_send(self.now)
        arrived = self.board.exchange(b"" if self.is_cut else sent, self.now)
        self.events += self.session.receive(b"" if self.is_cut else arrived, self.now)

    def run(self, seconds):
        for _ in range(round(seconds / self.step)):
            self.tick()

    def run_until(self, condition, seconds=300):
        deadline = self.now + seconds
        while not condition():
            assert self.now < deadline, "the condition never held"
            self.tick()

    def complete(self, request):
        self.session.request = request
        self.run_until(lambda: request.is_complete or request.error)
        self.session.request = None
        return request

    def of_type(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


class FaultRun:
    """`audio` from a board's microphone, through a faulty link, into the host's model."""

    def __init__(self, model, audio, rate, seed=0):
        board = toy_board(microphone=audio, loop=False, baud=460_800, faults=Faults(rate, seed))
        simulation = Simulation(board, step=0.02)
        simulation.session.stream = Listening(simulation.hello, Output.AUDIO)
        simulation.run(len(audio) / RATE)
        listener = Listener(model.spec, [HostEngine(model)], model.spec.detector, RATE)
        sent, arrived = to_int16(audio), np.zeros(len(audio), bool)
        self.damaged_accepted, self.detections, self.reported_gaps = 0, [], []
        blocks = simulation.of_type(HeardAudio)
        for count, block in enumerate(blocks, 1):
            span = slice(block.position, block.position + len(block.samples))
            self.damaged_accepted += not np.array_equal(block.samples, sent[span])
            arrived[span] = True
            if gap := listener.hear(as_samples(block.samples), block.position)[1]:
                self.reported_gaps.append((round(gap.time * RATE), round(gap.duration * RATE)))
            if count % 50 == 0 or count == len(blocks):
                self.detections += [event for decision in listener.decide() for event in decision.detections]
        edges = np.flatnonzero(np.diff(arrived[: span.stop], prepend=True)).reshape(-1, 2)
        self.true_gaps = [(start, stop - start) for start, stop in edges.tolist()]
        self.lost_share = 1 - arrived.mean()
        self.faults = board.to_host.faults_made

    def share_kept_of(self, clean):
        """Of the clean run's detections, those found again with the same label within half a second."""
        kept = [
            any(ours.label == theirs.label and abs(ours.time - theirs.time) < 0.5 for ours in self.detections)
            for theirs in clean.detections
        ]
        return sum(kept) / len(kept)


class Pty:
    """`port` is for the host; the test plays the firmware."""

    def __init__(self):
        if sys.platform == "win32":
            pytest.skip("a pty needs POSIX")
        import tty

        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._stopped = threading.Event()
        self._threads = []

    def write(self, data):
        while data and not self._stopped.is_set():
            if select.select([], [self._board_end], [], 0.05)[1]:
                data = data[os.write(self._board_end, data[:256]) :]

    def read(self, seconds=0.005):
        return os.read(self._board_end, 65536) if select.select([self._board_end], [], [], seconds)[0] else b""

    def keep(self, step):
        """Call `step` again and again, on a thread."""

        def loop():
            while not self._stopped.is_set():
                step()

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def attach(self, board):
        self.keep(lambda: self.write(board.exchange(self.read(), time.monotonic())))

    @contextlib.contextmanager
    def serving(self, command):
        """A program plays the firmware, on its standard input and output. It must last until the block ends."""
        with subprocess.Popen(list(map(str, command)), stdin=self._board_end, stdout=self._board_end) as process:
            try:
                yield
                assert process.poll() is None
            finally:
                process.kill()

    def close(self):
        self._stopped.set()
        for thread in self._threads:
            thread.join()
        os.close(self._board_end)
        os.close(self._host_end)


def pty():
    return contextlib.closing(Pty())
