"""TRANSPOSE_CONV. It has no kernel: a pass makes an ordinary convolution of it."""

from dataclasses import replace

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.compiler.kernels.constraints import Constraint, Shape, constraint, shaped
from claa_mcu.compiler.kernels.portable.convolution import (
    WEIGHTED_TYPES,
    constant_bias,
    moderate_gain,
    symmetric_weights,
)
from claa_mcu.compiler.kernels.window import Axis
from claa_mcu.graph.ir import Operator

_LARGEST_STRIDE = 64


def output_shape(operator: Operator) -> Shape:
    return tuple(operator.inputs[0].values.ravel()[:5].tolist())


def forward_axes(operator: Operator) -> list[Axis]:
    """The rows and columns of the convolution that this is the transpose of: from its output to its input."""
    options, sizes, taps = operator.options, output_shape(operator)[1:3], operator.inputs[1].shape[1:3]
    return [
        Axis(size, 1, count, options[f"stride{letter}"]).slid(options["padding"])
        for letter, size, count in zip("HW", sizes, taps, strict=True)
    ]


def in_convolution_order(operator: Operator) -> Operator:
    _, weights, source, *bias = operator.inputs
    return replace(operator, inputs=(source, weights, *bias))


@constraint
def constant_shape(operator: Operator) -> bool:
    """The output's shape is known at compile time."""
    return operator.inputs[0].is_constant


@constraint
def small_strides(operator: Operator) -> bool:
    """The strides are from 1 to 64."""
    return all(1 <= operator.options[f"stride{letter}"] <= _LARGEST_STRIDE for letter in "HW")


@shaped
def transposed_shapes(operator: Operator) -> list[Shape]:
    """The input, filters and output are 4-D, and a convolution of the output would have the input's shape."""
    (batches, _, _, filters), (count, _, _, channels) = output_shape(operator), operator.inputs[1].shape
    rows, columns = forward_axes(operator)
    agrees = operator.inputs[2].shape == (batches, rows.outputs, columns.outputs, channels) and count == filters
    agrees &= operator.inputs[1].size > 0
    return [output_shape(operator)] if agrees else []


def _as_convolution(rule: Constraint) -> Constraint:
    return replace(rule, holds=lambda operator: rule.holds(in_convolution_order(operator)))


CONSTRAINTS["TRANSPOSE_CONV"] = (
    must.types(*(f"int32, int8, {types.replace(', int8', '', 1)}" for types in WEIGHTED_TYPES)),
    constant_shape,
    must.clamping_activation,
    small_strides,
    transposed_shapes,
    *map(_as_convolution, (must.quantized(), symmetric_weights, constant_bias, moderate_gain)),
)
