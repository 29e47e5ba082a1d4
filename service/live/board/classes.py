"""A board's classes in the host's terms."""

from collections.abc import Sequence

import numpy as np

from frontend_dsp.arrays import Float32
from service.board.differences import label_order


class BoardClasses:
    """The host's labels in the host's order, then those that only the board has."""

    def __init__(self, board_labels: Sequence[str], host_labels: Sequence[str]) -> None:
        """A board that names no labels is taken to have the host's."""
        board_labels = board_labels or host_labels
        self.board_count = len(board_labels)
        order = label_order(board_labels, host_labels)
        self.spellings = [
            label if index is None else host_labels[index] for label, index in zip(board_labels, order, strict=True)
        ]
        """For each of the board's labels, the host's way of writing it."""
        self.labels = tuple(dict.fromkeys([*host_labels, *self.spellings]))
        positions = {label: position for position, label in enumerate(self.labels)}
        self._targets = [positions[label] for label in self.spellings]

    def arrange(self, scores: Float32) -> Float32:
        """From the board's order to that of `labels`. A class that the board lacks scores 0."""
        return np.bincount(self._targets, scores, len(self.labels)).astype(np.float32)
