"""An adapted model for other toolchains: as plain ONNX, and its last layer as C."""

from frontend_dsp.export.c_source import c_array, c_string_array
from service.firmware.headers import defines, header
from service.models.last_layer import SplitModel
from service.models.model import Model


def plain_onnx(model: Model) -> bytes:
    proto = model.graph()
    del proto.metadata_props[:]
    return proto.SerializeToString()


def layer_header(model: Model) -> bytes:
    layer = SplitModel(model).layer
    classes, width = layer.weights.shape
    sections = [
        defines({"LAYER_CLASSES": classes, "LAYER_WIDTH": width, "LAYER_HAS_BIAS": int(layer.bias.any())}),
        c_string_array("kws_layer_labels", model.spec.labels),
        c_array("kws_layer_weights", "float", layer.weights),
        *([c_array("kws_layer_bias", "float", layer.bias)] if layer.bias.any() else []),
    ]
    about = f"The last layer of {model.name}. Its weights are [CLASSES][WIDTH], and a {layer.activation} follows it."
    return header("LAYER", about, *sections).encode()
