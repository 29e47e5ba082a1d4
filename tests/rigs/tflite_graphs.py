"""Small TensorFlow Lite files, written through the runtime's own schema."""

import numpy as np

from frontend_dsp import FrontEnd
from tests.rigs.needs import library

schema = library("ai_edge_litert.schema_py_generated")
flatbuffers = library("flatbuffers")

LABELS = ["silence", "low", "high"]
PITCHES = {"low": 500, "high": 3000}
RATE = 16000


class LiteGraph:
    def __init__(self):
        self.model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()], subgraphs=[], metadata=[])
        self.begin()

    def begin(self):
        """Start a further subgraph, and return its index."""
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model.subgraphs.append(self.graph)
        return len(self.model.subgraphs) - 1

    def tensor(self, shape, dtype="float32", scale=None, zero_point=0, name=None):
        kind = getattr(schema.TensorType, dtype.upper())
        tensor = schema.TensorT(shape=list(shape), type=kind, name=name or f"t{len(self.graph.tensors)}")
        if scale:
            tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero_point])
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, values, dtype="float32", scale=None):
        values = np.asarray(values if scale is None else np.rint(values / scale), dtype)
        index = self.tensor(values.shape, dtype, scale)
        self.graph.tensors[index].buffer = self._stored(values.tobytes())
        return index

    def op(self, name, inputs, output=None, options=None):
        """A `name` that is no built-in operator's is a custom one."""
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if number == schema.BuiltinOperator.CUSTOM else None
        self.model.operatorCodes.append(schema.OperatorCodeT(min(number, 127), custom, 1, number))
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, [] if output is None else [output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions = options
        self.graph.operators.append(operator)
        return output

    def dense(self, source, weights, bias, input_scale=None):
        """`weights` is [outputs, inputs]. With the scale of an int8 `source`, the layer is int8 too."""
        options, shape = schema.FullyConnectedOptionsT(), [1, len(weights)]
        if input_scale is None:
            stored, result = [self.constant(weights), self.constant(bias)], self.tensor(shape)
        else:
            step = np.abs(weights).max() / 127
            stored = [self.constant(weights, "int8", step), self.constant(bias, "int32", step * input_scale)]
            result = self.tensor(shape, "int8", 0.125)
        return self.op("FULLY_CONNECTED", [source, *stored], result, options)

    def softmax(self, source):
        tensor = self.graph.tensors[source]
        quantised = ("int8", 1 / 256, -128) if tensor.quantization else ()
        return self.op("SOFTMAX", [source], self.tensor(tensor.shape, *quantised), schema.SoftmaxOptionsT(beta=1.0))

    def end(self, inputs, outputs):
        self.graph.inputs, self.graph.outputs = inputs, outputs

    def data(self, **metadata):
        for name, content in metadata.items():
            self.model.metadata.append(schema.MetadataT(name, self._stored(content)))
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _stored(self, content):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self.model.buffers) - 1


