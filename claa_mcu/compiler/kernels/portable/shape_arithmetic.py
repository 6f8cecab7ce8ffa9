"""Operators that exist only at compile time: the arithmetic on shapes that a dynamic batch leaves in a model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.compiler.kernels.constraints import Constraint, constraint, shaped
from claa_mcu.compiler.kernels.portable.moves import padding_value
from claa_mcu.compiler.kernels.portable.reduce import reduced_axes
from claa_mcu.graph import limits
from claa_mcu.graph.ir import Operator

Known = Callable[[Operator], ArrayLike]
KNOWN: dict[str, Known] = {}


@constraint
def constant_inputs(operator: Operator) -> bool:
    """Its inputs are known at compile time, as shapes are."""
    return all(tensor.is_constant for tensor in operator.inputs)


@constraint
def one_to_one(operator: Operator) -> bool:
    """There is one input and one output."""
    return len(operator.inputs) == len(operator.outputs) == 1 and operator.output.dtype in must.PLAIN_TYPES


def _known(kind: str, *constraints: Constraint) -> Callable[[Known], Known]:
    def register(value: Known) -> Known:
        fits = shaped(lambda operator: [np.shape(value(operator))], "The output has the shape of the result.")
        CONSTRAINTS[kind], KNOWN[kind] = (*constraints, fits), value
        return value

    return register


def _on_integers(pattern: str) -> tuple[Constraint, Constraint]:
    return must.types_like(pattern, ("int32", "int64")), constant_inputs


@_known("SHAPE", one_to_one)
def _shape(operator: Operator) -> ArrayLike:
    return operator.inputs[0].shape


@_known("ZEROS_LIKE", one_to_one)
def _zeros(operator: Operator) -> ArrayLike:
    return np.broadcast_to(padding_value(operator), operator.inputs[0].shape)


@_known("REDUCE_PROD", *_on_integers("T, int32 -> T"))
def _product(operator: Operator) -> ArrayLike:
    return operator.inputs[0].values.prod(tuple(reduced_axes(operator)), keepdims=operator.options["keepDims"])


@_known("DIV", *_on_integers("T, T -> T"))
@_known("FLOOR_DIV", *_on_integers("T, T -> T"))
@_known("FLOOR_MOD", *_on_integers("T, T -> T"))
def _divide(operator: Operator) -> ArrayLike:
    a, b = (tensor.values for tensor in operator.inputs)
    if not b.all() or np.broadcast(a, b).size > limits.TENSOR_ELEMENTS.most:
        raise ValueError("no quotient")
    if operator.kind == "DIV":
        return (a - np.fmod(a, b)) // b
    return a // b if operator.kind == "FLOOR_DIV" else a % b


@_known("RANGE", *_on_integers("T, T, T -> T"))
def _range(operator: Operator) -> ArrayLike:
    numbers = range(*(tensor.values.item() for tensor in operator.inputs))
    if len(numbers) > limits.TENSOR_ELEMENTS.most:
        raise ValueError("too long")
    return np.arange(numbers.start, numbers.stop, numbers.step)


@_known("BROADCAST_ARGS", *_on_integers("T, T -> T"))
def _broadcast(operator: Operator) -> ArrayLike:
    return np.broadcast_shapes(*(tuple(tensor.values.ravel()[: limits.RANK.most]) for tensor in operator.inputs))
