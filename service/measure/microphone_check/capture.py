"""Some seconds of a source as it gave them, with the rate at which they really came."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from frontend_dsp.arrays import Float32
from service.sources.source import Block

_SHORTEST_TIMED_SECONDS = 2.0


@dataclass(frozen=True)
class Capture:
    name: str
    audio: Float32
    rate: int
    true_rate: int | None = None
    """Samples a second by this computer's clock."""
    lost_seconds: float = 0.0


def true_rate(blocks: Sequence[Block]) -> int | None:
    """Blocks come late but never early, so the most punctual of the first and of the last third give the rate."""
    ends = np.array([block.position + len(block.samples) for block in blocks])
    times = np.array([block.arrived for block in blocks])
    third = len(blocks) // 3
    if not third or times[-1] - times[0] < _SHORTEST_TIMED_SECONDS:
        return None
    lateness = times - ends * (times[-1] - times[0]) / (ends[-1] - ends[0])
    early, late = lateness[:third].argmin(), lateness[-third:].argmin() - third
    return round((ends[late] - ends[early]) / (times[late] - times[early])) if times[late] > times[early] else None
