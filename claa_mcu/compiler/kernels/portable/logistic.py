"""LOGISTIC on int16: the sigmoid of a Q7.8 gate."""

import math

import numpy as np

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise
from claa_mcu.graph.ir import Array, Operator


def sigmoid_knots() -> Array:
    """TFLite's 256 knots, 1/24 apart: the sigmoid, raised by half of what a straight line to the next knot loses."""
    here, halfway, following = (65536 / (1 + np.exp(-(np.arange(256) + step) / 24)) for step in (0, 0.5, 1))
    knots = np.round(here + (halfway - (here + following) / 2) / 2)
    knots[-1] = 65535
    return knots.astype(np.uint16)


def knot_scaling(scale: float) -> tuple[int, int]:
    """The multiplier and right shift that take an input to 1/512ths of a knot."""
    if abs(math.log2(scale) + 12) < 1e-3:
        return 3, 0
    multiplier, shift = scale * 4096 * 3, 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return int(multiplier), shift


@constraint
def q15_output(operator: Operator) -> bool:
    """An int16 input has zero point 0 and a scale below 8/3; its output has zero point 0 and scale 2^-15."""
    source, output = operator.inputs[0], operator.output
    symmetric = source.zero_point == output.zero_point == 0
    return symmetric and source.scale < 8 / 3 and abs(math.log2(output.scale) + 15) < 1e-3


@defines("LOGISTIC", must.types("int16 -> int16"), must.quantized(), must.same_size, q15_output)
class Logistic(Elementwise):
    name = "table logistic"
    template = "logistic"

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 2 * 256

    def parameters(self) -> dict[str, object]:
        multiplier, shift = knot_scaling(self.operator.inputs[0].scale)
        return {"knots": sigmoid_knots(), "multiplier": multiplier, "shift": shift}
