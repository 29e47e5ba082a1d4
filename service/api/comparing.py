"""Whether another side computes the features that a model was trained on."""

import copy
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp import FrontEndConfig, KwscopeError, resample
from frontend_dsp.arrays import Float32, fit_length
from frontend_dsp.parity import Cause, Dump, Units, read_dump
from mcu_bridge import Connection
from service.api.arrays import is_file, whole_recording
from service.api.boards import as_address
from service.api.configs import AnyConfig, config_name, open_board_config, open_config
from service.api.models import AnyModel, as_model
from service.api.paths import AnyPath, as_path
from service.audio.dataset import list_clips
from service.audio.files import read_audio
from service.board.opening import VIRTUAL, BoardChoice, open_board
from service.measure.parity import sides
from service.measure.parity.comparison import Comparison, compare
from service.measure.parity.probes import probe_clips
from service.models.windowed import WindowedModel, require_front_end

logger = logging.getLogger(__name__)

_LONGEST_AUDIO_SECONDS = 600


@dataclass(frozen=True)
class Parity:
    """What `parity` found. It is true if the features match, so `assert kwscope.parity(...)` is a test."""

    match: bool
    verdict: str
    """The result in a few sentences."""
    snr_db: float
    """How closely the two sides agree."""
    required_db: float
    """The agreement that correct arithmetic reaches on this audio."""
    causes: tuple[Cause, ...] = field(repr=False)
    """One for each stage that differs."""
    config: FrontEndConfig | None = field(repr=False)
    """One that reproduces the other side, if any does."""
    changed_share: float | None
    """Of the model's predictions, from 0 to 1. None without a model."""
    accuracy_lost: float | None
    """On `dataset`, from 0 to 1, where that was scored."""
    notes: tuple[str, ...] = field(repr=False)
    warnings: tuple[str, ...]
    _comparison: Comparison = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.match

    def to_json(self) -> dict[str, Any]:
        """What `kwscope parity --json` prints, less `written_config`."""
        return copy.deepcopy(self._comparison.result)

    def to_html(self) -> bytes:
        """The self-contained page of `--report`."""
        from service.measure.reports.parity import parity_report

        return parity_report(self._comparison)

    @property
    def config_file(self) -> bytes | None:
        """`config` as `--write-config` writes it."""
        return self._comparison.config_file

    @property
    def remedy_files(self) -> Mapping[str, bytes]:
        """The files of `--write-remedies` by name; none without a model and a mismatch that `config` reproduces."""
        return self._comparison.remedy_files


def parity(
    model: AnyModel = None,
    *,
    config: AnyConfig | None = None,
    board: AnyPath | Connection | BoardChoice | None = None,
    features: AnyPath | ArrayLike | None = None,
    board_config: AnyConfig | None = None,
    library: str | None = None,
    audio: AnyPath | ArrayLike | None = None,
    rate: int | None = None,
    board_preset: str | None = None,
    dtype: str | None = None,
    dataset: AnyPath | None = None,
    key: str | None = None,
    raw_type: str | None = None,
    q: int | None = None,
    offset: int | None = None,
) -> Parity:
    """Compare the host's features with another side's, and name the stages that differ. A mismatch is no error.

    The host is `model` or `config`. The other side is one of `board`, `features`, `board_config` and `library`.

    Args:
        model: From `load_model`, or a path. The default is the shipped model, unless `config` is given.
        config: The host's front end, where there is no model.
        board: A connection from `open_board`, which is left open; or a port, or "virtual".
        features: Those of `audio`: an array [frames, coefficients], or a NumPy, CSV, C, binary or log file.
        board_config: A board's front end, to emulate.
        library: "python_speech_features", "librosa", "torchaudio", "torchaudio_log" or "kaldi".
        audio: A path or an array, as for `detect`. Without `features`, it replaces the built-in probes.
        rate: Of an array of audio, in Hz.
        board_preset: The preset to read `board_config` under, such as "odda".
        dtype: The other side's arithmetic, such as "fix16". The default is its config's.
        dataset: A folder of labelled clips, on which to measure the accuracy lost.
        key: The array's name in a file of features, or "#N" for a log's Nth printout.
        raw_type: Of a binary file of features: "float32", "int16", ...
        q: The fraction bits of `features`. They are found if left out.
        offset: The value of `features` that stands for 0. It is found if left out.

    Raises:
        KwscopeError: The arguments do not go together, or something that they name cannot be used.
    """
    _check_arguments(locals())
    host, ours, length = host_side(model, config)
    clips = None if dataset is None else list_clips(as_path(dataset, "the dataset"))
    heard = None if audio is None else _read(audio, rate, ours.sample_rate)
    sent = probe_clips(ours.sample_rate, length) if heard is None else fit_length(heard, length)[None]

    if features is not None and heard is not None:
        units = None if q is None and offset is None else Units(2.0 ** (q or 0), offset or 0)
        if isinstance(features, str | os.PathLike):
            path, size = as_path(features, "features"), sides.expected_size(ours, heard)
            audio_name = Path(audio).stem if isinstance(audio, str | os.PathLike) else ""
            dump = read_dump(path, key=key, raw_type=raw_type, audio_name=audio_name, expected_size=size)
            side = sides.dump_side(path.name, heard, dump, units)
        else:
            side = sides.dump_side("an array", heard, _as_dump(features), units)
    elif board_config is not None:
        theirs = open_board_config(board_config, board_preset)
        side = sides.config_side(config_name(board_config), theirs.replace(dtype=dtype or theirs.dtype), ours, sent)
    elif board is not None:
        side = _board_side(board, host, ours, sent)
    else:
        side = sides.library_side(str(library).strip().lower(), ours, sent)
    if dtype:
        side = replace(side, arithmetic={**side.arithmetic, "dtype": dtype})
    return parity_of(compare(ours, side, host, clips))


