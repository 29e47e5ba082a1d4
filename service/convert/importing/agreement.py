"""Checking a config and labels against what a model says of itself."""

from pathlib import Path

from frontend_dsp import FrontEndConfig
from frontend_dsp.config.keys import quote
from frontend_dsp.config.settings import BOARD_ONLY_KEYS
from service.convert.importing.label_file import read_labels
from service.errors import ModelError
from service.models.formats import is_described, open_model_file
from service.models.keyword_model import KeywordModel
from service.models.labels import label_key
from service.models.windowed import WindowedModel, require_front_end


def confirm(model: KeywordModel, config: FrontEndConfig | None, label_file: Path | None) -> KeywordModel:
    """Refuse a contradiction. The board's arithmetic is no part of the training, so the config may change it."""
    if label_file:
        labels = read_labels(label_file, len(model.spec.labels))
        if list(map(label_key, labels)) != list(map(label_key, model.spec.labels)):
            raise ModelError(
                f"{label_file} contradicts {model.name}, whose labels are {' '.join(model.spec.labels)}; "
                "leave --labels out, or describe the model anew with 'kwscope model import --replace'"
            )
    if config is None:
        return model
    model = require_front_end(model, "--config")
    if differences := model.spec.frontend.differences(config):
        lines = [f"  {key}: model {quote(own)}, config {quote(given)}" for key, (own, given) in differences.items()]
        raise ModelError(
            f"the config contradicts the front end that {model.name} was trained with:\n" + "\n".join(lines) + "\n"
            "Leave --config out, or describe the model anew with 'kwscope model import --replace'"
        )
    return with_arithmetic(model, **{key: getattr(config, key) for key in BOARD_ONLY_KEYS})


def confirm_unless_plain(path: Path, config: FrontEndConfig | None, label_file: Path | None) -> None:
    """Refuse to describe a file anew against what kwscope wrote into it."""
    if (config or label_file) and path.suffix.lower() != ".json" and is_described(path):
        confirm(open_model_file(path), config, label_file)


def with_arithmetic(model: WindowedModel, **arithmetic: str | int) -> WindowedModel:
    return model.with_spec(model.spec.with_changes(frontend=model.spec.frontend.replace(**arithmetic)))
