"""What a connection tells its subscribers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from mcu_bridge.protocol import ConsoleLine, Scores

LinkState = Literal["connecting", "connected", "silent", "reconnecting", "ended"]


@dataclass(frozen=True)
class StateChange:
    state: LinkState
    message: str = ""
    """What is wrong, and how to mend it."""


@dataclass(frozen=True)
class HeardAudio:
    """From the board's microphone."""

    samples: NDArray[np.int16]
    position: int
    """It never wraps, and runs on through a reset or an unplug, so each gap shows with its length."""
    rate: int
    stream: object = field(default=None, compare=False, repr=False)
    """The `Listening` that heard it; None for unchanged firmware."""


@dataclass(frozen=True)
class Window:
    """The board's results for one live window."""

    position: int
    """Where it ends, on the clock of the stream's audio."""
    scores: Scores | None
    features: Float32 | None
    """[rows, coefficients]: the frames that the hop brought in."""
    restart: bool
    """Whether the board began afresh since the last window."""
    stream: object = field(compare=False, repr=False)


@dataclass(frozen=True)
class Spotted:
    """A keyword that the board's own detector found. It comes before the `Window` on which it fired."""

    position: int
    """Where that window ends."""
    label: int
    """An index into the hello's labels. Unchecked."""
    score: float
    """From 0 to 1."""
    stream: object = field(compare=False, repr=False)


@dataclass(frozen=True)
class StreamFailed:
    message: str


@dataclass(frozen=True)
class Verdict:
    """One result that unchanged firmware printed: a label, scores, or both."""

    label: str | None = None
    score: float | None = None
    """Of `label`, from 0 to 1."""
    labels: tuple[str, ...] = ()
    """Of `scores`; empty where the firmware does not name them."""
    scores: tuple[float, ...] = ()
    time: float | None = None
    """Seconds on the board's own clock."""
    is_event: bool = False
    """The firmware prints once for each word, rather than on every loop."""
    inference_ms: float | None = None


LinkEvent = StateChange | ConsoleLine | HeardAudio | Window | Spotted | StreamFailed | Verdict


def probabilities(scores: Scores) -> Float32:
    """From 0 to 1 and finite, whatever the board's arithmetic did."""
    return softmax(scores.values.real) if scores.are_logits else np.clip(np.nan_to_num(scores.values.real), 0, 1)


def softmax(logits: Float32) -> Float32:
    values = np.nan_to_num(logits).astype(np.float64)
    if len(values) <= 1:
        return ((1 + np.tanh(values / 2)) / 2).astype(np.float32)
    weights = np.exp(values - values.max())
    return (weights / weights.sum()).astype(np.float32)
