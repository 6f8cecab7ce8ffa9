"""Make one look-up table of each chain of elementwise operators that depends on a single 8-bit tensor."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from claa_mcu.compiler.kernels.portable.elementwise import FORMULAS, evaluate
from claa_mcu.compiler.kernels.portable.table import LOOK_UP
from claa_mcu.compiler.passes.rewrite import readers, rewrite
from claa_mcu.graph.ir import Array, Graph, Operator, Tensor

_BYTES = np.arange(256, dtype=np.uint8)


@dataclass(frozen=True)
class _Mapping:
    """A tensor's value for each byte of `root`, and the kinds of the operators on the way."""

    root: Tensor
    values: Array
    kinds: tuple[str, ...] = ()


def tabulate(graph: Graph) -> Graph:
    """The operators inside a chain stay behind, for the pass that removes dead code."""
    possible = _mappings(graph, ())
    # A chain starts afresh at a tensor that is needed anyway, or else the one before it would have to be kept too.
    needed = {
        tensor
        for tensor, users in readers(graph).items()
        if not all(isinstance(user, Operator) and user.output in possible for user in users)
    }
    mappings = _mappings(graph, needed)

    def look_up(operator: Operator) -> list[Operator]:
        output = operator.output
        if output not in mappings or output.dtype.itemsize > 1:
            return [operator]
        root, values = mappings[output].root, mappings[output].values
        if root.dtype == output.dtype and np.array_equal(values.view(np.uint8), _BYTES):
            return [Operator("RESHAPE", (root,), (output,))]
        table = Tensor(f"{output.name}/table", values.shape, values.dtype, data=values)
        return [Operator(LOOK_UP, (root, table), (output,), origin="+".join(mappings[output].kinds))]

    return rewrite(graph, look_up)


def _mappings(graph: Graph, fresh_starts: Container[Tensor]) -> dict[Tensor, _Mapping]:
    mappings: dict[Tensor, _Mapping] = {}

    def mapping_of(tensor: Tensor) -> _Mapping | None:
        if tensor in mappings and tensor not in fresh_starts:
            return mappings[tensor]
        is_bytes = tensor.dtype.name in ("int8", "uint8")
        return _Mapping(tensor, _BYTES.view(tensor.dtype)) if is_bytes else None

    for operator in graph.body.walk():
        # The C and the NumPy of a float function agree only nearly, so a table of one would depend on the choice.
        if operator.kind not in FORMULAS or (operator.kind == "LOGISTIC" and operator.output.dtype.kind == "f"):
            continue
        if any(tensor.is_constant and (tensor.values != tensor.values.flat[0]).any() for tensor in operator.inputs):
            continue
        varying = {tensor: mapping_of(tensor) for tensor in operator.inputs if not tensor.is_constant}
        known = {tensor: mapping for tensor, mapping in varying.items() if mapping}
        roots = {mapping.root for mapping in known.values()}
        if len(known) == len(varying) and len(roots) == 1 and (root := roots.pop()).size == operator.output.size:
            inputs = [known[t].values if t in known else t.values.ravel()[:1] for t in operator.inputs]
            kinds = (*(kind for mapping in known.values() for kind in mapping.kinds), operator.kind)
            mappings[operator.output] = _Mapping(root, evaluate(operator, *inputs), tuple(dict.fromkeys(kinds)))
    return mappings
