"""Deltas and normalisation in words, for whoever has to write them in C."""

from frontend_dsp.config.settings import FrontEndConfig

_DELTAS = {
    "regression": "the least-squares slope over {size} frames, with the end frames repeated; order 2 is order 1's",
    "kaldi": "the least-squares slope over {size} frames; for order 2, repeat the end frames first and apply it twice",
    "savgol": "the nth derivative of the polynomial of degree n that fits the nearest {size} frames inside the clip",
    "savgol_twice": "the least-squares slope of the nearest {size} frames inside the clip; order 2 is order 1's",
    "gradient": "half of the next frame less the one before, and a plain difference at each end; order 2 is order 1's",
    "difference": "each frame less the one before, and 0 for the first; order 2 is order 1's",
}
_SCOPES = {
    "clip": "of each coefficient over the clip",
    "all": "of all the clip's values",
    "sliding": "of each coefficient over the {size} frames about each frame, with the clip mirrored at its ends",
    "sliding_inside": "of each coefficient over the nearest {size} frames inside the clip",
}


def later_steps_in_words(config: FrontEndConfig) -> list[str]:
    """A sentence for each of `config.later_steps`, in the order in which they are computed."""
    spread = "their" if config.cmvn_scope == "sliding_inside" else "the result's"
    divide = f", then divide by {spread} standard deviation there plus {config.cmvn_epsilon:g}"
    how = _DELTAS[config.delta_method].format(size=2 * config.delta_width + 1)
    deltas = {"deltas": f"append deltas up to order {config.deltas} to each frame: {how}"}
    normalization = {
        "cmvn": f"subtract the mean {_SCOPES[config.cmvn_scope].format(size=config.cmvn_window)}"
        + divide * (config.cmvn == "mean_variance"),
        "feature_mean": "subtract the header's feature_mean from each frame",
        "feature_std": "divide each frame by the header's feature_std",
    }
    steps = deltas | normalization if config.cmvn_after_deltas else normalization | deltas
    steps["unit_range"] = "shift and scale the clip's features to span 0..1"
    return [f"{name}: {step}" for name, step in steps.items() if name in config.later_steps]
