"""What a model asks of a runtime, and batches of any size on one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from service.errors import ModelError

Shape = tuple[int | None, ...]
Run = Callable[[NDArray[Any]], NDArray[Any]]
MAX_TENSOR_BYTES = 256_000_000
TRIAL_SECONDS = 2
TOO_SLOW = f"one call of its network takes over the limit of {TRIAL_SECONDS} s; check its loops, and export it again"


@dataclass(frozen=True)
class Quantisation:
    scale: float
    zero_point: float


class Runtime(Protocol):
    """A network with one tensor in and one out, which keeps nothing between calls."""

    provider: str
    input_dtype: np.dtype[Any]
    input_shape: Shape
    """None stands for an axis of any size."""

    def run(self, tensor: NDArray[Any]) -> NDArray[Any]:
        """Raises `ModelError` if the network fails."""


class FileRuntime(Runtime, Protocol):
    """A model file's network, which may have state. Its `run` starts afresh each time."""

    has_state: bool
    silence: NDArray[Any]
    """The smallest input that it takes, all zeros."""

    def start(self) -> Run:
        """A function like `run` with a fresh state of its own, which it carries from call to call."""


def format_shape(shape: Shape) -> str:
    return "[" + ", ".join("n" if size is None else str(size) for size in shape) + "]"


def check_tensor_size(name: str, shape: Shape, item_bytes: int) -> None:
    if math.prod(size or 1 for size in shape) * item_bytes > MAX_TENSOR_BYTES:
        raise ModelError(
            f'its tensor "{name[:60]}", {format_shape(shape)}, is over the limit of {MAX_TENSOR_BYTES // 10**6} MB; '
            "export it for one clip at a time"
        )


class BatchedNetwork:
    """Runs any number of examples of `example_shape`, whatever batch size the graph was exported with."""

    def __init__(self, network: Runtime, example_shape: tuple[int, ...]) -> None:
        self._network = network
        self._example_shape = example_shape
        self._has_batch_axis = len(example_shape) < len(network.input_shape)
        self.fixed_batch = network.input_shape[0] if self._has_batch_axis else 1
        probe = np.zeros((2, math.prod(example_shape)), network.input_dtype)
        self.n_outputs = self._run_padded(probe[:1], self.fixed_batch or 1).shape[1]
        if self.fixed_batch is None and not self._really_takes_batches(probe):
            self.fixed_batch = 1

    @property
    def call_shape(self) -> tuple[int, ...]:
        """The smallest input that the graph itself takes."""
        return (self.fixed_batch or 1, *self._example_shape) if self._has_batch_axis else self._example_shape

    def run(self, examples: NDArray[Any]) -> NDArray[Any]:
        """Raw outputs [n, n_outputs] for at least one example."""
        size = self.fixed_batch or len(examples)
        if size == len(examples):
            return self._run_padded(examples, size)
        return np.concatenate([self._run_padded(examples[i : i + size], size) for i in range(0, len(examples), size)])

    def _really_takes_batches(self, probe: NDArray[Any]) -> bool:
        # Exporters often declare a free batch and leave a Reshape to 1 inside.
        try:
            return bool(self._run_padded(probe, 2).shape == (2, self.n_outputs))
        except ModelError:
            return False

    def _run_padded(self, examples: NDArray[Any], size: int) -> NDArray[Any]:
        count = len(examples)
        if count < size:
            examples = np.concatenate([examples, np.zeros((size - count, *examples.shape[1:]), examples.dtype)])
        shape = (size, *self._example_shape) if self._has_batch_axis else self._example_shape
        output = self._network.run(examples.reshape(shape))
        if output.dtype.kind not in "fiu" or not output.size or output.size % size:
            raise ModelError(f"its first output, {list(output.shape)}, is not one score per class; export the scores")
        return output.reshape(size, -1)[:count]
