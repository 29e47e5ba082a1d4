"""A model's accuracy on labelled clips."""

import copy
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np

from frontend_dsp import FrontEnd, FrontEndConfig, KwscopeError
from frontend_dsp.arrays import Float32
from service.api.comparing import Parity, parity_of
from service.api.configs import AnyConfig, config_name, open_board_config, open_board_front_end
from service.api.models import AnyModel, as_model
from service.api.paths import AnyPath, as_path
from service.audio.dataset import Clip, Split, list_clips
from service.measure.evaluation import clips as scoring
from service.measure.parity.comparison import compare
from service.measure.parity.cost import BoardInput
from service.measure.parity.probes import probe_clips
from service.measure.parity.sides import config_side
from service.models.windowed import WindowedModel, require_front_end

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassFigures:
    """How a model does on one of its classes."""

    clips: int
    recall: float | None
    """None if no clip is of this class."""
    precision: float | None
    """None if it was never predicted."""


@dataclass(frozen=True)
class BoardEffect:
    """What computing the features as a board does has changed."""

    dtype: str
    host_accuracy: float
    """On the same clips, with the training's features."""
    changed_predictions: int
    parity: Parity | None
    """With `board_config`: how it differs from the training's front end, and what each difference costs."""


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. Shares are from 0 to 1."""

    accuracy: float
    clips: int
    """How many were scored."""
    interval: tuple[float, float]
    """The accuracy's, at 95%."""
    labels: tuple[str, ...]
    classes: Mapping[str, ClassFigures] = field(repr=False)
    """By label."""
    confusion: tuple[tuple[int, ...], ...] = field(repr=False)
    """Counts of clips as [said][heard], in the order of `labels`."""
    paths: tuple[Path, ...] = field(repr=False)
    """Of the clips that were scored."""
    scores: Float32 = field(repr=False, compare=False)
    """Probabilities [clips, labels], in the order of `paths`."""
    unreadable: Mapping[Path, str]
    """Clips that were left out, each with the reason."""
    skipped: Mapping[str, int]
    """Counts of clips by word, where the model has neither that class nor an unknown one."""
    board: BoardEffect | None
    """With `as_board` or `board_config`. The other fields are then the board's."""
    _json: dict[str, Any] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """What `kwscope evaluate --json` prints."""
        return copy.deepcopy(self._json)


def evaluate(
    dataset: AnyPath,
    model: AnyModel = None,
    *,
    split: Split = "all",
    as_board: bool = False,
    board_config: AnyConfig | None = None,
    board_preset: str | None = None,
    dtype: str | None = None,
) -> Evaluation:
    """Score a model on labelled clips. Words that it lacks count as its unknown class.

    Args:
        dataset: A folder of `<label>/<clip>` audio files.
        model: From `load_model`, or a path. The default is the shipped model.
        split: "training", "validation" or "testing", by the dataset's list files or else by speaker.
        as_board: Whether to compute the model's own features in a board's arithmetic.
        board_config: A board's front end, to emulate in place of the model's.
        board_preset: The preset to read that config under, such as "odda".
        dtype: The board's arithmetic, such as "fix16". The default is the config's.

    Raises:
        KwscopeError: The model, the config or the dataset cannot be used. A few unreadable clips are no error.
    """
    if split not in get_args(Split):
        raise KwscopeError(f"there is no split {split!r}; choose {', '.join(get_args(Split))}")
    if dtype and not (as_board or board_config):
        raise KwscopeError("--dtype is the board's arithmetic; add --as-board or --board-config")
    if board_preset and not board_config:
        raise KwscopeError("--board-preset needs the board's MfccConfig.json; add --board-config")
    folder, model = as_path(dataset, "the dataset"), as_model(model)
    about: dict[str, Any] = {"model": model.name, "dataset": str(folder), "split": split, "board": None}
    if not (as_board or board_config):
        [scored] = scoring.evaluate(model, list_clips(folder, split))
        return _evaluation(scored, about, None)

    model = require_front_end(model, "scoring a board's features")
    theirs = open_board_config(board_config, board_preset) if board_config else model.spec.frontend
    theirs = theirs.replace(dtype=dtype or theirs.dtype)
    front_end: FrontEnd = open_board_front_end(theirs)
    listed = list_clips(folder, split)
    host, scored = scoring.evaluate(model, listed, [BoardInput(theirs, model) if board_config else front_end])
    changed = int(np.sum(scored.predicted != host.predicted))
    about["board"] = {"dtype": theirs.dtype, "host_accuracy": host.accuracy, "changed_predictions": changed}
    parity = None
    if board_config:
        parity = _priced_parity(model, config_name(board_config), theirs, listed)
        details = parity.to_json()
        about["board"] |= {key: details[key] for key in ("causes", "cost", "remedies")} | {"config": details["other"]}
    return _evaluation(scored, about, BoardEffect(theirs.dtype, host.accuracy, changed, parity))


def _priced_parity(model: WindowedModel, name: str, board: FrontEndConfig, clips: list[Clip]) -> Parity:
    ours = model.spec.frontend
    side = config_side(name, board, ours, probe_clips(ours.sample_rate, model.spec.clip_samples))
    return parity_of(compare(ours, side, model, clips))


def _evaluation(scored: scoring.Evaluation, about: dict[str, Any], board: BoardEffect | None) -> Evaluation:
    for clip in scored.unreadable:
        logger.warning("not scored: %s", clip.reason)
    for word, count in scored.skipped.items():
        logger.warning(
            'not scored: %d clips of "%s", since the model has neither that class nor an unknown one', count, word
        )
    figures = scored.to_json()
    low, high = figures["interval"]
    return Evaluation(
        accuracy=scored.accuracy,
        clips=len(scored.clips),
        interval=(low, high),
        labels=scored.labels,
        classes={
            row["label"]: ClassFigures(row["clips"], row["recall"], row["precision"]) for row in figures["classes"]
        },
        confusion=tuple(map(tuple, figures["confusion"])),
        paths=tuple(clip.path for clip in scored.clips),
        scores=scored.scores,
        unreadable={clip.path: clip.reason for clip in scored.unreadable},
        skipped=scored.skipped,
        board=board,
        _json=about | figures,
    )
