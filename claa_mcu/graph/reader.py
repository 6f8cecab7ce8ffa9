"""The one reader of `.tflite` files."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph, Operator, Quantization, Region, Tensor
from claa_mcu.graph.metadata import METADATA_NAME, Metadata
from claa_mcu.graph.verify import verify

MAX_NESTING = 32
_OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_NUMERIC_TYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint32"}
# What the flatbuffer classes raise when an offset or a length points outside the file.
_DAMAGE = (struct.error, AttributeError, IndexError, KeyError, TypeError, ValueError)


def read_model(path: str | Path) -> Graph:
    """Read and check a `.tflite` file."""
    try:
        return parse_model(Path(path).read_bytes())
    except OSError as error:
        raise ClaaError(f"cannot read {path}: {error.strerror}; name a .tflite file") from error
    except ClaaError as error:
        raise ClaaError(f"{path}: {error}") from error


def parse_model(content: bytes) -> Graph:
    """Read and check the bytes of a `.tflite` file."""
    if content[4:8] != b"TFL3":
        raise ClaaError("this is not a TensorFlow Lite model; convert the network to an int8 .tflite file first")
    try:
        graph = _Reader(schema.ModelT.InitFromPackedBuf(content, 0)).graph()
    except _DAMAGE as error:
        raise ClaaError("the file is cut short or damaged; copy or export it again") from error
    verify(graph)
    return graph


def _items(vector: Sequence[Any] | None) -> list[Any]:
    return [] if vector is None else np.asarray(vector).tolist()


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


class _Reader:
    def __init__(self, model: Any) -> None:
        self._model = model

    def graph(self) -> Graph:
        main = self._model.subgraphs[0]
        inputs = tuple(self._tensor(main.tensors[index]) for index in _items(main.inputs))
        return Graph(inputs, self._region(0, inputs, depth=0), self._metadata())

    def _metadata(self) -> Metadata:
        for entry in self._model.metadata or ():
            if _text(entry.name) == METADATA_NAME:
                return Metadata.from_bytes(bytes(self._model.buffers[entry.buffer].data))
        return Metadata()

    def _region(self, index: int, arguments: Sequence[Tensor], depth: int) -> Region:
        """Read a subgraph with the caller's tensors standing in for its inputs."""
        if depth > MAX_NESTING:
            raise ClaaError(f"its IF operators nest more than {MAX_NESTING} deep, which is the limit")
        subgraph = self._model.subgraphs[index]
        tensors = dict(zip(_items(subgraph.inputs), arguments, strict=True))

        def look_up(indices: Sequence[int] | None) -> tuple[Tensor, ...]:
            present = [at for at in _items(indices) if at != -1]
            tensors.update({at: self._tensor(subgraph.tensors[at]) for at in present if at not in tensors})
            return tuple(tensors[at] for at in present)

        operators = tuple(
            self._operator(stored, look_up(stored.inputs), look_up(stored.outputs), depth)
            for stored in subgraph.operators or ()
        )
        return Region(operators, look_up(subgraph.outputs))

    def _operator(self, stored: Any, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...], depth: int) -> Operator:
        code = self._model.operatorCodes[stored.opcodeIndex]
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        kind = _OPERATOR_NAMES.get(number, f"operator number {number}")
        options = vars(stored.builtinOptions) if stored.builtinOptions else {}
        if kind == "CUSTOM":
            kind = f"CUSTOM {_text(code.customCode)!r}"
        if kind != "IF":
            return Operator(kind, inputs, outputs, options)
        branches = (options["thenSubgraphIndex"], options["elseSubgraphIndex"])
        regions = tuple(self._region(branch, inputs[1:], depth + 1) for branch in branches)
        return Operator(kind, inputs[:1], outputs, regions=regions)

    def _tensor(self, stored: Any) -> Tensor:
        name, shape, type_name = _text(stored.name), tuple(_items(stored.shape)), _TYPE_NAMES[stored.type]
        if type_name not in _NUMERIC_TYPES:
            raise ClaaError(f"tensor {name!r} has the unsupported type {type_name}; convert the model to full int8")
        if stored.sparsity:
            raise ClaaError(f"tensor {name!r} is sparse; convert the model without sparsity")
        dtype = np.dtype(type_name)
        content = self._model.buffers[stored.buffer].data
        data = None if content is None or not len(content) else np.frombuffer(content, dtype).reshape(shape)
        return Tensor(name, shape, dtype, _quantization(stored.quantization), data)


def _quantization(stored: Any) -> Quantization | None:
    scales = _items(stored.scale) if stored else []
    if not scales:
        return None
    return Quantization(tuple(scales), tuple(_items(stored.zeroPoint) or [0]), stored.quantizedDimension)
