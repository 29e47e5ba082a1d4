"""What the exports of an int8 model share: reading it, and a check that they score as it does."""

import contextlib
from collections.abc import Iterator

import numpy as np

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.firmware.int8.reading import int8_network
from service.models.int8.network import Int8Network
from service.models.keyword_model import KeywordModel
from service.models.model import Model, require_graph
from service.models.spec import InputSpec
from service.models.tflite.model import LiteModel
from service.models.windowed import WindowedModel

# The mean share of probability that may move between classes. Rounding moves a few hundredths.
_LARGEST_SHIFT = 0.15


@contextlib.contextmanager
def exporting(model: KeywordModel, target: str) -> Iterator[tuple[Model | LiteModel, Int8Network]]:
    """The model and its layers. What goes wrong with "it" in the block is said of the model."""
    windowed = model if isinstance(model, LiteModel) else require_graph(model, "exporting")
    network = int8_network(windowed)
    try:
        yield windowed, network
    except ModelError as error:
        raise ModelError(f"cannot export {model.name} for {target}: {error}") from None


def check_follows(exported: WindowedModel, model: WindowedModel, features: Float32) -> None:
    shift = float(np.abs(exported.scores(features) - model.scores(features)).sum(axis=1).mean()) / 2
    if shift > _LARGEST_SHIFT:
        raise ModelError(
            f"the export would move {shift:.0%} of its probability to other labels; "
            "quantise the float model again with 'kwscope model quantize', on more varied clips"
        )


def input_formula(how: InputSpec) -> str:
    rounding = "floor" if how.rounding == "floor" else "round"
    limits = " within {:g}..{:g}".format(*how.clamp) if how.clamp else ""
    return (
        f"{rounding}(feature / {how.scale:.7g} {'-' if how.zero_point < 0 else '+'} {abs(how.zero_point):.7g}){limits}"
    )
