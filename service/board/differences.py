"""Where a board's hello contradicts the host's model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from frontend_dsp.config.keys import quote
from frontend_dsp.config.settings import BOARD_ONLY_KEYS, KEYS
from frontend_dsp.number_formats import before_byte_cast
from mcu_bridge import Hello
from service.locations import NAMED_MODELS
from service.models.keyword_model import KeywordModel, model_id
from service.models.labels import class_of, is_keyword, label_key
from service.models.model import load_model
from service.models.windowed import WindowedModel

# A board may print its settings from single-precision numbers.
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Difference:
    key: str
    """A front-end key, `clip_samples`, `labels`, `label_order` or `model`."""
    host: str
    board: str

    def __str__(self) -> str:
        return f"{self.key}: the host has {self.host}, the board {self.board}"


def differences(hello: Hello, model: KeywordModel) -> list[Difference]:
    """Only what the hello states is compared. The board's arithmetic is no contradiction."""
    spec, found = model.spec, _front_end_differences(hello, model)
    if hello.clip_samples and hello.clip_samples != spec.clip_samples:
        found.append(Difference("clip_samples", str(spec.clip_samples), str(hello.clip_samples)))
    if hello.labels and (order := label_order(hello.labels, spec.labels)) != list(range(len(spec.labels))):
        is_reordering = None not in order and len(set(order)) == len(order) == len(spec.labels)
        lists = (", ".join(labels) for labels in (spec.labels, hello.labels))
        found.append(Difference("label_order" if is_reordering else "labels", *lists))
    if hello.model_id and hello.model_id != (our_id := model_id(model)):
        theirs = f"{hello.model_name} ({hello.model_id})".strip()
        for path in NAMED_MODELS:
            if hello.model_id == model_id(load_model(path)):
                theirs += f"; to match it, use --model {path.stem}"
        found.append(Difference("model", f"{model.name} ({our_id})", theirs))
    return found


def label_order(board_labels: Sequence[str], host_labels: Sequence[str]) -> list[int | None]:
    """For each of the board's labels, the host's class of the same meaning; `silence` is `_silence_`."""
    by_key = {label_key(label): index for index, label in enumerate(host_labels)}
    return [
        by_key.get(label_key(label), None if is_keyword(label) else class_of(label, host_labels))
        for label in board_labels
    ]


def _front_end_differences(hello: Hello, model: KeywordModel) -> list[Difference]:
    rate = hello.sample_rate or model.sample_rate  # A board that takes only tensors states none.
    if not isinstance(model, WindowedModel):
        return [] if rate == model.sample_rate else [Difference("sample_rate", quote(model.sample_rate), quote(rate))]
    spec, found = model.spec, []
    stated = {**hello.front_end, "sample_rate": rate}
    if "mfcc_bank_cnt" in stated:
        stated.setdefault("n_mels", stated["mfcc_bank_cnt"])
    config = before_byte_cast(spec.frontend, stated.get("byte_cast"))
    for name, key in KEYS.items():
        if name in stated and name not in BOARD_ONLY_KEYS and key.kind != "matrix":
            ours = getattr(config, name)
            if not _agree(name, ours, stated[name], spec.frontend.window_size):
                found.append(Difference(name, quote(ours), quote(stated[name])))
    return found


def _agree(name: str, ours: Any, theirs: Any, window_size: int) -> bool:
    try:
        theirs = KEYS[name].parse(theirs)
    except ValueError:
        return False
    if name == "window_periodic":
        ours, theirs = (window_size % 2 == 0 if value == "even" else value for value in (ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=_TOLERANCE)
    return bool(ours == theirs)
