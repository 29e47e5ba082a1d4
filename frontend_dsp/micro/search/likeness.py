"""How like a microfrontend's some values are, whatever its settings: enough to tell how a dump is arranged."""

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import FrontEnd

_PLAIN = {"noise_reduction": False, "pcan": False, "log": "natural"}
_SECONDS = 3


def unlikeness_db(config: FrontEndConfig, clips: Float32, values: Float64) -> float:
    """The share of the variance of `values` [clips, frames, bands] that a straight line from the config's leaves."""
    config = config.replace(n_mels=values.shape[2], micro_output="raw")
    share = min(1.0, _SECONDS * config.sample_rate / clips.shape[1])
    clips, values = clips[:, : int(share * clips.shape[1])], values[:, : max(1, int(share * values.shape[1]))]
    values = np.nan_to_num(values, posinf=0, neginf=0)
    likeness = 0.0
    for ours in (FrontEnd(config).compute(clips), FrontEnd(config.replace(**_PLAIN)).compute(clips)):
        count = min(ours.shape[1], values.shape[1])
        # The other side may have another frame step, or no logarithm.
        stretched = ours[:, np.linspace(0, ours.shape[1] - 1, values.shape[1]).round().astype(int)]
        for theirs in (values, np.log1p(values - values.min())):
            likeness = max(likeness, _correlation(ours[:, :count], theirs[:, :count]), _correlation(stretched, theirs))
    return float(10 * np.log10(1.0001 - likeness**2))


def _correlation(ours: Float32, theirs: Float64) -> float:
    return float(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]) if np.ptp(ours) and np.ptp(theirs) else 0.0
