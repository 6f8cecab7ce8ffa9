"""IF. It has no kernel: the emitter writes it as a C `if` round the layers of its branches."""

from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.graph.ir import Operator


@constraint
def single_condition(operator: Operator) -> bool:
    """The condition is one bool."""
    return [(tensor.dtype.name, tensor.size) for tensor in operator.inputs] == [("bool", 1)]


CONSTRAINTS["IF"] = (single_condition,)
