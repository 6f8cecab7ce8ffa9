"""QUANTIZE from one integer scale to another."""

import numpy as np

from claa_mcu.compiler.arithmetic import rescale, type_range
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import defines, offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.arithmetic import Scaling
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise
from claa_mcu.compiler.kernels.portable.table import LookUp
from claa_mcu.graph.ir import Array, Operator

_WIDTHS = ("int8", "int16")


def _scaling(operator: Operator) -> Scaling:
    return Scaling.of(operator.output.zero_point, operator.inputs[0].scale / operator.output.scale)


@constraint
def ratio_fits(operator: Operator) -> bool:
    """The output's scale is more than 2^-30 of the input's."""
    return _scaling(operator).shift <= 30


@defines(
    "QUANTIZE",
    must.types(*(f"{source} -> {target}" for source in _WIDTHS for target in _WIDTHS)),
    must.quantized(),
    must.same_size,
    ratio_fits,
)
class Requantize(Elementwise):
    name = "portable requantize"
    template = "requantize"

    def parameters(self) -> dict[str, object]:
        return {
            "zero_point": self.operator.inputs[0].zero_point,
            "out": _scaling(self.operator),
            "range": type_range(self.operator.output),
        }


@offers("portable", "QUANTIZE")
class RequantizeByTable(LookUp):
    def evaluate(self, values: Array) -> Array:
        out = _scaling(self.operator)
        scaled = rescale(values - self.operator.inputs[0].zero_point, out.multiplier, out.shift)
        return np.clip(scaled + out.zero_point, *type_range(self.operator.output))
