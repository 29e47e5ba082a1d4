"""A small way to write an int8 TensorFlow Lite graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from service.models.runtime import Quantisation
from service.models.tflite.flatbuffer import aligned_buffer, schema

_SCHEMA_VERSION = 3
# The first version of each operator that takes int8. It is 2 for the others.
_VERSIONS = {"CONV_2D": 3, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 4, "RESHAPE": 1}


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple[int, ...]
    quantisation: Quantisation | None = None


class _AlignedBuffer:
    """In place of the schema's `BufferT`, which aligns nothing. A board reads the numbers where they lie."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def Pack(self, builder: Any) -> int:
        return aligned_buffer(builder, self._content)


class LiteGraph:
    def __init__(self) -> None:
        self._schema = schema()
        self._buffers = [self._schema.BufferT()]  # Buffer 0 stands for none.
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._operator_names: list[str] = []

    def code(self, enumeration: str, name: str) -> int:
        return int(getattr(getattr(self._schema, enumeration), name))

    def activation(self, shape: tuple[int, ...], how: Quantisation) -> Tensor:
        return Tensor(self._add_tensor(shape, "INT8", 0, self._quantisation([how.scale], how.zero_point)), shape, how)

    def constant(self, values: NDArray[Any], scales: ArrayLike | None = None, zero: float = 0, axis: int = 0) -> Tensor:
        """`scales` has one for all the values, or one for each place along `axis`."""
        self._buffers.append(_AlignedBuffer(values.astype(values.dtype.newbyteorder("<")).tobytes()))
        how = None if scales is None else self._quantisation(scales, zero, axis)
        return Tensor(
            self._add_tensor(values.shape, values.dtype.name.upper(), len(self._buffers) - 1, how), values.shape
        )

    def integers(self, values: ArrayLike) -> Tensor:
        return self.constant(np.asarray(values, np.int32))

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor],
        shape: tuple[int, ...],
        how: Quantisation,
        table: str = "",
        **options: Any,
    ) -> Tensor:
        """Add an operator, and return its output. The `options` are fields of the schema's `<table>Options`."""
        if name not in self._operator_names:
            self._operator_names.append(name)
        result = self.activation(shape, how)
        operator = self._schema.OperatorT(
            opcodeIndex=self._operator_names.index(name),
            inputs=[tensor.index for tensor in inputs],
            outputs=[result.index],
        )
        if table:
            operator.builtinOptionsType = self.code("BuiltinOptions", f"{table}Options")
            operator.builtinOptions = getattr(self._schema, f"{table}OptionsT")(**options)
        self._operators.append(operator)
        return result

    def packed(self, source: Tensor, result: Tensor) -> bytes:
        import flatbuffers

        self._tensors[source.index].name, self._tensors[result.index].name = "input", "output"
        numbers = {name: self.code("BuiltinOperator", name) for name in self._operator_names}
        codes = [
            self._schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number, version=_VERSIONS.get(name, 2))
            for name, number in numbers.items()
        ]
        graph = self._schema.SubGraphT(
            tensors=self._tensors, inputs=[source.index], outputs=[result.index], operators=self._operators, name="main"
        )
        model = self._schema.ModelT(
            version=_SCHEMA_VERSION,
            operatorCodes=codes,
            subgraphs=[graph],
            description="kwscope",
            buffers=self._buffers,
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _quantisation(self, scales: ArrayLike, zero: float, axis: int = 0) -> Any:
        values = np.array(scales, np.float32)
        zeros = np.full(len(values), zero, np.int64)
        return self._schema.QuantizationParametersT(scale=values, zeroPoint=zeros, quantizedDimension=axis)

    def _add_tensor(self, shape: tuple[int, ...], element: str, buffer: int, quantisation: Any) -> int:
        index, kind = len(self._tensors), self.code("TensorType", element)
        self._tensors.append(
            self._schema.TensorT(
                shape=list(shape), type=kind, buffer=buffer, name=str(index), quantization=quantisation
            )
        )
        return index
