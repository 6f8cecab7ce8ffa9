"""Whether the compiler can take a model, and if not, every reason why."""

from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.compiler.kernels.constraints import signature
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph, Operator

_MOST_LISTED = 10


def check_support(graph: Graph) -> None:
    problems = [
        f"  operator {index}, {operator.kind} ({signature(operator)}): {problem}"
        for index, operator in enumerate(graph.body.walk())
        if (problem := _problem(operator))
    ]
    if len(problems) > _MOST_LISTED:
        problems[_MOST_LISTED:] = [f"  and {len(problems) - _MOST_LISTED} more"]
    if problems:
        way_out = "Convert the model to full int8, using only the operators in docs/operators.md."
        raise ClaaError("\n".join(["the model cannot be compiled:", *problems, way_out]))


def _problem(operator: Operator) -> str | None:
    if operator.kind not in CONSTRAINTS:
        return "this operator is not supported."
    broken = (rule for rule in CONSTRAINTS[operator.kind] if not rule.holds(operator))
    return next((f"it breaks the rule: {rule.text}" for rule in broken), None)
