"""Comparisons, logic, CAST and SELECT: how a gate's decision is reached and used."""

from collections.abc import Mapping

import numpy as np

from claa_mcu.compiler.arithmetic import Scaling
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise, broadcastable, formula
from claa_mcu.graph.ir import Array, Operator

_COMPARISONS = {
    "EQUAL": ("==", np.equal),
    "NOT_EQUAL": ("!=", np.not_equal),
    "GREATER": (">", np.greater),
    "GREATER_EQUAL": (">=", np.greater_equal),
    "LESS": ("<", np.less),
    "LESS_EQUAL": ("<=", np.less_equal),
}
_COMPARISON_BITS = 8
_EXPRESSIONS = {
    "LOGICAL_AND": "a && b",
    "LOGICAL_OR": "a || b",
    "LOGICAL_NOT": "!a",
    "SELECT": "a ? b : c",
    "SELECT_V2": "a ? b : c",
}


def _scalings(operator: Operator) -> list[Scaling] | None:
    """int8 is compared as real numbers with eight fraction bits; the other types as they are stored."""
    if operator.inputs[0].dtype != np.int8:
        return None
    return [Scaling.of(tensor.zero_point, tensor.scale) for tensor in operator.inputs]


@constraint
def comparable(operator: Operator) -> bool:
    """int8 inputs have one scale each, below 2^13; int16 inputs have the same scale."""
    a, b = operator.inputs
    if a.dtype == np.int8:
        return all(must.is_quantized(tensor) and tensor.scale < 2**13 for tensor in (a, b))
    return a.dtype != np.int16 or a.quantization == b.quantization


def _compare(operator: Operator, *inputs: Array) -> Array:
    if scalings := _scalings(operator):
        pairs = zip(inputs, scalings, strict=True)
        inputs = tuple(scaling.scale((values - scaling.zero_point) << _COMPARISON_BITS) for values, scaling in pairs)
    return _COMPARISONS[operator.kind][1](*inputs)


for _kind in _COMPARISONS:
    _types = must.types_like("T, T -> bool", ("int8", "int16", "int32", "int64", "bool", "float32"))
    formula(_kind, _types, comparable, broadcastable)(_compare)


@offers("portable", *_COMPARISONS)
class Compare(Elementwise):
    name = "portable compare"
    template = "compare"

    def parameters(self) -> Mapping[str, object]:
        sign = _COMPARISONS[self.operator.kind][0]
        return {"sign": sign, "scalings": _scalings(self.operator), "headroom": _COMPARISON_BITS}


@formula("LOGICAL_AND", must.types("bool, bool -> bool"), broadcastable)
@formula("LOGICAL_OR", must.types("bool, bool -> bool"), broadcastable)
def _connect(operator: Operator, a: Array, b: Array) -> Array:
    return a & b if operator.kind == "LOGICAL_AND" else a | b


@formula("LOGICAL_NOT", must.types("bool -> bool"), must.same_size)
def _negate(operator: Operator, a: Array) -> Array:
    return a == 0


@constraint
def equal_shapes(operator: Operator) -> bool:
    """The three inputs have one shape."""
    return len({tensor.shape for tensor in operator.inputs}) == 1


@formula("SELECT_V2", must.types_like("bool, T, T -> T", ("int8", "int16", "int32", "float32")), broadcastable)
@formula("SELECT", must.types_like("bool, T, T -> T", ("int8", "int16", "int32")), equal_shapes, must.same_size)
def _select(operator: Operator, condition: Array, a: Array, b: Array) -> Array:
    return np.where(condition, a, b)


@offers("portable", *_EXPRESSIONS)
class Logic(Elementwise):
    name = "portable logic"
    template = "expression"

    def parameters(self) -> Mapping[str, object]:
        return {"expression": _EXPRESSIONS[self.operator.kind]}


@constraint
def castable(operator: Operator) -> bool:
    """There is one input and one output, each of them int8, int16, int32, int64, uint8, bool or float32."""
    operands = (*operator.inputs, *operator.outputs)
    return len(operator.inputs) == len(operator.outputs) == 1 and all(t.dtype in must.PLAIN_TYPES for t in operands)


@formula("CAST", castable, must.same_size)
def _cast(operator: Operator, a: Array) -> Array:
    return a


@offers("portable", "CAST")
class Cast(Elementwise):
    name = "portable cast"
    template = "expression"

    def parameters(self) -> Mapping[str, object]:
        source, output = self.operator.inputs[0].dtype, self.operator.output.dtype
        if output.kind == "b":
            return {"expression": "a != 0"}
        # C leaves a float that no integer holds undefined; this is what TFLite gives on x86.
        truncated = "a > -0x1p31f && a < 0x1p31f ? (int32_t)a : INT32_MIN"
        return {"expression": truncated if source.kind == "f" and output.kind != "f" else "a"}
