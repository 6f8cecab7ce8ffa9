"""Rewrites a .tflite file so that LiteRT rounds as TFLite Micro does.

The two differ in FULLY_CONNECTED, where LiteRT rounds once and Micro twice. Both round twice in CONV_2D.
"""

import math
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.graph.packing import pack_model, unpack_model

_BIASES = {
    schema.TensorType.INT8: (schema.TensorType.INT32, np.int32),
    schema.TensorType.INT16: (schema.TensorType.INT64, np.int64),
}


def with_micro_rounding(content: bytes) -> bytes:
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError("it is not a .tflite file")
    model = unpack_model(content)
    for subgraph in model.subgraphs:
        editor = _SubgraphEditor(model, subgraph)
        subgraph.operators = [new for old in subgraph.operators or () for new in editor.replace(old)]
    return pack_model(model)


class _SubgraphEditor:
    def __init__(self, model: Any, subgraph: Any) -> None:
        self._model, self._tensors = model, subgraph.tensors

    def replace(self, operator: Any) -> list[Any]:
        return self._as_convolution(operator) if self._is_integer_dense(operator) else [operator]

    def _is_integer_dense(self, operator: Any) -> bool:
        code = self._model.operatorCodes[operator.opcodeIndex]
        if max(code.builtinCode, code.deprecatedBuiltinCode) != schema.BuiltinOperator.FULLY_CONNECTED:
            return False
        source, weights = (self._tensors[index] for index in operator.inputs[:2])
        return (
            source.type in _BIASES
            and source.type == self._tensors[operator.outputs[0]].type
            and (weights.type == schema.TensorType.INT8 and not np.any(weights.quantization.zeroPoint))
        )

    def _as_convolution(self, dense: Any) -> list[Any]:
        source, weights, bias = [*dense.inputs, -1][:3]
        (result,) = dense.outputs
        units, depth = self._tensors[weights].shape
        rows = math.prod(self._tensors[source].shape) // depth
        pixels = self._view(source, [1, 1, rows, depth])
        filters = self._view(weights, [units, 1, 1, depth])
        sums = self._view(result, [1, 1, rows, units])
        if bias < 0:
            bias_type, dtype = _BIASES[self._tensors[source].type]
            bias = self._constant(np.zeros(units, dtype), bias_type)

        convolution = self._operator(schema.BuiltinOperator.CONV_2D, [pixels, filters, bias], sums)
        convolution.builtinOptionsType = schema.BuiltinOptions.Conv2DOptions
        convolution.builtinOptions = options = schema.Conv2DOptionsT()
        options.strideW = options.strideH = 1
        if dense.builtinOptions:
            options.fusedActivationFunction = dense.builtinOptions.fusedActivationFunction
        return [
            self._reshape(source, pixels, axis=2),
            self._reshape(weights, filters),
            convolution,
            self._reshape(sums, result),
        ]

    def _view(self, index: int, shape: list[int]) -> int:
        """A new tensor of another's type and quantization."""
        tensor = self._tensors[index]
        return self._tensor(shape, tensor.type, 0, tensor.quantization)

    def _constant(self, values: Any, kind: int) -> int:
        self._model.buffers.append(schema.BufferT(values.view(np.uint8)))
        return self._tensor(list(values.shape), kind, len(self._model.buffers) - 1, None)

    def _tensor(self, shape: list[int], kind: int, buffer: int, quantization: Any) -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.type, tensor.buffer, tensor.quantization = shape, kind, buffer, quantization
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _reshape(self, source: int, result: int, axis: int = 0) -> Any:
        # With a dynamic batch, the number of rows that the file gives is only a guess.
        extents = np.array(self._tensors[result].shape, np.int32)
        extents[axis : axis + 1] = -1
        shape = self._constant(extents, schema.TensorType.INT32)
        return self._operator(schema.BuiltinOperator.RESHAPE, [source, shape], result)

    def _operator(self, kind: int, inputs: list[int], output: int) -> Any:
        code = schema.OperatorCodeT()
        code.builtinCode = code.deprecatedBuiltinCode = kind
        self._model.operatorCodes.append(code)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self._model.operatorCodes) - 1, inputs, [output]
        return operator
