"""A source's blocks joined into one recording at the model's rate, with the places where audio was lost."""

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.utterances import Span
from service.detection.timeline import Stretch, Timeline
from service.sources.source import Block

# A resampler spreads a gap's edges over its filter.
_GAP_MARGIN_SECONDS = 0.03


class JoinedAudio:
    """At equal rates and no gain, it holds exactly the samples that it was given."""

    def __init__(self, rate: int, gain_db: float = 0.0) -> None:
        self.rate = rate
        self.length = 0
        self.gaps: list[Span] = []
        self.end_time = 0.0
        """Of the last sample, on the stream's clock."""
        self._gain = np.float32(10 ** (gain_db / 20))
        self._pieces = [np.zeros(0, np.float32)]
        self._timeline: Timeline | None = None
        self._source_rate = 0

    def add(self, block: Block) -> None:
        if self._timeline is None or block.rate != self._source_rate:
            if self._timeline:
                self._mark_gap(0)
            # Nothing waits for a recording, so it is converted as an imported file is.
            self._timeline = Timeline(block.rate, self.rate, block.position, prompt=False)
            self._source_rate = block.rate
        stretches, gap = self._timeline.push(np.clip(block.samples * self._gain, -1, 1), block.position)
        if gap:
            self._mark_gap(round(gap.duration * self.rate) if gap.filled else 0)
        for stretch in stretches:
            self._append(stretch)

    def finish(self) -> None:
        if self._timeline:
            self._append(self._timeline.flush())

    def audio(self) -> Float32:
        if len(self._pieces) > 1:
            self._pieces = [np.concatenate(self._pieces)]
        return self._pieces[0]

    def has_gap(self, start: int, stop: int) -> bool:
        return any(gap.start < stop and start < gap.stop for gap in self.gaps)

    def unbroken(self) -> list[Span]:
        """The stretches between the gaps."""
        starts = [0, *(gap.stop for gap in self.gaps)]
        stops = [*(gap.start for gap in self.gaps), self.length]
        return [Span(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]

    def _mark_gap(self, filled: int) -> None:
        margin = 1 if self._source_rate == self.rate else round(_GAP_MARGIN_SECONDS * self.rate)
        self.gaps.append(Span(max(0, self.length - margin), self.length + filled + margin))

    def _append(self, stretch: Stretch) -> None:
        self._pieces.append(stretch.samples)
        self.length += len(stretch.samples)
        self.end_time = (stretch.position + len(stretch.samples)) / self.rate
