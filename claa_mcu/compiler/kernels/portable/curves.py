"""The curves that exist only for int8, and so only as tables: HARD_SWISH, GELU, ELU and EXP."""

import math

import numpy as np

from claa_mcu.compiler.arithmetic import (
    float_ratio,
    quantize_multiplier,
    round_floats,
    rounding_shift,
)
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.portable.elementwise import formula
from claa_mcu.graph.ir import Array, Operator

_INT8 = (must.types("int8 -> int8"), must.quantized(), must.same_size)


def _swish_gain(operator: Operator) -> float:
    return operator.inputs[0].scale / operator.output.scale


def _short_multiplier(real: float) -> tuple[int, int]:
    multiplier, shift = quantize_multiplier(real)
    return min((multiplier + 2**15) >> 16, 2**15 - 1), shift


@formula("HARD_SWISH", *_INT8, must.moderate_ratio(_swish_gain, "The input's scale over the output's", 7))
def _hard_swish(operator: Operator, a: Array) -> Array:
    """x * relu6(x + 3) / 6 in TFLite's 16-bit arithmetic."""

    def saturated(values: Array) -> Array:
        return np.clip(values, -(2**15), 2**15 - 1)

    def times(values: Array, multiplier: int) -> Array:
        return (values * multiplier + 2**14) >> 15

    source = operator.inputs[0]
    fine = (a - source.zero_point) << 7
    multiplier, shift = _short_multiplier(source.scale / 128 / (3 / 2**15))
    if shift > 0:
        ramp = saturated(times(saturated(fine << (shift - 1)), multiplier) << 1)
    else:
        ramp = rounding_shift(times(fine, multiplier), -shift)
    multiplier, shift = _short_multiplier(_swish_gain(operator) / 128)
    product = ((ramp + 2**15) >> 1) * times(fine, multiplier)
    truncated = np.sign(product) * (np.abs(product) >> 15)
    return np.clip(rounding_shift(truncated, -shift) + operator.output.zero_point, -128, 127)


def _single(values: Array) -> Array:
    """Functions are worked out in double precision and then rounded, which gives the same on every computer."""
    return values.astype(np.float32)


def _gelu(operator: Operator, x: Array) -> Array:
    if operator.options["approximate"]:
        inner = np.float32(math.sqrt(2 / math.pi)) * (x + np.float32(0.044715) * _single(x.astype(float) ** 3))
        return x / 2 * (1 + _single(np.tanh(inner, dtype=float)))
    return x / 2 * _single(np.vectorize(math.erfc)(x * np.float32(-math.sqrt(1 / 2))))


@formula("GELU", *_INT8)
@formula("ELU", *_INT8)
@formula("EXP", *_INT8)
def _through_floats(operator: Operator, a: Array) -> Array:
    source, output = operator.inputs[0], operator.output
    x = _single((a - source.zero_point) * source.scale)
    y = _gelu(operator, x) if operator.kind == "GELU" else _single(np.exp(x, dtype=float))
    if operator.kind == "ELU":
        y = np.where(x < 0, y - 1, x)
    return np.clip(round_floats(y * np.float32(float_ratio(1, output.scale))) + output.zero_point, -128, 127)