def host_side(model: AnyModel, config: AnyConfig | None) -> tuple[WindowedModel | None, FrontEndConfig, int]:
    """The model if there is one, the front end, and the samples in a clip."""
    if config is not None:
        ours = open_config(config)
        return None, ours, ours.sample_rate
    host = require_front_end(as_model(model), "parity")
    return host, host.spec.frontend, host.spec.clip_samples


def parity_of(comparison: Comparison) -> Parity:
    found, result = comparison.diagnosis, comparison.result
    for warning in result["warnings"]:
        logger.warning("%s", warning)
    cost = result["cost"] or {}
    return Parity(
        match=found.match,
        verdict=found.verdict,
        snr_db=float(found.snr_db),
        required_db=float(found.required_db),
        causes=found.causes,
        config=found.config,
        changed_share=cost.get("changed"),
        accuracy_lost=cost.get("accuracy_lost"),
        notes=tuple(result["notes"]),
        warnings=tuple(result["warnings"]),
        _comparison=comparison,
    )


def _check_arguments(arguments: dict[str, Any]) -> None:
    given = {name for name, value in arguments.items() if value is not None}
    if len(others := sorted(given & {"board", "features", "board_config", "library"})) != 1:
        problem = f"{' and '.join(others)} do not go together" if others else "there is nothing to compare with"
        raise KwscopeError(f"{problem}; give one of board=, audio= with features=, board_config= and library=")
    if "config" in given and (clash := sorted(given & {"model", "dataset"})):
        raise KwscopeError(f"config= is for a host with no model, so {clash[0]}= does not go with it; leave one out")
    needs = {"features": "audio", "rate": "audio", "board_preset": "board_config"}
    for name, needed in (needs | dict.fromkeys(("key", "raw_type", "q", "offset"), "features")).items():
        if name in given and needed not in given:
            raise KwscopeError(f"{name}= needs {needed}=; add it")


def _read(audio: AnyPath | ArrayLike, rate: int | None, wanted_rate: int) -> Float32:
    if is_file(audio, rate):
        return read_audio(as_path(audio, "audio"), wanted_rate, first_seconds=_LONGEST_AUDIO_SECONDS)
    samples, rate = whole_recording(audio, rate)
    return resample(samples[: _LONGEST_AUDIO_SECONDS * rate], rate, wanted_rate)


def _as_dump(features: ArrayLike) -> Dump:
    try:
        values = np.array(features, np.float64)
    except (TypeError, ValueError) as error:
        raise KwscopeError(f"features must be a path or an array of numbers, and this makes none: {error}") from None
    if values.ndim > 2:
        values = values.squeeze()
    if values.ndim not in (1, 2) or not values.size:
        raise KwscopeError(f"features has shape {list(values.shape)}, but must be [frames, coefficients] of one clip")
    return Dump(values)


def _board_side(
    board: AnyPath | Connection | BoardChoice, model: WindowedModel | None, ours: FrontEndConfig, sent: Float32
) -> sides.Side:
    if isinstance(board, Connection):
        return sides.board_side(board, ours, sent)
    choice = board if isinstance(board, BoardChoice) else BoardChoice(as_address(board))
    if choice.board == VIRTUAL and not model and not choice.virtual_config:
        choice = replace(choice, virtual_config=ours)
    with open_board(choice, as_model(model)) as connection:
        return sides.board_side(connection, ours, sent)
