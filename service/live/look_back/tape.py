"""The last ten minutes of the shown stream, held as the very bytes of a saved run."""

import itertools
import threading
import zlib
from collections import deque
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float32, to_int16
from service.errors import SourceError
from service.live.subscribers import Subscribers
from service.measure.replay.pieces import Pieces
from service.measure.replay.run_format import SAMPLE_BYTES, Header, Written, wav_header

LOOK_BACK_SECONDS = 600
MOST_BYTES = 27_000_000
"""Ten minutes take less, unless the model has a rate above 16 kHz or a great many labels."""
LEAST_RATE = 16_000
# A killed process loses the page that is open, and the one that is being written.
_PAGE_SECONDS = 0.4
_MOST_PAGE_BYTES = 1 << 18
_PAGE_OVERHEAD_BYTES = 250


@dataclass(frozen=True, slots=True)
class Page:
    position: int
    audio: bytes
    records: bytes
    tuning: bytes
    """The record that held at its start."""

    @property
    def size(self) -> int:
        return len(self.audio) + len(self.records)


@dataclass(frozen=True)
class RunBytes:
    wav: Pieces
    side: Pieces
    seconds: float


class Tape:
    """The pipeline writes it, and any thread may take a copy."""

    def __init__(self, rate: int = LEAST_RATE) -> None:
        self.rate = max(rate, LEAST_RATE)
        self.end = 0
        self.track = 0
        """The number of the track whose audio it takes; 0 between sources."""
        self.numbers = itertools.count(1)
        self.finished_pages: Subscribers[[Page]] = Subscribers()
        self._lock = threading.Lock()
        self._pages: deque[Page] = deque()
        self._held_bytes = self._page_start = 0
        self._audio, self._records = bytearray(), bytearray()
        self._tuning = self._page_tuning = b""

    def add_audio(self, samples: Float32) -> None:
        with self._lock:
            self._audio += to_int16(samples).astype("<i2", copy=False).tobytes()
            self.end += len(samples)

    def add_silence(self, length: int) -> None:
        for start in range(0, length, self.rate):
            self.add_audio(np.zeros(min(self.rate, length - start), np.float32))
            self.turn_page_if_full()

    def add_record(self, line: bytes, *, is_tuning: bool = False) -> None:
        with self._lock:
            self._records += line
            if is_tuning:
                self._tuning = line

    def turn_page_if_full(self) -> None:
        if self.end - self._page_start >= _PAGE_SECONDS * self.rate or len(self._records) > _MOST_PAGE_BYTES:
            self.turn_page()

    def turn_page(self) -> None:
        with self._lock:
            if not (self._audio or self._records):
                return
            page = self._open_page()
            self._pages.append(page)
            self._held_bytes += page.size + _PAGE_OVERHEAD_BYTES
            self._audio, self._records = bytearray(), bytearray()
            self._page_start, self._page_tuning = self.end, self._tuning
            oldest = self.end - LOOK_BACK_SECONDS * self.rate
            while len(self._pages) > 1 and (self._held_bytes > MOST_BYTES or self._pages[1].position <= oldest):
                self._held_bytes -= self._pages.popleft().size + _PAGE_OVERHEAD_BYTES
            self.finished_pages.tell(page)  # Under the lock, so that pages arrive in order whoever turns them.

    def copy(self) -> RunBytes:
        with self._lock:
            pages = [*self._pages, self._open_page()]
        if not (samples := sum(len(page.audio) for page in pages) // SAMPLE_BYTES):
            raise SourceError("no audio has been heard yet; choose a source on the Live page, and say something")
        wav = Pieces([wav_header(self.rate, samples), *(page.audio for page in pages)])
        side = Pieces([self.preface(pages[0]), *(page.records for page in pages)])
        return RunBytes(wav, side, samples / self.rate)

    def preface(self, first: Page) -> bytes:
        """What a side file says before the records of its `first` page."""
        return Header(rate=self.rate, origin=first.position).line() + first.tuning

    def _open_page(self) -> Page:
        audio = bytes(self._audio)
        written = Written(position=self._page_start, length=len(audio) // SAMPLE_BYTES, crc32=zlib.crc32(audio))
        return Page(self._page_start, audio, bytes(self._records) + written.line(), self._page_tuning)
