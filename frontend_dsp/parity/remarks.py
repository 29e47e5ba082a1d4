"""What the evidence leaves open about an explanation: settings that give the same numbers, and limits not reached."""

from dataclasses import replace

import numpy as np

from frontend_dsp.board.arithmetic import spectrum_gain
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.frontend import LOG_FACTORS, FrontEnd
from frontend_dsp.parity.causes import GAIN_BEFORE_LOG, Cause
from frontend_dsp.parity.evidence import Evidence, clips_at
from frontend_dsp.parity.search.explaining import Explanation, Search
from frontend_dsp.parity.search.pruning import as_good
from frontend_dsp.parity.search.settings import FLOORS, settings_of
from frontend_dsp.parity.search.starts import with_preset

_LIMITS = ("top_db", "output_min", "output_max")


def with_remarks(cause: Cause, ours: FrontEndConfig, found: Explanation, search: Search, evidence: Evidence) -> Cause:
    theirs = found.config
    if "log_mel_limit" in cause.settings and (side := _only_side_reached(theirs, evidence)):
        cause = _with(cause, f"This audio reaches only the {side} of those limits.")
    if theirs.n_dct or theirs.log == "none":
        return cause
    # In log-mel, a gain before the logarithm is an offset after it, until a floor is reached.
    per_neper = float(LOG_FACTORS[theirs.log] * theirs.output_scale)
    if "input_scale" in cause.settings:
        ungained = theirs.replace(input_scale=ours.input_scale)
        offset = per_neper * float(np.log(spectrum_gain(theirs) / spectrum_gain(ungained)))
        if as_good(search, found, {"input_scale": ours.input_scale, "output_offset": theirs.output_offset + offset}):
            sentence = f"An offset of {offset:+.4g} after the logarithm gives the same numbers."
            return _with(cause, sentence, ("log", "arithmetic"))
    if "output_offset" in cause.settings:
        nepers = (theirs.output_offset - ours.output_offset) / per_neper / (2 if theirs.spectrum == "power" else 1)
        gain = float(np.exp(np.clip(nepers, -50, 50)))
        if as_good(search, found, {"input_scale": theirs.input_scale * gain, "output_offset": ours.output_offset}):
            sentence = f"On this audio, samples {gain:.3g} times the host's give the same numbers as that offset."
            return _with(cause, sentence, GAIN_BEFORE_LOG)
    return cause


def with_library_floor(ours: FrontEndConfig, found: Explanation, search: Search) -> FrontEndConfig:
    """The config to write. A logarithm needs some floor, and where none is reached a library's own is the likeliest."""
    theirs = found.config
    if theirs.preset == ours.preset or theirs.dtype != "float32":
        return theirs
    library = with_preset(settings_of(theirs), theirs.preset)
    return (as_good(search, found, {name: library[name] for name in FLOORS}) or found).config


def unreached_limits(ours: FrontEndConfig, found: Explanation, evidence: Evidence) -> list[str]:
    """Notes on limits that the other side is likely to have, though nothing here shows them."""
    theirs, values = found.config, found.units.features(evidence.features)
    library = PRESETS[theirs.preset].settings if theirs.preset != ours.preset else {}
    if unseen := [name for name in _LIMITS if library.get(name) is not None and getattr(theirs, name) is None]:
        listed = " and ".join(f'"{name}": {library[name]:g}' for name in unseen)
        return [f"The {theirs.preset} preset also has {listed}. This audio does not show that, so it is left out."]
    is_mapped = (theirs.output_scale, theirs.output_offset) != (ours.output_scale, ours.output_offset)
    if is_mapped and not theirs.n_dct and np.nanmin(values) >= 0 and 0.5 < np.nanmax(values) <= 1:
        ends = [end for end, limit in (("0", theirs.output_min), ("1", theirs.output_max)) if limit is None]
        if ends:
            return [
                f"The values lie between 0 and 1, which such front ends often have as limits. This audio does not "
                f"reach {' or '.join(ends)}, so no limit is named there; compare louder and quieter audio to tell."
            ]
    return []


def _with(cause: Cause, sentence: str, stages: tuple[str, ...] = ()) -> Cause:
    alternatives = dict.fromkeys(stage for stage in (*cause.alternatives, *stages) if stage != cause.stage)
    return replace(cause, message=f"{cause.message} {sentence}", alternatives=tuple(alternatives))


def _only_side_reached(config: FrontEndConfig, evidence: Evidence) -> str:
    if config.log_mel_limit is None:
        return ""
    clips = clips_at(evidence.clips, evidence.rate, config.sample_rate)
    log_mel = np.stack([FrontEnd(config).stages(clip).log_mel for clip in clips])
    lower, upper = (np.isclose(log_mel, sign * config.log_mel_limit).any() for sign in (-1, 1))
    return "" if lower == upper else "lower" if lower else "upper"
