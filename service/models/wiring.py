"""Which of a network's inputs takes the audio or features, and which outputs return to the others as state."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from service.errors import ModelError
from service.models.runtime import Shape, format_shape

MAX_PORTS = 256
_DIRECTION = re.compile(
    r"serving_default|inputs?|outputs?|prev(?:ious)?|next|new|old|past|present|(?<![a-z])(?:in|out|[rn])(?![a-z])"
)


@dataclass(frozen=True)
class Port:
    name: str
    shape: Shape
    dtype: str
    zero: int = 0
    """The integer that stands for 0."""

    def zeros(self) -> NDArray[Any]:
        return np.full([size or 1 for size in self.shape], self.zero, self.dtype)

    def fits(self, other: "Port") -> bool:
        """An exporter often leaves an output's sizes unstated."""
        sizes = zip(self.shape, other.shape, strict=False)
        same_sizes = len(self.shape) == len(other.shape) and all(None in pair or pair[0] == pair[1] for pair in sizes)
        return self.dtype == other.dtype and (same_sizes or not other.shape)


@dataclass(frozen=True)
class Wiring:
    source: Port
    scores: Port
    states: list[tuple[Port, Port]]
    """Each as the input that takes it, and the output that gives the next."""


def wire(inputs: Sequence[Port], outputs: Sequence[Port]) -> Wiring:
    """Pairs go by name, as `state_in` and `state_out` do, and the rest by shape and order."""
    if not inputs or not outputs or max(len(inputs), len(outputs)) > MAX_PORTS:
        raise ModelError(
            f"it has {len(inputs)} inputs and {len(outputs)} outputs, and may have 1 to {MAX_PORTS}; export it again"
        )
    takers, givers, states = list(inputs), list(outputs), []
    rules: list[Callable[[Port, Port], bool]] = [_are_named_alike, lambda taker, giver: True]
    for rule in rules:
        # From the end, since the audio and the scores come first and may have the shape of a state.
        for taker, giver in itertools.product(takers[::-1], givers[::-1]):
            is_free = len(takers) > 1 < len(givers) and taker in takers and giver in givers
            if is_free and taker.fits(giver) and rule(taker, giver):
                takers.remove(taker)
                givers.remove(giver)
                states.append((taker, giver))
    if len(takers) > 1:
        names = ", ".join(f"{port.name[:40]} {format_shape(port.shape)}" for port in takers[:8])
        raise ModelError(
            f"it has {len(takers)} inputs that no output returns to as state ({names}); export it with one input "
            "for the features or audio, and an output of the same shape and type for each other input"
        )
    return Wiring(takers[0], givers[0], states)


def _are_named_alike(taker: Port, giver: Port) -> bool:
    first, second = (re.sub(r"[\W_]", "", _DIRECTION.sub("", port.name.lower())) for port in (taker, giver))
    # PyTorch's recurrent layers take h0 and give hn.
    return first != "" and (first == second or first.removesuffix("0") + "n" == second)
