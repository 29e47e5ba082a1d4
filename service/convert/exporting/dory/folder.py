"""The files that DORY's generator reads, and a header for the application around its network."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from frontend_dsp.export.c_source import c_float, c_string_array
from service.convert.exporting.dory.fitting import fitted
from service.convert.exporting.dory.graph import integer_graph
from service.convert.exporting.dory.layers import unsigned_chain
from service.convert.exporting.int8_models import check_follows, exporting, input_formula
from service.firmware.headers import defines, header
from service.firmware.int8.probes import probe_features
from service.models.int8.network import Int8Network
from service.models.keyword_model import KeywordModel
from service.models.model import Model
from service.models.network import Network
from service.models.saving import described
from service.models.spec import ModelSpec
from service.models.windowed import WindowedModel

CONFIG_FILE, MODEL_FILE, HEADER_FILE = "config.json", "model.onnx", "kws_dory.h"
_CONFIG = {"BNRelu_bits": 32, "onnx_file": MODEL_FILE, "code reserved space": 200_000}


def dory_files(model: KeywordModel) -> tuple[dict[str, bytes], ModelSpec]:
    """Each file by its name, and the description that the integer graph carries."""
    with exporting(model, "DORY") as (source, network):
        return _files(source, network)


def _files(model: WindowedModel, network: Int8Network) -> tuple[dict[str, bytes], ModelSpec]:
    chain = unsigned_chain(network)
    chain = replace(chain, convolutions=tuple(part for layer in chain.convolutions for part in fitted(layer)))
    proto, layer_outputs = integer_graph(chain)
    layout = "time_major" if chain.in_shape[2] == 1 else "coefficient_major"
    spec = model.spec.with_changes(input=chain.input.model_copy(update={"layout": layout}), output=chain.output)
    exported = Model(MODEL_FILE, described(proto.SerializeToString(), spec), spec)
    features = probe_features(model)
    check_follows(exported, model, features)

    tensor = exported.tensor(features[[features.std(axis=1).sum(axis=1).argmax()]])
    files = {
        MODEL_FILE: exported.data,
        CONFIG_FILE: json.dumps(_CONFIG, indent=2).encode() + b"\n",
        HEADER_FILE: _application_header(spec).encode(),
        "MfccConfig.json": json.dumps(spec.frontend.to_dict(), indent=2).encode() + b"\n",
        "input.txt": _listing(tensor),
    }
    for index, name in enumerate(layer_outputs):
        files[f"out_layer{index}.txt"] = _listing(_activation(proto, name, tensor))
    return files, spec


def _activation(proto: onnx.ModelProto, name: str, tensor: NDArray[Any]) -> NDArray[Any]:
    tapped = onnx.ModelProto()
    tapped.CopyFrom(proto)
    tapped.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(name))
    return Network(tapped.SerializeToString()).run(tensor)


def _listing(tensor: NDArray[Any]) -> bytes:
    """A value a line, in the board's order: channels last."""
    return "".join(f"{value},\n" for value in np.moveaxis(tensor, 1, -1).astype(np.int64).ravel()).encode()


def _application_header(spec: ModelSpec) -> str:
    assert spec.input.clamp
    macros = {
        "DORY_FRAMES": spec.frames,
        "DORY_COEFFICIENTS": spec.frontend.n_features,
        "DORY_INPUT_SCALE": c_float(spec.input.scale),
        "DORY_INPUT_ZERO_POINT": f"({c_float(spec.input.zero_point)})",
        "DORY_OUTPUTS": len(spec.labels),
        "DORY_OUTPUT_SCALE": c_float(spec.output.scale),
    }
    low, high = map(c_float, spec.input.clamp)
    function = f"""static inline uint8_t kws_dory_input(float feature) {{
    float value = feature / KWS_DORY_INPUT_SCALE + KWS_DORY_INPUT_ZERO_POINT;
    value = value > {high} ? {high} : value > {low} ? value : {low};
    return (uint8_t)(value{"" if spec.input.rounding == "floor" else " + 0.5f"});
}}"""
    about = (
        f"The network takes a byte for each feature, frame by frame: {input_formula(spec.input)}. "
        f"It gives an int32_t for each label; times KWS_DORY_OUTPUT_SCALE, those are {spec.output.kind}."
    )
    labels = c_string_array("kws_dory_labels", spec.labels)
    return header("DORY", about, "#include <stdint.h>", defines(macros), labels, function)
