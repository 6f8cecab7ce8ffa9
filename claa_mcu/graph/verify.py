"""What holds for every graph, as read from a file and after each compiler pass."""

from collections.abc import Iterable

from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph, Operator, Region, Tensor
from claa_mcu.graph.metadata import THRESHOLD_INPUT


def verify(graph: Graph) -> None:
    """Raise ClaaError unless each tensor is written once, before it is read, and branches agree with their IF."""
    _require(bool(graph.inputs and graph.outputs), "it has no input or no output")
    defined: set[Tensor] = set()
    _define(graph.inputs, defined)
    _verify_region(graph.body, defined)
    if graph.metadata.tau is not None:
        thresholds = graph.inputs[THRESHOLD_INPUT : THRESHOLD_INPUT + 1]
        _require(any(t.dtype == "int16" and t.size == 1 for t in thresholds), "it has no int16 threshold input")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ClaaError(f"the model is malformed: {fault}; export it again")


def _define(tensors: Iterable[Tensor], defined: set[Tensor]) -> None:
    for tensor in tensors:
        _require(tensor not in defined and not tensor.is_constant, f"tensor {tensor.name!r} is written twice")
        _require(all(extent > 0 for extent in tensor.shape), f"tensor {tensor.name!r} has no fixed, positive size")
        defined.add(tensor)


def _use(tensors: Iterable[Tensor], defined: set[Tensor]) -> None:
    for tensor in tensors:
        _require(tensor in defined or tensor.is_constant, f"tensor {tensor.name!r} is read before it is written")


def _verify_region(region: Region, defined: set[Tensor]) -> None:
    for operator in region.operators:
        _use(operator.inputs, defined)
        for branch in operator.regions:
            _verify_region(branch, set(defined))
            _verify_branch_results(operator, branch)
        _define(operator.outputs, defined)
    _use(region.results, defined)


def _verify_branch_results(operator: Operator, branch: Region) -> None:
    expected = [(tensor.dtype, tensor.size) for tensor in operator.outputs]
    returned = [(tensor.dtype, tensor.size) for tensor in branch.results]
    _require(returned == expected, "a branch does not return what its IF declares")
