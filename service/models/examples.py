"""Features that a taught model carries in its file, of its phrases and of other sound.

A phrase scores only at the moment that it ends, which no folder of clips is sure to hold. Quantising needs that moment
to find the scores' range, and a phrase taught later needs the earlier ones as counterexamples.
"""

import base64
import json
from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frontend_dsp.arrays import Float32
from service.errors import ModelError
from service.models.files import read_metadata, with_metadata
from service.models.model import Model

_KEY = "kwscope_examples"
_VERSION = 1
_STORED = np.dtype("<f2")


def with_examples(data: bytes, examples: Mapping[str, Float32]) -> bytes:
    """`examples` has features [frames, coefficients] by label."""
    texts = {label: base64.b64encode(rows.astype(_STORED).tobytes()).decode() for label, rows in examples.items()}
    return with_metadata(data, {_KEY: json.dumps({"format_version": _VERSION, "features": texts})})


def examples_in(model: Model) -> dict[str, Float32]:
    if (text := read_metadata(model.data).get(_KEY)) is None:
        return {}
    try:
        stored, width = json.loads(text), model.spec.frontend.n_features
        if stored["format_version"] != _VERSION:
            raise ModelError(f"{model.name} was taught by a newer kwscope than this one; upgrade kwscope")
        return {
            label: np.frombuffer(base64.b64decode(rows), _STORED).reshape(-1, width).astype(np.float32)
            for label, rows in stored["features"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ModelError(f"the examples in {model.name} are damaged; teach it again") from None


def example_windows(model: Model) -> Float32:
    """[n, frames, coefficients]; none for a model that was not taught."""
    spec = model.spec
    windows = [
        sliding_window_view(rows, spec.frames, axis=0).transpose(0, 2, 1)[:: 3 * spec.hop_frames]
        for rows in examples_in(model).values()
        if len(rows) >= spec.frames
    ]
    return np.concatenate([np.zeros((0, spec.frames, spec.frontend.n_features), np.float32), *windows])
