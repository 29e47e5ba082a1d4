"""A source's blocks, with their gaps, as audio on the model's sample clock."""

from dataclasses import dataclass

import numpy as np

from frontend_dsp import Resampler
from frontend_dsp.arrays import Float32
from frontend_dsp.causal_resampling import CausalResampler

LONGEST_FILLED_GAP_SECONDS = 0.1
_FILL_PATTERN_SECONDS = 0.02


@dataclass(slots=True)
class Stretch:
    """Audio at the model's rate."""

    samples: Float32
    position: int
    restart: bool = False
    """Whether it is the first, or follows a gap: all state from earlier audio is void."""


@dataclass(frozen=True)
class Gap:
    time: float
    """When the lost audio began, in seconds."""
    duration: float
    filled: bool


class Timeline:
    def __init__(self, source_rate: int, rate: int, source_position: int = 0, *, prompt: bool = True) -> None:
        """If `prompt`, each block comes out whole, its sound 2 ms late. If not, it is on time, but comes out later."""
        self._source_rate = source_rate
        self._rate = rate
        self._resampler = (CausalResampler if prompt else Resampler)(source_rate, rate)
        self._pattern_size = round(_FILL_PATTERN_SECONDS * source_rate)
        self._latest: Float32
        self._start_at(source_position)

    def push(self, samples: Float32, source_position: int | None = None) -> tuple[list[Stretch], Gap | None]:
        """Take a block. A `source_position` past the end of the last block says that audio was lost."""
        stretches, gap = [], None
        lost = 0 if source_position is None else source_position - self.source_position
        if lost > 0:
            filled = lost <= LONGEST_FILLED_GAP_SECONDS * self._source_rate
            gap = Gap(self.source_position / self._source_rate, lost / self._source_rate, filled)
            if filled:
                # Mirrored audio joins without a click; zeros would put one into every band.
                fill = np.pad(self._latest, (0, lost), mode="symmetric")[-lost:]
                samples = np.concatenate([fill, samples])
            else:
                stretches.append(self.flush())
                self._start_at(self.source_position + lost)
        self.source_position += len(samples)
        if len(samples) < self._pattern_size:
            self._latest = np.concatenate([self._latest, samples])[-self._pattern_size :]
        else:
            self._latest = samples[-self._pattern_size :]
        return [*stretches, self._stretch(self._resampler.push(samples))], gap

    def flush(self) -> Stretch:
        """The audio that the resampler still holds."""
        return self._stretch(self._resampler.finish())

    def _start_at(self, source_position: int) -> None:
        self.source_position = source_position
        self.position = round(source_position * self._rate / self._source_rate)
        self._latest = np.zeros(1, np.float32)
        self._restart = True

    def _stretch(self, samples: Float32) -> Stretch:
        stretch = Stretch(samples, self.position, self._restart)
        self.position += len(samples)
        self._restart = False
        return stretch
