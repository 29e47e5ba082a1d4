"""The range that one int8 scale should span on a model's input."""

import numpy as np

from frontend_dsp.arrays import Float32
from service.models.int8.network import HIGHEST, LOWEST
from service.models.windowed import WindowedModel

_SHARES_OF_THE_LOWEST = (0.7, 0.5, 0.35)
# A narrower range must earn its place: audio quieter than the given features may need the rest.
_LEAST_GAIN = 0.8
_MOST_TRIED = 300


def within_best_range(model: WindowedModel, features: Float32) -> Float32:
    """`features`, with the lowest raised if finer steps for the rest then keep the model's scores better.

    Digital silence puts the first MFCC far below anything that a microphone gives, and can take most of the range.
    """
    tried, lowest, highest = features[:_MOST_TRIED], float(features.min()), float(features.max())
    if not lowest < 0 < highest:
        return features
    wanted = model.scores(tried)

    def shift(floor: float) -> float:
        step = np.float32((highest - floor) / (HIGHEST - LOWEST))
        return moved_probability(model.scores(np.rint(np.maximum(tried, floor) / step) * step), wanted)

    best, least = lowest, shift(lowest)
    for floor in (share * lowest for share in _SHARES_OF_THE_LOWEST):
        if (moved := shift(floor)) < _LEAST_GAIN * least:
            best, least = floor, moved
    return np.maximum(features, best)


def moved_probability(scores: Float32, wanted: Float32) -> float:
    """The mean share of probability that moves between classes; about as many answers change."""
    return float(np.abs(scores - wanted).sum(axis=1).mean()) / 2
