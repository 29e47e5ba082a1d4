"""The bounded queue between a source and the pipeline."""

import itertools
import threading
from collections.abc import Callable, Sequence

import numpy as np

from service.sources.source import Block

CAPACITY_SECONDS = 2.0
_MOST_BLOCKS = 1000


class Inbox:
    def __init__(self, on_audio: Callable[[], None]) -> None:
        self._on_audio = on_audio
        self._lock = threading.Lock()
        self._blocks: list[Block] = []
        self._seconds = 0.0
        self._on_room: Callable[[], None] | None = None
        self._ended = False

    @property
    def is_full(self) -> bool:
        return self._seconds >= CAPACITY_SECONDS or len(self._blocks) >= _MOST_BLOCKS

    def put(self, block: Block, on_room: Callable[[], None] | None = None) -> bool:
        """False if there is no room; the pipeline then calls `on_room` once there is. After the end it discards."""
        with self._lock:
            if self._ended:
                return True
            if self.is_full:
                self._on_room = on_room
                return False
            self._blocks.append(block)
            self._seconds += len(block.samples) / block.rate
        self._on_audio()
        return True

    def end(self) -> None:
        with self._lock:
            self._ended = True
        self._on_audio()

    def peek(self) -> tuple[Sequence[Block], float, bool]:
        """The blocks that wait, their seconds, and whether they are the last."""
        return self._blocks, self._seconds, self._ended

    def take(self, most: int = _MOST_BLOCKS) -> tuple[list[Block], bool]:
        """The blocks that wait, and whether they are the last. Any past `most` stay, and are announced again."""
        with self._lock:
            blocks, rest, ended, on_room = self._blocks[:most], self._blocks[most:], self._ended, self._on_room
            self._blocks, self._on_room = rest, None
            self._seconds = self._seconds - sum(len(block.samples) / block.rate for block in blocks) if rest else 0.0
        if on_room:
            on_room()
        if rest:
            self._on_audio()
        return blocks, ended and not rest


def joined(blocks: list[Block]) -> list[Block]:
    """One block, if there is no gap. It costs less than its parts, so a stream that has fallen behind catches up."""
    if len(blocks) < 2 or any(
        (later.rate, later.position) != (earlier.rate, earlier.position + len(earlier.samples))
        for earlier, later in itertools.pairwise(blocks)
    ):
        return blocks
    first = blocks[0]
    return [Block(np.concatenate([block.samples for block in blocks]), first.rate, first.position, first.arrived)]
