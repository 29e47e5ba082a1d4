"""Settings for deltas, normalisation and a pre-emphasis that wraps, in any combination."""

from hypothesis import strategies as st

from frontend_dsp.config.settings import KEYS

PLAIN = {
    **{"preset": "tensorflow", "sample_rate": 8000, "frame_size": 100, "frame_step": 80, "win_func": "hamming"},
    **{"n_mels": 8, "n_mfcc": 5},
}


@st.composite
def later_steps(draw, *, whole_clip=True):
    """Without `whole_clip`, only what depends on nearby frames."""
    settings = {
        "deltas": draw(st.integers(0, 2)),
        "delta_method": draw(st.sampled_from(KEYS["delta_method"].choices)),
        "delta_width": draw(st.integers(1, 4)),
        "cmvn": draw(st.sampled_from(KEYS["cmvn"].choices)),
        "cmvn_scope": draw(st.sampled_from(KEYS["cmvn_scope"].choices[0 if whole_clip else 2 :])),
        "cmvn_window": draw(st.sampled_from([3, 9, 101])),
        # Two frames that happen to be alike would otherwise magnify float32's rounding past any tolerance.
        "cmvn_epsilon": 0.05,
        "cmvn_after_deltas": draw(st.booleans()),
    }
    width = PLAIN["n_mfcc"] * (1 + settings["deltas"] * settings["cmvn_after_deltas"])
    optional = {
        "feature_mean": st.just(list(range(width))),
        "feature_std": st.sampled_from([3, list(range(1, width + 1))]),
        "preemphasis": st.just(0.9),
        "padding": st.sampled_from(["end", "center_zeros"]),
    }
    if whole_clip:
        optional |= {"unit_range": st.just(True), "preemphasis_scope": st.just("wrap")}
    return settings | draw(st.fixed_dictionaries({}, optional=optional))
