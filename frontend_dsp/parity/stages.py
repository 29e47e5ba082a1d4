"""What the values between the steps, where a board sends them, say about the place of a fault."""

import contextlib
from dataclasses import replace

import numpy as np

from frontend_dsp.board.front_end import board_front_end
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.causes import STAGES, Cause
from frontend_dsp.parity.evidence import Evidence, clips_at
from frontend_dsp.parity.search.descent import Budget
from frontend_dsp.parity.search.explaining import Search
from frontend_dsp.parity.search.normalizing import UNNORMALIZED
from frontend_dsp.parity.search.settings import Settings, changed, settings_of
from frontend_dsp.parity.units import Units

_LAST_STAGE_IN = {"spectrum": "spectrum", "mel": "mel", "log_mel": "log"}
# In nepers, for nine in ten values.
_AGREES_WITHIN = {"float32": 0.002, "float16": 0.05}
_AGREES_OTHERWISE = 0.3


def stage_agreement(config: FrontEndConfig, evidence: Evidence) -> dict[str, bool]:
    """For each stage that was sent, in order, whether it is the host's."""
    if not evidence.stages:
        return {}
    front_ends = [FrontEnd(config)]
    with contextlib.suppress(ConfigError):
        front_ends.append(board_front_end(config))
    clips = clips_at(evidence.clips, evidence.rate, config.sample_rate)
    computed = [[front_end.stages(clip) for clip in clips] for front_end in front_ends]
    limit = _AGREES_WITHIN.get(config.dtype, _AGREES_OTHERWISE)
    return {
        name: any(_gap(name, np.stack([getattr(one, name) for one in host]), other) <= limit for host in computed)
        for name in _LAST_STAGE_IN
        if (other := evidence.stages.get(name)) is not None
    }


def _gap(name: str, host: np.ndarray, other: np.ndarray) -> float:
    count = min(host.shape[1], other.shape[1])
    if host.shape[2] != other.shape[2] or not count:
        return np.inf
    host, other = host[:, :count], other[:, :count]
    if name != "log_mel":
        floor = 1e-7 * host.max(axis=2, keepdims=True) + 1e-30
        host, other = np.log(host + floor), np.log(np.abs(other) + floor)
    return float(np.quantile(np.nan_to_num(np.abs(host - other), nan=1e9), 0.9))


def hints_from_stages(config: FrontEndConfig, evidence: Evidence, seconds: float) -> list[Settings]:
    """Settings to start from. Log-mel shows every band apart, which a few cepstral coefficients do not."""
    sizes = {}
    if (spectrum := evidence.stages.get("spectrum")) is not None and spectrum.shape[2] != config.n_fft // 2 + 1:
        sizes["n_fft"] = 2 * (spectrum.shape[2] // 2 * 2)
    log_mel = evidence.stages.get("log_mel")
    if log_mel is None or not config.n_dct:
        return [changed(settings_of(config), sizes)] if sizes else []
    try:
        undone = config.replace(**sizes, **UNNORMALIZED, n_dct=0, n_mels=log_mel.shape[2], n_mfcc=log_mel.shape[2])
    except ConfigError:
        return []
    found = Search(undone, Evidence(evidence.clips, evidence.rate, log_mel), [Units()]).run(Budget(seconds))
    if found is None or found.config.n_dct:
        return []
    later = {name: getattr(config, name) for name in (*UNNORMALIZED, "n_mfcc")}
    return [changed(settings_of(found.config), {"n_dct": found.config.n_mels, **later})]


def narrowed(causes: list[Cause], agreement: dict[str, bool]) -> list[Cause]:
    """Of the stages that give the same features, keep those that the intermediate values allow."""
    first_wrong = next((name for name, agrees in agreement.items() if not agrees), None)
    right = list(agreement)[: list(agreement).index(first_wrong)] if first_wrong else list(agreement)
    earliest = STAGES.index(_LAST_STAGE_IN[right[-1]]) + 1 if right else 0
    latest = STAGES.index(_LAST_STAGE_IN[first_wrong]) if first_wrong and len(causes) == 1 else len(STAGES)
    result = []
    for cause in causes:
        stages = [stage for stage in (cause.stage, *cause.alternatives) if stage in STAGES[earliest : latest + 1]]
        if stages and stages[0] != cause.stage:
            note = f" The intermediate values place this factor in the {stages[0]} stage."
            cause = replace(
                cause, message=cause.message + note, on_board=f"Remove the factor from the {stages[0]} stage."
            )
        result.append(replace(cause, stage=stages[0], alternatives=tuple(stages[1:])) if stages else cause)
    return result
