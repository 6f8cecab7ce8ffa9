"""A graph as the bytes of a `.tflite` file."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.graph.ir import Graph, Operator, Region, Tensor
from claa_mcu.graph.metadata import METADATA_NAME

# Operators whose options table is not named after them.
_OPTION_TABLES = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
}


def to_tflite(graph: Graph) -> bytes:
    return _Writer().write(graph)


def _table(name: str, /, **fields: Any) -> Any:
    table = getattr(schema, f"{name}T")()
    assert fields.keys() <= vars(table).keys(), f"{name} has only {list(vars(table))}"
    vars(table).update(fields)
    return table


def _outer_tensors(operator: Operator) -> list[Tensor]:
    """What an IF's branches read from outside, which the file has to pass to them."""
    inner = [nested for region in operator.regions for nested in region.walk()]
    results = [tensor for owner in (operator, *inner) for region in owner.regions for tensor in region.results]
    used = dict.fromkeys([*(tensor for nested in inner for tensor in nested.inputs), *results])
    defined = {tensor for nested in inner for tensor in nested.outputs}
    return [tensor for tensor in used if tensor not in defined and not tensor.is_constant]


class _Writer:
    def __init__(self) -> None:
        self._model = _table("Model", version=3, buffers=[_table("Buffer")], subgraphs=[], operatorCodes=[])

    def write(self, graph: Graph) -> bytes:
        self._subgraph(graph.inputs, graph.body)
        self._model.metadata = [_table("Metadata", name=METADATA_NAME, buffer=self._buffer(graph.metadata.to_bytes()))]
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _buffer(self, content: bytes) -> int:
        self._model.buffers.append(_table("Buffer", data=np.frombuffer(content, np.uint8)))
        return len(self._model.buffers) - 1

    def _subgraph(self, inputs: Sequence[Tensor], region: Region) -> int:
        number, subgraph = len(self._model.subgraphs), _table("SubGraph", operators=[])
        self._model.subgraphs.append(subgraph)
        known: dict[Tensor, int] = {}

        def indices(tensors: Sequence[Tensor]) -> list[int]:
            return [known.setdefault(tensor, len(known)) for tensor in tensors]

        subgraph.inputs = indices(inputs)
        for operator in region.operators:
            outer = _outer_tensors(operator)
            stored = self._operator(operator, outer)
            stored.inputs, stored.outputs = indices([*operator.inputs, *outer]), indices(operator.outputs)
            subgraph.operators.append(stored)
        subgraph.outputs = indices(region.results)
        subgraph.tensors = [self._tensor(tensor) for tensor in known]
        return number

    def _operator(self, operator: Operator, outer: list[Tensor]) -> Any:
        options = dict(operator.options)
        for field, branch in zip(("thenSubgraphIndex", "elseSubgraphIndex"), operator.regions, strict=False):
            options[field] = self._subgraph(outer, branch)
        code = getattr(schema.BuiltinOperator, operator.kind)
        self._model.operatorCodes.append(_table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        stored = _table("Operator", opcodeIndex=len(self._model.operatorCodes) - 1)
        if options:
            name = _OPTION_TABLES.get(operator.kind, f"{operator.kind.title().replace('_', '')}Options")
            stored.builtinOptionsType, stored.builtinOptions = (
                getattr(schema.BuiltinOptions, name),
                _table(name, **options),
            )
        return stored

    def _tensor(self, tensor: Tensor) -> Any:
        stored = _table("Tensor", name=tensor.name, shape=list(tensor.shape))
        stored.type = getattr(schema.TensorType, tensor.dtype.name.upper())
        stored.buffer = self._buffer(tensor.values.tobytes()) if tensor.is_constant else 0
        if quantization := tensor.quantization:
            stored.quantization = _table(
                "QuantizationParameters",
                scale=list(quantization.scales),
                zeroPoint=list(quantization.zero_points),
                quantizedDimension=quantization.axis,
            )
        return stored
