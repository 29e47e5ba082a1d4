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
STATES_KEY = "kwscope_states"
"""In a file's metadata: the pairs that a user has stated, as a line of INPUT=OUTPUT each."""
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
    unsure: list[str]
    """As INPUT=OUTPUT, those that only their order told from another of their shape."""


def wire(inputs: Sequence[Port], outputs: Sequence[Port], stated: str = "") -> Wiring:
    """Pairs go as `stated`, then by name, as `state_in` and `state_out` do, then by shape and order."""
    if not inputs or not outputs or max(len(inputs), len(outputs)) > MAX_PORTS:
        raise ModelError(
            f"it has {len(inputs)} inputs and {len(outputs)} outputs, and may have 1 to {MAX_PORTS}; export it again"
        )
    takers, givers, lines = list(inputs), list(outputs), stated.splitlines()
    states: list[tuple[Port, Port]] = []
    rules: list[Callable[[Port, Port], bool]] = [
        lambda *pair: _named(*pair) in lines,
        _are_named_alike,
        lambda *pair: True,
    ]
    for rule in rules:
        settled = len(states)
        # From the end, since the audio and the scores come first and may have the shape of a state.
        for taker, giver in itertools.product(takers[::-1], givers[::-1]):
            is_free = min(len(takers), len(givers)) > 1 and taker in takers and giver in givers
            if is_free and taker.fits(giver) and rule(taker, giver):
                takers.remove(taker)
                givers.remove(giver)
                states.append((taker, giver))
    if unmet := set(lines) - {_named(*pair) for pair in states}:
        raise ModelError(
            f'"{min(unmet)[:80]}" is no input and output of one shape; its inputs are {_listed(inputs)}, '
            f"and its outputs {_listed(outputs)}"
        )
    if len(takers) > 1:
        raise ModelError(
            f"it has {len(takers)} inputs that no output returns to as state ({_listed(takers)}); export it with "
            "one input for the features or audio, and for each other an output of its shape and type"
        )
    by_order = states[settled:]
    unsure = [_named(*pair) for pair in by_order if sum(pair[0].fits(giver) for _, giver in by_order) > 1]
    return Wiring(takers[0], givers[0], states, unsure[::-1])


def _named(taker: Port, giver: Port) -> str:
    return f"{taker.name}={giver.name}"


def _listed(ports: Sequence[Port]) -> str:
    return ", ".join(f"{port.name[:40]} {format_shape(port.shape)}" for port in ports[:12])


def _are_named_alike(taker: Port, giver: Port) -> bool:
    first, second = (re.sub(r"[\W_]", "", _DIRECTION.sub("", port.name.lower())) for port in (taker, giver))
    # PyTorch's recurrent layers take h0 and give hn.
    return first != "" and (first == second or first.removesuffix("0") + "n" == second)
