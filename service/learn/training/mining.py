"""Random cuts of talk are soon easy. The few that sound like keywords are what causes false alarms."""

import math
from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

from frontend_dsp.arrays import Float32
from service.learn.training.backgrounds import CROWD_SIZES, Talkers
from service.learn.training.corpus import FIRST_KEYWORD_CLASS
from service.learn.training.examples import ExampleMaker, Windows

# Each kind is ranked on its own, or single talkers, the harder, would be all that is kept.
_SHARES = {"talk": 0.9, "crowd": 0.1}
# A detector averages, so what scores high for a moment is no false alarm.
_WINDOWS_AVERAGED = 12
_WINDOWS_A_CUT = 100
_CUTS_AT_ONCE = 16
_KEPT_SHARE = 0.125


def find_hard_talk(examples: ExampleMaker, cuts: int, scores_of: Callable[[Float32], Float32]) -> list[Talkers]:
    """Hears `cuts` fresh stretches of talk and of crowds, and returns the worst window of the worst ones.

    `scores_of` turns audio [n, samples] into probabilities [n, windows, classes].
    """
    rng, backgrounds, own = examples.rng, examples.backgrounds, examples.windows
    windows = Windows(own.clip_samples, own.hop_samples, _WINDOWS_A_CUT if own.count > 1 else 1)
    hard = []
    for kind, share in _SHARES.items():
        found: list[tuple[float, int, Talkers]] = []
        for _ in range(math.ceil(share * cuts / _CUTS_AT_ONCE)):
            sizes = rng.integers(*CROWD_SIZES, _CUTS_AT_ONCE) if kind == "crowd" else [1] * _CUTS_AT_ONCE
            drawn = [backgrounds.draw_talkers(size) for size in map(int, sizes)]
            scores = scores_of(np.stack([backgrounds.talk(talkers, windows.length) for talkers in drawn]))
            means = uniform_filter1d(scores[..., FIRST_KEYWORD_CLASS:], _WINDOWS_AVERAGED, axis=1, mode="constant")
            alarms = means.max(axis=2)
            found += zip(alarms.max(axis=1), alarms.argmax(axis=1).tolist(), drawn, strict=True)
        worst = sorted(found, key=lambda entry: -entry[0])[: math.ceil(_KEPT_SHARE * len(found))]
        hard += [talkers.later(window * windows.hop_samples) for _, window, talkers in worst]
    return hard
