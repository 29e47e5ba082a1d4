"""Listening to the workbench's source for a microphone check."""

import queue

import numpy as np

from frontend_dsp.arrays import as_samples
from service.errors import SourceError
from service.live.workbench import Workbench
from service.measure.microphone_check.capture import Capture, true_rate
from service.sources.source import Block

_PATIENCE_SECONDS = 15.0


def capture(workbench: Workbench, seconds: float) -> Capture:
    """From the workbench's source, before any gain or resampling."""
    board, name = workbench.board, workbench.status().source.name
    if board and (hello := board.connection.hello) and not board.streams_audio:
        length = min(round(seconds * hello.sample_rate), hello.record_samples or hello.clip_samples)
        return Capture(name, as_samples(board.connection.record(length)), hello.sample_rate)

    heard: queue.SimpleQueue[Block] = queue.SimpleQueue()
    blocks: list[Block] = []
    length = 0
    with workbench.audio.subscription(lambda stream, block: heard.put(block)):
        while not blocks or length < seconds * blocks[0].rate:
            try:
                blocks.append(heard.get(timeout=_PATIENCE_SECONDS))
            except queue.Empty:
                status = workbench.status()
                reason = status.source.message or (status.board and status.board.notice) or "check that it sends audio"
                raise SourceError(f"no audio came from {name} for {_PATIENCE_SECONDS:g} s; {reason}") from None
            if blocks[-1].rate != blocks[0].rate:
                raise SourceError(f"{name} changed its sample rate meanwhile; check it again")
            length += len(blocks[-1].samples)
    first, last = blocks[0], blocks[-1]
    lost = max(0, last.position + len(last.samples) - first.position - length)
    audio = np.concatenate([block.samples for block in blocks])
    return Capture(workbench.status().source.name, audio, first.rate, true_rate(blocks), lost / first.rate)
