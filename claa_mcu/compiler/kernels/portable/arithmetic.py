"""ADD and MUL."""

from collections.abc import Iterable
from dataclasses import dataclass

from claa_mcu.compiler.arithmetic import output_range, quantize_multiplier
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines, offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise, broadcastable
from claa_mcu.graph.ir import Operator

_BINARY = (must.types("int8, int8 -> int8"), must.quantized(2), must.clamping_activation, broadcastable)
ADD_HEADROOM_BITS = 20


@dataclass(frozen=True)
class Scaling:
    """A zero point with the quantized multiplier that goes with it."""

    zero_point: int
    multiplier: int
    shift: int

    @classmethod
    def of(cls, zero_point: int, real: float) -> "Scaling":
        return cls(zero_point, *quantize_multiplier(real))


def add_scalings(operator: Operator) -> tuple[Scaling, Scaling, Scaling]:
    """How each input reaches the common scale of the sum, and how the sum reaches the output's."""
    (a, b), output = operator.inputs, operator.output
    common = 2 * max(a.scale, b.scale)
    return (
        Scaling.of(a.zero_point, a.scale / common),
        Scaling.of(b.zero_point, b.scale / common),
        Scaling.of(output.zero_point, common / (2**ADD_HEADROOM_BITS * output.scale)),
    )


def _product_scaling(operator: Operator) -> Scaling:
    (a, b), output = operator.inputs, operator.output
    return Scaling.of(output.zero_point, a.scale * b.scale / output.scale)


@constraint
def sum_scales_down(operator: Operator) -> bool:
    """The output's scale is more than 2^-19 of each input's."""
    return add_scalings(operator)[2].shift <= 0


@constraint
def product_fits(operator: Operator) -> bool:
    """The output's scale is more than 2^-15 of the product of the inputs' scales."""
    return _product_scaling(operator).shift <= 15


@defines("ADD", *_BINARY, sum_scales_down)
class Add(Elementwise):
    name = "portable add"
    template = "add"

    def parameters(self) -> dict[str, object]:
        a, b, out = add_scalings(self.operator)
        return {"a": a, "b": b, "out": out, "headroom": ADD_HEADROOM_BITS, "range": output_range(self.operator)}


@defines("MUL", *_BINARY, product_fits)
class Multiply(Elementwise):
    name = "portable multiply"
    template = "multiply"

    def parameters(self) -> dict[str, object]:
        return {
            "zero_points": [tensor.zero_point for tensor in self.operator.inputs],
            "out": _product_scaling(self.operator),
            "range": output_range(self.operator),
        }


@offers("portable", "MUL")
class MultiplyByScalar(Multiply):
    """A gate scales a whole tensor by one number, so there are only 256 products to work out."""

    name = "table multiply"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if any(tensor.size == 1 for tensor in operator.inputs) else []

    @property
    def cycles(self) -> float:
        return 20 * 256 + 2 * self.operator.output.size

    @property
    def scratch_bytes(self) -> int:
        return 256

    def emit(self, code: LayerCode) -> str:
        scalar, tensor = sorted(self.operator.inputs, key=lambda operand: operand.size)
        parameters = self.parameters() | {"zero_points": [tensor.zero_point, scalar.zero_point]}
        return code.render(
            "portable/multiply_by_scalar", input=tensor, scalar=scalar, output=self.operator.output, **parameters
        )
