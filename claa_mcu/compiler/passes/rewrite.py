"""What passes share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from claa_mcu.graph.ir import Graph, Operator, Region, Tensor


def rewrite(graph: Graph, change: Callable[[Operator], Iterable[Operator]]) -> Graph:
    """Replace each operator, innermost first, by those that `change` gives for it."""

    def rewritten(region: Region) -> Region:
        nested = (replace(op, regions=(*map(rewritten, op.regions),)) if op.regions else op for op in region.operators)
        return replace(region, operators=tuple(new for operator in nested for new in change(operator)))

    return replace(graph, body=rewritten(graph.body))


def readers(graph: Graph) -> dict[Tensor, list[Operator | Region]]:
    """For each tensor, the operators that read it and the regions that return it."""
    found: dict[Tensor, list[Operator | Region]] = defaultdict(list)
    operators = list(graph.body.walk())
    for operator in operators:
        for tensor in operator.inputs:
            found[tensor].append(operator)
    for region in (graph.body, *(branch for operator in operators for branch in operator.regions)):
        for tensor in region.results:
            found[tensor].append(region)
    return found
