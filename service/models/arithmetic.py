"""A model that listens through its front end as a board computes it."""

from frontend_dsp import board_front_end
from frontend_dsp.board.caveats import refusals
from frontend_dsp.config.settings import KEYS
from service.errors import ModelError
from service.models.keyword_model import KeywordModel
from service.models.windowed import WindowedModel, require_front_end


def arithmetics(model: KeywordModel) -> list[str]:
    """Those in which a board can compute its front end, but for the host's own."""
    if not isinstance(model, WindowedModel) or model.listens_through or model.spec.frontend.carries_state:
        return []
    dtypes = [str(dtype) for dtype in KEYS["dtype"].choices if dtype != "float32"]
    return [dtype for dtype in dtypes if not refusals(model.spec.frontend.replace(dtype=dtype))]


def in_arithmetic(model: KeywordModel, dtype: str) -> KeywordModel:
    model = require_front_end(model, "a board's arithmetic")
    if dtype not in (known := arithmetics(model)):
        remedy = f"choose from {', '.join(known)}" if known else "its front end has only its own; leave that out"
        raise ModelError(f'{model.name} cannot listen in the arithmetic "{dtype[:40]}"; {remedy}')
    twin = model.with_spec(model.spec)
    twin.front_end = board_front_end(model.spec.frontend.replace(dtype=dtype))
    return twin
