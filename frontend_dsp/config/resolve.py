"""From what a file states to a complete config: own keys over SDK keys over the preset."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from frontend_dsp.config import sdk_dialects
from frontend_dsp.config.file_keys import StatedKeys, read_keys
from frontend_dsp.config.presets import PRESETS, Preset
from frontend_dsp.config.rules import next_power_of_two
from frontend_dsp.config.settings import CONFIG_VERSION, KEYS, FrontEndConfig
from frontend_dsp.config.table_files import TABLE_FILE_KEYS, read_table
from frontend_dsp.config.tables import mel_filterbank
from frontend_dsp.errors import ConfigError, KwscopeError


def make_config(settings: Mapping[str, Any], *, folder: Path | None = None) -> FrontEndConfig:
    """Resolve the keys of a config file. Table files are looked for in `folder`, then the working folder."""
    stated = read_keys(settings)
    if (version := stated.values.get("config_version", CONFIG_VERSION)) > CONFIG_VERSION:
        raise ConfigError(f"config_version is {version}, but this kwscope reads up to {CONFIG_VERSION}; upgrade it")
    _compare_band_counts(stated)
    _read_tables(stated, folder)
    try:
        resolved = _resolve(stated.values)
        config = FrontEndConfig(**resolved)
    except ConfigError as error:
        if stated.sections_are_meant or (stated.sections and " is missing" in error.problems[0]):
            raise ConfigError(*stated.problems, stated.about_sections()) from None
        raise ConfigError(*stated.problems, *_independent(error.problems, stated.faulty)) from None
    if stated.sections:
        (stated.problems if stated.sections_are_meant else stated.warnings).append(stated.about_sections())
    if stated.problems:
        raise ConfigError(*stated.problems)

    warnings = stated.warnings
    if PRESETS[config.preset].reads_as_sdk:
        warnings += sdk_dialects.sdk_warnings(stated.values, resolved)
        if config.n_fft != next_power_of_two(config.n_fft):
            warnings.append(f"the GAP SDK needs n_fft to be a power of two, such as {next_power_of_two(config.n_fft)}")
    warnings += _empty_band_warnings(config)
    return dataclasses.replace(config, warnings=tuple(warnings))


def _compare_band_counts(stated: StatedKeys) -> None:
    counts = {name: stated.values[name] for name in sdk_dialects.BAND_COUNT_KEYS if name in stated.values}
    if len(set(counts.values())) > 1:
        listed = " and ".join(f"{name} {count}" for name, count in counts.items())
        stated.problems.append(
            f"{listed} disagree: each is the number of mel bands, and the SDK's generators read one each; make them "
            "equal (with n_dct too), and use n_mfcc to keep fewer coefficients"
        )
        stated.faulty.add("n_mels")


def _read_tables(stated: StatedKeys, folder: Path | None) -> None:
    for file_key, name in TABLE_FILE_KEYS.items():
        if stated.values.get(file_key) and not stated.values.get(name):
            try:
                stated.values[name] = read_table(file_key, stated.values[file_key], folder)
            except KwscopeError as error:
                stated.problems.append(str(error))
                stated.faulty.add("n_mels")


def _independent(problems: tuple[str, ...], faulty: set[str]) -> list[str]:
    """Leave out the problems that may only come from the default that stood in for a `faulty` key."""
    if "preset" in faulty:
        return []
    if faulty & {*sdk_dialects.BAND_COUNT_KEYS}:
        faulty = faulty | {"n_mels", "bands"}
    return [problem for problem in problems if faulty.isdisjoint(re.findall(r"\w+", problem))]


def _resolve(stated: Mapping[str, Any]) -> dict[str, Any]:
    preset_name = stated.get("preset", "gap_sdk")
    preset = PRESETS[preset_name]
    resolved = {"preset": preset_name, **preset.settings}
    if preset.reads_as_sdk:
        resolved |= sdk_dialects.generator_defaults(sdk_dialects.generator_for(stated), stated)
        resolved["dtype"] = preset.settings.get("dtype", resolved["dtype"])
    resolved |= sdk_dialects.translate(stated, resolved)
    resolved |= {name: value for name, value in stated.items() if name in KEYS}
    if stated.get("mel_matrix") and stated.keys().isdisjoint(sdk_dialects.BAND_COUNT_KEYS):
        resolved["n_mels"] = len(stated["mel_matrix"])
    _complete_sizes(resolved, stated, preset)
    return resolved


def _complete_sizes(resolved: dict[str, Any], stated: Mapping[str, Any], preset: Preset) -> None:
    rate = resolved.get("sample_rate", 16000)
    if preset.frame_and_step_ms:
        for name, milliseconds in zip(("frame_size", "frame_step"), preset.frame_and_step_ms, strict=True):
            resolved.setdefault(name, int(rate * milliseconds / 1000))
    if preset.steps_per_frame:
        frame_size = resolved.setdefault("frame_size", resolved["n_fft"])
        resolved.setdefault("frame_step", max(1, frame_size // preset.steps_per_frame))
    examples = {"frame_size": round(0.04 * rate), "frame_step": round(0.02 * rate), "n_mels": 40}
    if missing := [name for name in examples if name not in resolved]:
        raise ConfigError(*(f'{name} is missing; add it, as in "{name}": {examples[name]}' for name in missing))
    resolved.setdefault("window_size", resolved["frame_size"])
    resolved.setdefault("n_fft", next_power_of_two(resolved["frame_size"]))
    rate = resolved.get("assumed_sample_rate") or rate
    whole_nyquist = resolved.get("bin_spacing") == "whole_nyquist" or preset.reads_as_sdk
    if resolved.get("fmax") is None:
        resolved["fmax"] = rate // 2 if whole_nyquist else rate / 2
    resolved.setdefault("n_dct", resolved["n_mels"])
    table = stated.get("dct_matrix") if resolved["n_dct"] else None
    dropped = resolved.get("first_coefficient", 0) if resolved["n_dct"] else 0
    available = (len(table) if table else resolved["n_mels"]) - dropped
    resolved.setdefault("n_mfcc", min(available, preset.keeps) if preset.keeps and resolved["n_dct"] else available)


def _empty_band_warnings(config: FrontEndConfig) -> list[str]:
    empty = np.flatnonzero(~mel_filterbank(config).any(axis=1))
    if not empty.size:
        return []
    return [
        f"{empty.size} of the {config.n_mels} mel bands are empty (the first is band {empty[0]}): no FFT bin falls in "
        "them, so they are constant; lower n_mels, raise n_fft or widen fmin..fmax, unless the model was trained so"
    ]
