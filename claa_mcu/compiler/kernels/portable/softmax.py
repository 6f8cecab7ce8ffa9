"""SOFTMAX. An int8 input lies at most 255 below its row's maximum, so every exponential comes from a table."""

import math

import numpy as np

from claa_mcu.compiler.arithmetic import doubling_high_multiply, quantize_multiplier, rescale, rounding_shift
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.graph.ir import Array, Operator, Tensor

_FRACTION_BITS = 26
_ONE = 2**31 - 1


def _q31(real: float) -> int:
    return round(real * 2**31)


def exp_of_negative(values: Array) -> Array:
    """exp() from Q5.26 to Q0.31, with gemmlowp's rounding at every step."""
    quarter = 1 << (_FRACTION_BITS - 2)
    fraction = (values & (quarter - 1)) - quarter
    # A fourth-order Taylor series round -1/8 covers the last quarter.
    x = (fraction << (31 - _FRACTION_BITS)) + _q31(1 / 8)
    x2 = doubling_high_multiply(x, x)
    x3, x4 = doubling_high_multiply(x2, x), doubling_high_multiply(x2, x2)
    series = x + rounding_shift(doubling_high_multiply(rounding_shift(x4, 2) + x3, _q31(1 / 3)) + x2, 1)
    result = _q31(math.exp(-1 / 8)) + doubling_high_multiply(_q31(math.exp(-1 / 8)), series)
    # Each bit of the whole quarters is one more factor.
    for power in range(-2, 5):
        scaled = doubling_high_multiply(result, _q31(math.exp(-(2.0**power))))
        result = np.where((fraction - values) >> (_FRACTION_BITS + power) & 1, scaled, result)
    return np.where(values == 0, _ONE, result)


def _gain(operator: Operator) -> float:
    return operator.options["beta"] * operator.inputs[0].scale * 2**_FRACTION_BITS


@constraint
def probability_output(operator: Operator) -> bool:
    """The output has scale 1/256 and zero point -128."""
    return (operator.output.scale, operator.output.zero_point) == (1 / 256, -128)


@constraint
def usable_beta(operator: Operator) -> bool:
    """The input has at least one axis, and beta times its scale is above 2^-26."""
    return bool(operator.inputs[0].shape) and _gain(operator) > 1


@defines(
    "SOFTMAX",
    must.types("int8 -> int8"),
    must.quantized(),
    must.same_size,
    must.options("beta"),
    probability_output,
    usable_beta,
)
class Softmax(Kernel):
    name = "table softmax"

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 4 * 256

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        source = self.operator.inputs[0]
        multiplier, shift = quantize_multiplier(min(_gain(self.operator), _ONE))
        distances = np.arange(256)
        in_range = distances <= (31 << _FRACTION_BITS) >> shift
        exponentials = in_range * exp_of_negative(rescale(-distances * in_range, multiplier, shift))
        return code.render(
            "portable/softmax",
            input=source,
            output=self.operator.output,
            exponentials=exponentials.astype(np.int32),
            depth=source.shape[-1],
        )
