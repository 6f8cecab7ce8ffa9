"""Remove operators whose results nothing uses."""

from dataclasses import replace

from claa_mcu.graph.ir import Graph, Operator, Region


def remove_dead_code(graph: Graph) -> Graph:
    needed = set(graph.state)

    def pruned(region: Region) -> Region:
        needed.update(region.results)
        kept: list[Operator] = []
        for operator in reversed(region.operators):
            # A branch may assign a variable, so an IF always stays.
            if operator.regions or not needed.isdisjoint(operator.outputs):
                kept.append(replace(operator, regions=(*map(pruned, operator.regions),)))
                needed.update(operator.inputs)
        return replace(region, operators=tuple(reversed(kept)))

    return replace(graph, body=pruned(graph.body))
