"""L2_NORMALIZATION."""

from collections.abc import Mapping

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.rows import RowWise
from claa_mcu.graph.ir import Operator


@constraint
def squares_fit(operator: Operator) -> bool:
    """The last axis has at most 32,768 elements."""
    return operator.inputs[0].shape[-1] <= 2**15


@defines(
    "L2_NORMALIZATION",
    must.types("int8 -> int8"),
    must.quantized(),
    must.same_size,
    must.no_activation,
    must.has_an_axis,
    squares_fit,
)
class Normalize(RowWise):
    name = "portable normalization"
    template = "normalize"

    @property
    def zero_point(self) -> int:
        return self.operator.inputs[0].zero_point

    @property
    def rounds_twice(self) -> bool:
        """Whether a row's sum of squares can reach 2^21, from where TFLite shifts the rounded product to the right."""
        return self.depth * max(128 + self.zero_point, 127 - self.zero_point) ** 2 >= 2**21

    def parameters(self) -> Mapping[str, object]:
        return {"zero_point": self.zero_point, "rounds_twice": self.rounds_twice}
