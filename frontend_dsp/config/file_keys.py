"""The keys that a file may hold, and reading each on its own."""

import dataclasses
import difflib
import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from frontend_dsp.config.keys import Key, quote
from frontend_dsp.config.presets import PRESETS
from frontend_dsp.config.sdk_dialects import GENERATOR_KEYS, SDK_KEYS
from frontend_dsp.config.settings import KEYS
from frontend_dsp.errors import ConfigError

MAX_KEYS = 500
REMARK_PATTERN = r"^([$_#/]|(comments?|description|notes?|name)$)"

FILE_KEYS: dict[str, Key] = {
    "config_version": Key("file", "Version of this file format.", "integer", 1, 10**6),
    "preset": Key("file", "The library whose conventions fill in the rest.", "choice", choices=tuple(PRESETS)),
    **KEYS,
    "fmax": dataclasses.replace(KEYS["fmax"], meaning=KEYS["fmax"].meaning + " null is half the rate.", nullable=True),
    **SDK_KEYS,
}
_FIRST_KEYS = {name for name, key in FILE_KEYS.items() if key.since == 1}
_FOLLOW_OTHER_KEYS = {"window_size", "n_mfcc"}
NULL_MEANS_UNSET = {*_FOLLOW_OTHER_KEYS, "fmin", "n_fft", "n_dct", "preset", "lifter_coeff"}
_NAMES_ELSEWHERE = {
    "sample_rate": ("sr", "fs", "rate", "samp_freq", "sampling_rate"),
    "frame_size": ("win_length", "frame_length", "window_length", "winlen"),
    "frame_step": ("hop_length", "hop_size", "hop", "stride", "window_stride", "frame_shift", "winstep"),
    "n_fft": ("fft_size", "fft_length"),
    "n_mels": ("nfilt", "num_mel_bins", "num_bins", "bands", "n_bands"),
    "n_mfcc": ("numcep", "num_ceps", "dct_coefficient_count", "n_coeffs"),
    "fmin": ("lowfreq", "low_freq", "lower_edge_hertz"),
    "fmax": ("highfreq", "high_freq", "upper_edge_hertz"),
    "preemphasis": ("preemph", "preemph_coeff", "preemp_factor"),
    "lifter": ("ceplifter", "cepstral_lifter"),
    "padding": ("center", "pad_mode", "snip_edges"),
    "spectrum": ("power",),
    "mel_scale": ("htk",),
    "log": ("log_mels",),
}
_SETTING_NAMES = {*FILE_KEYS, *itertools.chain(*_NAMES_ELSEWHERE.values())}


@dataclass
class StatedKeys:
    values: dict[str, Any] = field(default_factory=dict)
    """What could be read, in plain form."""
    faulty: set[str] = field(default_factory=set)
    """The keys whose values are unknown because of `problems`."""
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    """The keys under which settings are nested."""
    sections_are_meant: bool = False
    """Whether those are surely for kwscope, and not another tool's part of the file."""

    def about_sections(self) -> str:
        shown = [*map(quote, self.sections[:5]), *["others"] * (len(self.sections) > 5)]
        names = " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
        fix = "move them there" if len(shown) == 1 else "copy the set that you mean into a file of its own"
        return f"settings are nested under {names}, but are read at the top level only; {fix}"


def is_remark(name: str) -> bool:
    return bool(re.match(REMARK_PATTERN, name.strip().lower()))


def read_keys(settings: Mapping[str, Any]) -> StatedKeys:
    if len(settings) > MAX_KEYS:
        raise ConfigError(f"there are {len(settings)} keys, and a config has at most {MAX_KEYS}; is it the right file?")
    stated = StatedKeys()
    for written, value in settings.items():
        name = written.strip().lower()
        if is_remark(name):
            continue
        if value is None and name in NULL_MEANS_UNSET:
            if name not in _FOLLOW_OTHER_KEYS:
                stated.warnings.append(f"{name} is null, so its default is used; give it a value or leave it out")
        elif name in FILE_KEYS:
            _read_key(stated, written, name, value)
        elif _holds_settings(value):
            stated.sections.append(written)
            plain = isinstance(value, dict) and bool(value.keys() & _FIRST_KEYS & KEYS.keys())
            stated.sections_are_meant |= plain or _meant_key(name) is not None
        elif meant := _meant_key(name):
            stated.problems.append(f"unknown key {quote(written)}; did you mean {quote(meant)}?")
            stated.faulty.add(meant)
        elif near := _nearest(name, FILE_KEYS):
            # Only a warning: a file from before that key came may hold such a name, and must still open.
            stated.warnings.append(f"unknown key {quote(written)} is ignored; did you mean {quote(near)}?")
        else:
            stated.warnings.append(f"unknown key {quote(written)} is ignored; start its name with _ to mark a remark")
    return stated


def _holds_settings(value: Any, depth: int = 4) -> bool:
    if not depth or not isinstance(value, dict | list):
        return False
    if isinstance(value, dict) and any(str(name).strip().lower() in _SETTING_NAMES for name in value):
        return True
    return any(_holds_settings(inner, depth - 1) for inner in (value.values() if isinstance(value, dict) else value))


def _read_key(stated: StatedKeys, written: str, name: str, value: Any) -> None:
    try:
        parsed = FILE_KEYS[name].parse(value)
    except ValueError as error:
        stated.problems.append(f"{name} is {quote(value)}, but {error}")
        stated.faulty.add(name)
        return
    if stated.values.setdefault(name, parsed) != parsed:
        stated.problems.append(f"{name} is given twice, with different values; keep one")
        stated.faulty.add(name)
    if name not in GENERATOR_KEYS:
        return
    # The generators take keys and values as they are: "false" in quotes is true to them.
    if name != written:
        stated.warnings.append(f"{quote(written)} is read as {quote(name)}; the GAP SDK would skip it")
    elif isinstance(value, str) and value not in (parsed, "", "int"):
        stated.warnings.append(
            f"{name} {quote(value)} is read as {quote(parsed)}; write it so, or the GAP SDK may misread it"
        )


def _meant_key(name: str) -> str | None:
    for ours, theirs in _NAMES_ELSEWHERE.items():
        if name in theirs:
            return ours
    return _nearest(name, _FIRST_KEYS)


def _nearest(name: str, names: Iterable[str]) -> str | None:
    near = difflib.get_close_matches(name[:80], names, n=1, cutoff=0.72)
    return near[0] if near else None
