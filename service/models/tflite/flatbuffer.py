"""Reading a TensorFlow Lite file's tables, and adding to its metadata. Only for files that the runtime has vetted."""

import math
import struct
from collections.abc import Iterable, Mapping
from typing import Any

from service.errors import ModelError

# Their stored inputs are settings, not parameters.
_UNLEARNED = {"ASSIGN_VARIABLE", "EXPAND_DIMS", "FILL", "GATHER", "MEAN", "PAD", "PADV2", "RESHAPE", "SLICE", "SPLIT"}
_UNLEARNED |= {"SPLIT_V", "STRIDED_SLICE", "TRANSPOSE"}
_BUFFER_ALIGNMENT = 16
# The places of a model's fields in its table.
_VERSION, _BUFFERS, _METADATA = 0, 4, 6


def schema() -> Any:
    from ai_edge_litert import schema_py_generated

    return schema_py_generated


def unpacked(data: bytes) -> Any:
    """The schema's `ModelT`. Its buffers are views of `data`."""
    try:
        return schema().ModelT.InitFromPackedBuf(data, 0)
    except (struct.error, TypeError, ValueError, IndexError):
        raise ModelError("its tables are damaged; copy or export it again") from None


def names_of(enumeration: str) -> dict[int, str]:
    return {number: name for name, number in vars(getattr(schema(), enumeration)).items() if name.isupper()}


def operator_names(model: Any) -> list[str]:
    """By `opcodeIndex`."""
    builtin = names_of("BuiltinOperator")
    return [
        code.customCode.decode(errors="replace")
        if code.customCode
        else builtin.get(max(code.builtinCode, code.deprecatedBuiltinCode), "unknown")
        for code in model.operatorCodes or []
    ]


def keeps_state(model: Any) -> bool:
    tensors = (tensor for graph in model.subgraphs for tensor in graph.tensors or [])
    return "ASSIGN_VARIABLE" in operator_names(model) or any(tensor.isVariable for tensor in tensors)


def buffer_bytes(model: Any, index: int) -> int:
    if not 0 < index < len(model.buffers or []):
        return 0
    stored = model.buffers[index]
    return int(stored.size) if stored.data is None else len(stored.data)


def learned_weights(model: Any, graph: Any, operators: Iterable[Any]) -> dict[int, int]:
    """For each buffer that holds parameters of those of `graph`'s `operators`, how many."""
    names = operator_names(model)
    inputs = (
        op.inputs.tolist() for op in operators if op.inputs is not None and names[op.opcodeIndex] not in _UNLEARNED
    )
    tensors = (graph.tensors[index] for indices in inputs for index in indices if index >= 0)
    return {
        tensor.buffer: 1 if tensor.shape is None else math.prod(tensor.shape.tolist())
        for tensor in tensors
        if buffer_bytes(model, tensor.buffer)
    }


def all_weights(model: Any) -> dict[int, int]:
    """`learned_weights` of every subgraph: a loop's body has its own."""
    found = (learned_weights(model, graph, graph.operators or []) for graph in model.subgraphs)
    return {buffer: count for weights in found for buffer, count in weights.items()}


def count_weights(data: bytes) -> int:
    return sum(all_weights(unpacked(data)).values())


def metadata(data: bytes) -> dict[str, bytes]:
    model = unpacked(data)
    return {
        entry.name.decode(errors="replace"): model.buffers[entry.buffer].data.tobytes()
        for entry in model.metadata or []
        if entry.name and buffer_bytes(model, entry.buffer) and model.buffers[entry.buffer].data is not None
    }


def with_metadata(data: bytes, entries: Mapping[str, bytes]) -> bytes:
    """A new root table in front of the untouched file.

    Packing the tables again would lose the weights' alignment, which boards rely on, and any field that is newer
    than this schema. Offsets in a flatbuffer point only forward, so the new root can use all the old parts.
    """
    import flatbuffers

    old = schema().Model.GetRootAs(data)
    buffers = [old.Buffers(index) for index in range(old.BuffersLength())]
    if any(buffer.Offset() > 1 for buffer in buffers):
        raise ModelError("its weights lie outside its flatbuffer; convert it again without the buffer offset option")
    builder = flatbuffers.Builder(len(data) + 1024)

    def vector(parts: list[int]) -> int:
        builder.StartVector(4, len(parts), 4)
        for part in reversed(parts):
            builder.PrependUOffsetTRelative(part)
        return int(builder.EndVector())

    start = _aligned(builder, data) - 4  # The builder counts from the end, and a vector starts with its length.
    # Buffer 0 stands for none.
    stored = [start - buffer._tab.Pos for buffer in buffers] or [schema().BufferT().Pack(builder)]
    listed = [old.Metadata(index) for index in range(old.MetadataLength())]
    named = [
        start - entry._tab.Pos for entry in listed if (entry.Name() or b"").decode(errors="replace") not in entries
    ]
    for name, content in entries.items():
        stored.append(aligned_buffer(builder, content))
        named.append(schema().MetadataT(name=name, buffer=len(stored) - 1).Pack(builder))

    fields = {field: start - place for field, place in _pointers(old._tab).items()}
    fields |= {_BUFFERS: vector(stored), _METADATA: vector(named)}
    builder.StartObject(max(fields) + 1)
    builder.PrependUint32Slot(_VERSION, old.Version(), 0)
    for field, place in fields.items():
        builder.PrependUOffsetTRelativeSlot(field, place, 0)
    builder.Finish(builder.EndObject(), file_identifier=b"TFL3")
    return bytes(builder.Output())


def aligned_buffer(builder: Any, content: bytes) -> int:
    place = _aligned(builder, content)
    schema().BufferStart(builder)
    schema().BufferAddData(builder, place)
    return int(schema().BufferEnd(builder))


def _aligned(builder: Any, content: bytes) -> int:
    builder.Prep(_BUFFER_ALIGNMENT, len(content))
    return int(builder.CreateByteVector(content))


def _pointers(table: Any) -> dict[int, int]:
    """Where each field of the model but its version points to."""
    (vtable_distance,) = struct.unpack_from("<i", table.Bytes, table.Pos)
    (vtable_size,) = struct.unpack_from("<H", table.Bytes, table.Pos - vtable_distance)
    offsets = {field: table.Offset(4 + 2 * field) for field in range(_VERSION + 1, vtable_size // 2 - 2)}
    return {field: table.Indirect(table.Pos + offset) for field, offset in offsets.items() if offset}
