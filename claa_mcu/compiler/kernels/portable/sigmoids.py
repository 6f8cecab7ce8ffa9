"""LOGISTIC and TANH."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from claa_mcu.compiler import gemmlowp
from claa_mcu.compiler.arithmetic import quantize_multiplier, rescale, rounding_shift
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise, formula
from claa_mcu.graph.ir import Array, Operator

_INPUT_FRACTION_BITS = 27


def sigmoid_knots() -> Array:
    """TFLite's 256 knots, 1/24 apart: the sigmoid, raised by half of what a straight line to the next knot loses."""
    here, halfway, following = (65536 / (1 + np.exp(-(np.arange(256) + step) / 24)) for step in (0, 0.5, 1))
    knots = np.round(here + (halfway - (here + following) / 2) / 2)
    knots[-1] = 65535
    return knots.astype(np.uint16)


def _knot_scaling(operator: Operator) -> tuple[int, int]:
    """The multiplier and right shift that take an int16 input to units of 1/12288."""
    scale = operator.inputs[0].scale
    for doublings in range(2 if operator.kind == "TANH" else 1):
        if abs(math.log2(scale) + 12 - doublings) < 1e-3:
            return 3 << doublings, 0
    multiplier, shift = scale * 4096 * 3, 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return int(multiplier), shift


@constraint
def fixed_output(operator: Operator) -> bool:
    """An int16 input has a scale below 8/3, and its output the scale 2^-15."""
    source, output = operator.inputs[0], operator.output
    return source.dtype != np.int16 or (source.scale < 8 / 3 and abs(math.log2(output.scale) + 15) < 1e-3)


def _of_int8(operator: Operator, a: Array) -> Array:
    source = operator.inputs[0]
    multiplier, shift = quantize_multiplier(source.scale * 2**_INPUT_FRACTION_BITS)
    x, radius = a - source.zero_point, math.floor(15 * 2.0 ** (_INPUT_FRACTION_BITS - shift))
    scaled = rescale(x * (np.abs(x) < radius), multiplier, shift)
    if operator.kind == "TANH":
        inside = rounding_shift(gemmlowp.tanh(scaled), 24)
    else:
        inside = rounding_shift(gemmlowp.logistic(scaled), 23) - 128
    return np.select([x <= -radius, x >= radius], [-128, 127], np.clip(inside, -128, 127))


def _of_int16(operator: Operator, a: Array) -> Array:
    multiplier, shift = _knot_scaling(operator)
    position, knots = (a * multiplier + (1 << shift >> 1)) >> shift, sigmoid_knots().astype(np.int64)
    # tanh(x) is 2 * sigmoid(2 * x) - 1.
    bits, top = (8, 0xFFFF << 8) if operator.kind == "TANH" else (9, 0x7FFF << 10)
    knot, rest = np.divmod(np.abs(position), 1 << bits)
    at = np.minimum(knot, 254)
    upper = np.where(knot >= 255, top, (knots[at] << bits) + rest * (knots[at + 1] - knots[at]))
    if operator.kind == "TANH":
        return np.where(position >= 0, upper - 2**23 + 128, 2**23 - upper + 127) >> 8
    return np.where(position >= 0, upper + 512, 2**25 - upper + 511) >> 10


_SIGMOID = (must.quantized(), must.same_size, fixed_output)


@formula("LOGISTIC", must.types_like("T -> T", ("int8", "int16", "float32")), *_SIGMOID)
@formula("TANH", must.types_like("T -> T"), *_SIGMOID)
def _sigmoid(operator: Operator, a: Array) -> Array:
    if a.dtype.kind == "f":
        return 1 / (1 + np.exp(-a))
    return _of_int8(operator, a) if operator.output.dtype == np.int8 else _of_int16(operator, a)


@offers("portable", "LOGISTIC", "TANH")
class Sigmoid(Elementwise):
    name = "interpolated sigmoid"
    template = "sigmoid"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if operator.output.dtype == np.int16 else []

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 2 * 256

    def parameters(self) -> Mapping[str, object]:
        multiplier, shift = _knot_scaling(self.operator)
        curve = f"{self.operator.kind.lower()}_q15"
        return {"knots": sigmoid_knots(), "multiplier": multiplier, "shift": shift, "curve": curve}


@offers("portable", "LOGISTIC")
class FloatLogistic(Elementwise):
    name = "float logistic"
    template = "float_logistic"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if operator.output.dtype == np.float32 else []
