"""The kernel of every function of one 8-bit tensor: a table that is made at compile time."""

from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.graph.ir import Tensor

# Not a TFLite operator. Its second input holds the result for each byte of the first.
LOOK_UP = "LOOK_UP"


@offers("portable", LOOK_UP)
class LookUp(Kernel):
    name = "look-up table"

    @property
    def cycles(self) -> float:
        return 2 * self.operator.output.size

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        source, table = self.operator.inputs
        return code.render("portable/look_up", input=source, output=self.operator.output, table=table)
