"""The front ends that models are trained with, apart from their sizes."""

from dataclasses import dataclass, field
from typing import Any

from frontend_dsp import PRESETS
from service.convert.importing.pulp_training import PULP_LIBROSA

PULP = "pulp_librosa"
FIXED = "fixed"
NORMALISATIONS: dict[str, dict[str, Any]] = {
    "": {},
    "each coefficient": {"cmvn": "mean_variance"},
    "mean": {"cmvn": "mean"},
    "whole clip": {"cmvn": "mean_variance", "cmvn_scope": "all"},
    "sliding": {"cmvn": "mean_variance", "cmvn_scope": "sliding"},
    FIXED: {},
}
LOG_GUARDS = (1e-6, 1e-5, 1e-8, 1e-10, 1e-3)
"""What people add before a logarithm of their own."""


@dataclass(frozen=True)
class Convention:
    preset: str
    keys: dict[str, Any] = field(default_factory=dict)
    is_rare: bool = False
    """A board's, one benchmark's or one project's variant of a library's features."""
    is_tried_first: bool = True
    takes_normalisation: bool = False
    """Whether normalisations and deltas are tried on it from the start. They hide what tells the others from it."""

    @property
    def own(self) -> dict[str, Any]:
        return {**PRESETS[self.preset].settings, **self.keys}

    @property
    def is_log_mel_only(self) -> bool:
        return self.own.get("n_dct") == 0


_OWN_LOG = {"n_dct": 0, "top_db": None, "log_floor": 0, "log_offset": LOG_GUARDS[0]}

CONVENTIONS: dict[str, Convention] = {
    **{name: Convention(name, is_rare=True) for name in ("gap_sdk", "mlperf_tiny", "cmsis_dsp", "odda")},
    **{name: Convention(name) for name in ("tensorflow_op", "torchaudio", "torchaudio_log", "kaldi")},
    **{
        name: Convention(name, takes_normalisation=True) for name in ("tensorflow", "librosa", "python_speech_features")
    },
    PULP: Convention(str(PULP_LIBROSA["preset"]), PULP_LIBROSA, is_rare=True),
    "librosa_log": Convention("librosa", {**_OWN_LOG, "log": "natural"}),
    "librosa_log10": Convention("librosa", {**_OWN_LOG, "log": "log10"}),
    **{name: Convention(name) for name in ("micro_speech", "mlperf_streaming")},
    **{
        name: Convention(name, is_tried_first=False)
        for name in (
            "sonopy",
            "speechpy",
            *(f"edge_impulse_{one}" for one in ("mfcc_v2", "mfcc_v4", "mfe_v3", "mfe_v4")),
        )
    },
}
"""What `Candidate.preset` may be. The microfrontend's step is searched, so micro_wake_word is among them."""
