"""A graph as the bytes of a `.tflite` file."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.device.micro_rounding import _AlignedBuffer
from claa_mcu.graph.ir import Graph, Operator, Region, Tensor
from claa_mcu.graph.metadata import METADATA_NAME, Metadata

_SCHEMA_VERSION = 3
_OPTION_TABLES = {
    "ADD": "AddOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "IF": "IfOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
    "MUL": "MulOptions",
    "SOFTMAX": "SoftmaxOptions",
}


def serialize(graph: Graph) -> bytes:
    return pack(_Writer(graph).model, graph.metadata)


def pack(model: Any, metadata: Metadata) -> bytes:
    """The file for an unpacked `schema.ModelT`, to which this adds our metadata."""
    model.buffers = [_AlignedBuffer(buffer.data) for buffer in model.buffers]
    model.metadata = [*(model.metadata or ()), schema.MetadataT(METADATA_NAME, len(model.buffers))]
    model.buffers.append(_AlignedBuffer(np.frombuffer(metadata.to_bytes(), np.uint8)))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.model = schema.ModelT(_SCHEMA_VERSION, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self._codes: dict[str, int] = {}
        self._subgraph(graph.body, graph.inputs)

    def _subgraph(self, region: Region, inputs: Sequence[Tensor]) -> int:
        number, subgraph = len(self.model.subgraphs), schema.SubGraphT(tensors=[], operators=[])
        self.model.subgraphs.append(subgraph)
        places: dict[Tensor, int] = {}

        def indices(tensors: Sequence[Tensor]) -> list[int]:
            for tensor in tensors:
                if tensor not in places:
                    places[tensor] = len(subgraph.tensors)
                    subgraph.tensors.append(self._tensor(tensor))
            return [places[tensor] for tensor in tensors]

        subgraph.inputs = indices(inputs)
        for operator in region.operators:
            stored, arguments = self._operator(operator)
            stored.inputs, stored.outputs = indices([*operator.inputs, *arguments]), indices(operator.outputs)
            subgraph.operators.append(stored)
        subgraph.outputs = indices(region.results)
        return number

    def _operator(self, operator: Operator) -> tuple[Any, list[Tensor]]:
        """The operator's table, and the outer tensors that it must hand to its branches."""
        options, arguments = dict(operator.options), _captured(operator.regions)
        if operator.regions:
            branches = [self._subgraph(region, arguments) for region in operator.regions]
            options["thenSubgraphIndex"], options["elseSubgraphIndex"] = branches
        if operator.kind not in self._codes:
            self._codes[operator.kind] = len(self._codes)
            code = getattr(schema.BuiltinOperator, operator.kind)
            self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        stored = schema.OperatorT(self._codes[operator.kind])
        if table := _OPTION_TABLES.get(operator.kind):
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            stored.builtinOptions = getattr(schema, f"{table}T")(**options)
        return stored, arguments

    def _tensor(self, tensor: Tensor) -> Any:
        stored = schema.TensorT(list(tensor.shape), getattr(schema.TensorType, tensor.dtype.name.upper()))
        stored.name = tensor.name
        if tensor.is_constant:
            stored.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(tensor.values.tobytes(), np.uint8)))
        if quantization := tensor.quantization:
            stored.quantization = schema.QuantizationParametersT(
                scale=list(quantization.scales),
                zeroPoint=list(quantization.zero_points),
                quantizedDimension=quantization.axis,
            )
        return stored


def _captured(regions: Sequence[Region]) -> list[Tensor]:
    """The tensors that the regions use and do not make."""
    operators = [operator for region in regions for operator in region.walk()]
    made = {tensor for operator in operators for tensor in operator.outputs}
    used = [*(t for operator in operators for t in operator.inputs), *(t for region in regions for t in region.results)]
    return [tensor for tensor in dict.fromkeys(used) if tensor not in made and not tensor.is_constant]