def tone(label, seconds=0.5, level=0.3):
    """A second of faint noise, with the pitch of `label` in its middle."""
    audio = np.random.default_rng(0).normal(0, 1e-3, RATE)
    times = np.arange(round(seconds * RATE)) / RATE
    audio[(RATE - len(times)) // 2 :][: len(times)] += level * np.sin(2 * np.pi * PITCHES.get(label, 0) * times)
    return audio.astype(np.float32)


def tune(*labels):
    return np.concatenate([tone(part) for label in labels for part in ("silence", label, "silence")])


def pitch_weights(config):
    """Weights [labels, features] and a bias which, on a second's mean frame, give its label about 6 and others -6."""
    front_end, clips = FrontEnd(config), [tone(label) for label in LABELS * 2]
    # A front end with state hears a tone in mid-stream otherwise than at the start.
    stream, frames = front_end.clip(tune(*LABELS * 2)), RATE / config.frame_step
    later = [stream[round((3 * index + 1) * frames) :][: round(frames)].mean(axis=0) for index in range(len(clips))]
    means = np.c_[np.vstack([front_end.batch(clips).mean(axis=1), later]), np.ones(2 * len(clips))]
    fitted = np.linalg.solve(means.T @ means + np.eye(means.shape[1]), means.T @ np.tile(12 * np.eye(3) - 6, (4, 1)))
    return fitted[:-1].T, fitted[-1]


def pitch_model(config, scale=None, zero_point=0, **metadata):
    """It hears the `PITCHES` in a second of `config`'s features: as int8 of `scale`, or else as float."""
    (weights, bias), frames = pitch_weights(config), FrontEnd(config).frame_count(RATE)
    graph = LiteGraph()
    source = graph.tensor([1, frames, config.n_features, 1], "int8" if scale else "float32", scale, zero_point)
    graph.end([source], [graph.softmax(graph.dense(source, np.tile(weights, frames) / frames, bias, scale))])
    return graph.data(**metadata)


def remembering_model(weights, bias, frames, *, in_variables, memory=0.9):
    """Its logits are a running mean of a linear layer's on `frames` a call. One output gets a sigmoid."""
    graph, shape = LiteGraph(), [1, len(weights)]
    source = graph.tensor([1, frames, weights.shape[1]], name="input")
    if in_variables:
        handle = _variable(graph)
        graph.op("CALL_ONCE", [], options=schema.CallOnceOptionsT(initSubgraphIndex=1))
        before = graph.op("READ_VARIABLE", [handle], graph.tensor(shape))
    else:
        before = graph.tensor(shape, name="state_in")
    new = graph.dense(source, np.tile(weights, frames) / frames * (1 - memory), bias * (1 - memory))
    kept = graph.op("MUL", [before, graph.constant([memory])], graph.tensor(shape), schema.MulOptionsT())
    after = graph.op("ADD", [kept, new], graph.tensor(shape, name="state_out"), schema.AddOptionsT())
    scores = graph.softmax(after) if len(weights) > 1 else graph.op("LOGISTIC", [after], graph.tensor(shape))
    if not in_variables:
        graph.end([before, source], [after, scores])
        return graph.data()
    graph.op("ASSIGN_VARIABLE", [handle, after])
    graph.end([source], [scores])
    graph.begin()
    graph.op("ASSIGN_VARIABLE", [_variable(graph), graph.constant(np.zeros(shape))])
    graph.end([], [])
    return graph.data()


def _variable(graph):
    return graph.op("VAR_HANDLE", [], graph.tensor([], "resource"), schema.VarHandleOptionsT("", "memory"))


def one_operator(name, shape=(1, 490)):
    graph = LiteGraph()
    source = graph.tensor(shape)
    graph.end([source], [graph.op(name, [source], graph.tensor(shape))])
    return graph.data()


def endless_loop():
    graph = LiteGraph()
    source = graph.tensor([1, 490])
    graph.end([source], [graph.op("WHILE", [source], graph.tensor([1, 490]), schema.WhileOptionsT(1, 2))])
    graph.begin()
    graph.end([graph.tensor([1, 490])], [graph.constant([True], "bool")])
    graph.begin()
    source = graph.tensor([1, 490])
    graph.end([source], [graph.op("NEG", [source], graph.tensor([1, 490]))])
    return graph.data()


def c_array(data, name="g_model"):
    """As xxd -i writes it."""
    rows = (", ".join(f"0x{byte:02x}" for byte in data[start : start + 12]) for start in range(0, len(data), 12))
    return f"unsigned char {name}[] = {{\n  " + ",\n  ".join(rows) + f"\n}};\nunsigned int {name}_len = {len(data)};\n"


def mltk_parameters(parameters, version=1):
    """MLTK's dictionary.fbs: each value lies in a table of its kind, whose number is its place in a union."""
    builder, entries = flatbuffers.Builder(), []

    def vector(items, prepend):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            prepend(item)
        return builder.EndVector()

    for key, value in parameters.items():
        kind, add = 12, builder.PrependUOffsetTRelativeSlot
        if isinstance(value, list) and isinstance(value[0], str):
            kind, value = 13, vector([*map(builder.CreateString, value)], builder.PrependUOffsetTRelative)
        elif isinstance(value, list):
            kind, value = 14, vector(value, builder.PrependInt32)
        elif isinstance(value, str):
            value = builder.CreateString(value)
        else:
            kinds = {bool: (1, "Bool"), int: (5, "Uint16"), float: (10, "Float32")}
            kind, add = kinds[type(value)][0], getattr(builder, f"Prepend{kinds[type(value)][1]}Slot")
        builder.StartObject(1)
        add(0, value, 0)
        table, name = builder.EndObject(), builder.CreateString(key)
        builder.StartObject(3)
        builder.PrependUOffsetTRelativeSlot(0, name, 0)
        builder.PrependUint8Slot(1, kind, 0)
        builder.PrependUOffsetTRelativeSlot(2, table, 0)
        entries.append(builder.EndObject())
    listed = vector(entries, builder.PrependUOffsetTRelative)
    builder.StartObject(2)
    builder.PrependUint8Slot(0, version, 0)
    builder.PrependUOffsetTRelativeSlot(1, listed, 0)
    builder.Finish(builder.EndObject())
    return bytes(builder.Output())


MLTK_PARAMETERS = {
    "name": "pitches",
    "classes": ["_unknown_", "low", "high"],
    "detection_threshold_list": [255, 204, 230],
    "average_window_duration_ms": 120,
    "suppression_ms": 700,
    "fe.sample_rate_hz": RATE,
    "fe.sample_length_ms": 1000,
    "fe.window_size_ms": 32,
    "fe.window_step_ms": 16,
    "fe.filterbank_n_channels": 24,
    "fe.filterbank_lower_band_limit": 100.0,
    "fe.filterbank_upper_band_limit": 6000.0,
    "fe.noise_reduction_enable": False,
    "fe.pcan_enable": False,
    "fe.log_scale_enable": True,
    "fe.log_scale_shift": 6,
    "fe.dc_notch_filter_enable": True,
    "fe.dc_notch_filter_coefficient": 0.95,
}

MANIFEST = {
    "type": "micro",
    "wake_word": "High",
    "model": "high.tflite",
    "version": 2,
    "micro": {"probability_cutoff": 0.9, "sliding_window_size": 5, "feature_step_size": 10},
}
