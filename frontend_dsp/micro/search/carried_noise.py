"""The noise estimate that earlier audio left behind, found from its effect on the first frames."""

import numpy as np

from frontend_dsp.micro.levels import CLIP_OUTPUTS, Levels, features_of
from frontend_dsp.micro.search.guess import Guess
from frontend_dsp.micro.search.trials import Trials

_FRAMES = 48
_TRIED_AT_ONCE = 17
_NARROWINGS = 5
_ESTIMATE_BITS = 32


def with_carried_noise(trials: Trials, guess: Guess, scale: float, offset: float) -> Guess:
    """Bands do not affect one another, so each narrows down its own estimate, and all do so at once.

    The other side's values are `scale * feature + offset`.
    """
    config, levels = guess.config, Levels(guess.config)
    amplitudes = trials.amplitudes(guess)[: _FRAMES * guess.keep_every]
    other = trials.other[:, : len(amplitudes[:: guess.keep_every])].swapaxes(0, 1)[:, None]
    tried = np.repeat(amplitudes[:, None], _TRIED_AT_ONCE, axis=1)
    if config.micro_output in CLIP_OUTPUTS:
        # These couple the bands, but are a straight line within one clip.
        config = config.replace(micro_output="raw")
        line = trials.scaled_fit(trials.features(guess.changed(micro_output="raw")))
        scale, offset = line.scale, line.offset

    reach = _ESTIMATE_BITS / 2
    best_bits = np.full(amplitudes.shape[1:], reach)
    for _ in range(_NARROWINGS):
        bits = np.clip(best_bits + np.linspace(-reach, reach, _TRIED_AT_ONCE)[:, None, None], 0, _ESTIMATE_BITS)
        outputs = levels.outputs(tried, (2**bits - 1).astype(np.int64))[:: guess.keep_every][: len(other)]
        features = np.clip(features_of(config, outputs) * scale + offset, trials.low, trials.high)
        # The first frame may hold samples from before the audio, and a filter's memory of them.
        errors = trials.excess(other - features)[1:].sum(axis=0)
        is_best = errors == errors.min(axis=0)
        best_bits = (bits * is_best).sum(axis=0) / is_best.sum(axis=0)
        reach *= 3 / (_TRIED_AT_ONCE - 1)
    return guess.changed(noise=(2**best_bits - 1).astype(np.int64))
