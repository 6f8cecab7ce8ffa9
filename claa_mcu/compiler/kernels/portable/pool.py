"""AVERAGE_POOL_2D and MAX_POOL_2D."""

from claa_mcu.compiler.arithmetic import output_range
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.window import Window, slides_to_output
from claa_mcu.graph.ir import Operator


def pool_window(operator: Operator) -> Window:
    return Window.of(operator, operator.options["filterHeight"], operator.options["filterWidth"])


@constraint
def pool_shapes(operator: Operator) -> bool:
    """The input and output are 4-D, and agree with the window, strides and padding."""
    shape, options = operator.inputs[0].shape, operator.options
    return bool(shape) and slides_to_output(operator, options["filterHeight"], options["filterWidth"], shape[-1])


_POOL = (
    must.types("int8 -> int8"),
    must.quantized(),
    must.options("filterHeight"),
    must.clamping_activation,
    pool_shapes,
)


@defines("AVERAGE_POOL_2D", *_POOL)
@defines("MAX_POOL_2D", *_POOL)
class Pool(Kernel):
    name = "portable pool"

    def emit(self, code: LayerCode) -> str:
        return code.render(
            "portable/pool",
            input=self.operator.inputs[0],
            output=self.operator.output,
            window=pool_window(self.operator),
            average=self.operator.kind == "AVERAGE_POOL_2D",
            range=output_range(self.operator),
        )
