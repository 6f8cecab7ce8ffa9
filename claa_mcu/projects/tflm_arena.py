"""An arena size that suffices for TFLite Micro: its own first-fit plan of the tensors, plus allowances.

This reads the flatbuffer and not our graph, because Micro copies whatever crosses into or out of a branch.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

_ALIGNMENT = 16
# Bookkeeping with 64-bit pointers, which is the larger case. The tests hold these to the real interpreter.
_FIXED_BYTES, _BYTES_A_TENSOR, _BYTES_AN_OPERATOR, _BYTES_A_CHANNEL = 2048, 64, 256, 12
_TYPE_BYTES = {
    code: np.dtype(name.lower()).itemsize
    for name, code in vars(schema.TensorType).items()
    if name.lower() in np.sctypeDict
}
_OPERATORS = schema.BuiltinOperator
# Kernels that ask for up to four bytes of scratch for each element of a filter, of the output, or of the input.
_SCRATCH_BY_FILTER = (_OPERATORS.CONV_2D, _OPERATORS.DEPTHWISE_CONV_2D, _OPERATORS.FULLY_CONNECTED)
_SCRATCH_BY_OUTPUT = (
    _OPERATORS.MEAN,
    _OPERATORS.SUM,
    _OPERATORS.TRANSPOSE_CONV,
    _OPERATORS.UNIDIRECTIONAL_SEQUENCE_LSTM,
)
_SCRATCH_BY_INPUT = (_OPERATORS.BATCH_MATMUL, _OPERATORS.SVDF)


@dataclass
class _Buffer:
    size: int
    first: int
    last: int


def tflm_arena_bytes(content: bytes) -> int:
    """`content` must already have passed the reader's checks."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    lifetimes = _Lifetimes(model)
    buffers = [lifetimes.buffers[key] for key in sorted(lifetimes.buffers)]
    # Versions of Micro break ties between equal sizes in opposite orders.
    planned = max(_first_fit(buffers), _first_fit(buffers[::-1]))
    steps = [(subgraph, operator) for subgraph in model.subgraphs for operator in _items(subgraph.operators)]
    tensors = [tensor for subgraph in model.subgraphs for tensor in subgraph.tensors]
    filters = [_filter_shape(model, *step) for step in steps]
    bookkeeping = (
        _FIXED_BYTES
        + _BYTES_A_TENSOR * len(tensors)
        + _BYTES_AN_OPERATOR * len(steps)
        + _BYTES_A_CHANNEL * sum(channels for channels, _ in filters)
    )
    scratch = max((_scratch_bytes(model, *step) for step in steps), default=0)
    state = sum(_bytes(tensor) for tensor in tensors if tensor.isVariable)
    return _aligned(planned + bookkeeping + scratch + state)


def _items(vector: Any) -> list[Any]:
    return [] if vector is None else list(vector)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _elements(tensor: Any) -> int:
    return math.prod(map(int, _items(tensor.shape)))


def _bytes(tensor: Any) -> int:
    return _aligned(_elements(tensor) * _TYPE_BYTES.get(tensor.type, 8))


def _code(model: Any, operator: Any) -> int:
    entry = model.operatorCodes[operator.opcodeIndex]
    return max(entry.builtinCode, entry.deprecatedBuiltinCode)


def _filter_shape(model: Any, subgraph: Any, operator: Any) -> tuple[int, int]:
    """The output channels of an operator with weights, and the size of its filters; zeros for any other."""
    if _code(model, operator) not in (*_SCRATCH_BY_FILTER, _OPERATORS.TRANSPOSE_CONV):
        return 0, 0
    weights = subgraph.tensors[operator.inputs[1]]
    return int(subgraph.tensors[operator.outputs[0]].shape[-1]), _elements(weights) // int(weights.shape[0])


def _scratch_bytes(model: Any, subgraph: Any, operator: Any) -> int:
    code = _code(model, operator)
    if code in _SCRATCH_BY_OUTPUT:
        return 4 * _elements(subgraph.tensors[operator.outputs[0]])
    if code in _SCRATCH_BY_INPUT:
        return 4 * sum(_elements(subgraph.tensors[index]) for index in operator.inputs[:2])
    return 4 * sum(_filter_shape(model, subgraph, operator))


class _Lifetimes:
    """The first and last step at which each tensor is needed. A branch's steps lie within those of its IF."""

    def __init__(self, model: Any) -> None:
        self.buffers: dict[tuple[int, int], _Buffer] = {}
        self._model, self._now = model, 0
        self._visit(0)

    def _touch(self, number: int, indices: Any) -> None:
        for index in (int(index) for index in _items(indices) if index >= 0):
            tensor = self._model.subgraphs[number].tensors[index]
            if not tensor.isVariable and not _is_constant(self._model, tensor):
                self.buffers.setdefault((number, index), _Buffer(_bytes(tensor), self._now, 0)).last = self._now

    def _visit(self, number: int) -> None:
        subgraph = self._model.subgraphs[number]
        self._touch(number, subgraph.inputs)
        for operator in _items(subgraph.operators):
            self._now += 1
            self._touch(number, operator.outputs)
            if _code(self._model, operator) == _OPERATORS.IF:
                for branch in (operator.builtinOptions.thenSubgraphIndex, operator.builtinOptions.elseSubgraphIndex):
                    self._now += 1
                    self._visit(branch)
            self._touch(number, [*_items(operator.inputs), *_items(operator.outputs)])
        self._touch(number, subgraph.outputs)


def _is_constant(model: Any, tensor: Any) -> bool:
    data = model.buffers[tensor.buffer].data
    return data is not None and len(data) > 0


def _first_fit(buffers: list[_Buffer]) -> int:
    placed: list[tuple[int, _Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        offset = 0
        rivals = [(at, other.size) for at, other in placed if other.first <= buffer.last and buffer.first <= other.last]
        for at, size in sorted(rivals):
            if at - offset >= buffer.size:
                break
            offset = max(offset, at + size)
        placed.append((offset, buffer))
    return max((offset + buffer.size for offset, buffer in placed), default=0)
