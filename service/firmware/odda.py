"""What the hooks for ETH's ODDA application need to know of a model. The application brings its own weights."""

from frontend_dsp.export.c_source import c_string
from service.firmware import headers
from service.models.last_layer import split_if_possible
from service.models.model import Model

_UPSTREAM_INPUT = (49, 10)
_UPSTREAM_OFFSET = 128


def odda_header(model: Model) -> str:
    spec, split = model.spec, split_if_possible(model)
    macros = {
        "ODDA_LABELS": c_string(headers.joined_labels(spec)),
        "ODDA_N_LABELS": len(spec.labels),
        "ODDA_INPUT_SIZE": spec.frames * spec.frontend.n_features,
        "ODDA_EMBEDDING_SIZE": split.layer.weights.shape[1] if split else 0,
    }
    return headers.header("ODDA_MODEL", f"What the hooks know of {model.name}.", headers.defines(macros))


def odda_warnings(model: Model) -> list[str]:
    spec, how, warnings = model.spec, model.spec.input, []
    if (spec.frames, spec.frontend.n_features) != _UPSTREAM_INPUT or (how.scale, how.zero_point) != (
        1,
        _UPSTREAM_OFFSET,
    ):
        warnings.append(
            f"ODDA feeds its network 49 x 10 features + 128, which {model.name} does not take; "
            "give --model the model that the application runs"
        )
    if split_if_possible(model) is None:
        warnings.append(f"{model.name} has no float last layer, so the hooks send no embedding; give the float model")
    return warnings
