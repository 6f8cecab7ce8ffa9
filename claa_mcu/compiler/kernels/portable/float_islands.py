"""SQUARE and NEG, which the converter leaves in float inside a layer normalization.

IEEE arithmetic gives each one result. Between a DEQUANTIZE and a QUANTIZE of int8, the three become one table.
"""

from collections.abc import Mapping

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import offers
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise, formula
from claa_mcu.graph.ir import Array, Operator

_FLOAT = (must.types("float32 -> float32"), must.same_size)


@formula("SQUARE", *_FLOAT)
@formula("NEG", *_FLOAT)
def _in_float(operator: Operator, a: Array) -> Array:
    return a * a if operator.kind == "SQUARE" else -a


@offers("portable", "SQUARE", "NEG")
class FloatArithmetic(Elementwise):
    name = "float arithmetic"
    template = "expression"

    def parameters(self) -> Mapping[str, object]:
        return {"expression": "a * a" if self.operator.kind == "SQUARE" else "-a"}
