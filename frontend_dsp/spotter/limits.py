"""Which configs the spotter's front end computes frame by frame."""

from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig

SPOTTER_DTYPE = "kws_fixed"


def keys_beyond_a_frame(config: FrontEndConfig) -> list[str]:
    """The keys in use that it does not compute in either arithmetic. Most look at the whole clip."""
    used = {
        "swap_bytes": config.swap_bytes,
        "input_limit": config.input_limit is not None,
        "peak_normalize": config.peak_normalize != "none",
        "preemphasis_scope": config.wraps,
        "padding": config.padding.startswith("center"),
        "top_db": config.top_db is not None,
        "deltas": config.deltas > 0,
        "cmvn": config.cmvn != "none",
        "unit_range": config.unit_range,
    }
    return [name for name, is_used in used.items() if is_used]


def spotter_refusals(config: FrontEndConfig) -> list[str]:
    """Why its fixed point cannot compute `config`; empty if it can."""
    problems = []
    if keys := keys_beyond_a_frame(config):
        problems.append(
            f"{SPOTTER_DTYPE} computes each frame from its own samples as they are, so has no {', '.join(keys)}; "
            "set dtype to float32"
        )
    if tables.mel_filterbank(config).min() < 0:
        problems.append(f"{SPOTTER_DTYPE} takes no negative weights in mel_matrix; set dtype to float32")
    return problems
