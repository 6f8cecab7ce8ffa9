"""IF and state. An IF has no kernel: the emitter writes it as a C `if` round the layers of its branches."""

from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS, Kernel, defines, offers
from claa_mcu.compiler.kernels.constraints import Shape, constraint, shaped
from claa_mcu.graph.ir import Operator, Tensor

# Not a TFLite operator: the compiler adds it where a value needs memory of its own.
COPY = "COPY"


@constraint
def single_condition(operator: Operator) -> bool:
    """The condition is one bool."""
    return [(tensor.dtype.name, tensor.size) for tensor in operator.inputs] == [("bool", 1)]


@shaped
def branches_agree(operator: Operator) -> list[Shape]:
    """There is at least one result, and both branches give it the same size."""
    taken, otherwise = (branch.results for branch in operator.regions)
    return [a.shape for a, b in zip(taken, otherwise, strict=True) if a.size == b.size and a.dtype in must.PLAIN_TYPES]


@constraint
def assigns_constants(operator: Operator) -> bool:
    """It comes before every other use of state, outside any IF, and only assigns constants to variables."""
    steps = operator.regions[0].operators
    assigns = all(step.kind == "ASSIGN_VARIABLE" and step.inputs[0].is_constant for step in steps)
    return assigns and not operator.inputs and not operator.outputs


CONSTRAINTS["IF"] = (single_condition, branches_agree)
CONSTRAINTS["CALL_ONCE"] = (assigns_constants,)
_VARIABLE = (must.types_like("T -> T", must.PLAIN_TYPES), must.same_size)


@defines("READ_VARIABLE", *_VARIABLE)
@defines("ASSIGN_VARIABLE", *_VARIABLE)
@offers("portable", COPY)
class Copy(Kernel):
    name = "copy"

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        return code.render("portable/copy", input=self.operator.inputs[0], output=self.operator.output)
