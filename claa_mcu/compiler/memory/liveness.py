"""Which buffers hold a needed value at each step, along either branch of every IF."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from claa_mcu.compiler.kernels.base import VIEWS
from claa_mcu.graph.ir import Graph, Operator, Region, Tensor
from claa_mcu.graph.metadata import THRESHOLD_INPUT

ALIGNMENT = 8


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


@dataclass(frozen=True)
class Step:
    """While `operator` runs, all of `live` is in use. The inputs in `dying` are not needed afterwards."""

    operator: Operator
    live: frozenset[Tensor]
    dying: frozenset[Tensor]

    @cached_property
    def live_bytes(self) -> int:
        return sum(aligned(buffer.nbytes) for buffer in self.live)


class Liveness:
    """A buffer is named by the tensor that owns it: views share their source's, branch results their IF's."""

    def __init__(self, graph: Graph) -> None:
        self._shares: dict[Tensor, Tensor] = {}
        self._offsets: dict[Tensor, int] = {}
        for operator in graph.body.walk():
            if operator.kind in VIEWS:
                source = operator.inputs[0]
                self._shares[operator.output] = self.owner(source)
                self._offsets[operator.output] = self.offset(source) + operator.options.get("offset", 0)
            for branch in operator.regions:
                self._shares.update(zip(branch.results, operator.outputs, strict=True))
        # The threshold is set once. Like the state, it must outlast every call.
        kept = self._buffers([graph.inputs[THRESHOLD_INPUT]] if graph.metadata.tau is not None else [])
        self.steps: dict[Operator, Step] = {}
        kept |= frozenset(graph.state)
        self.at_exit = kept | self._buffers(graph.outputs)
        self.at_entry = self._walk_back(graph.body, self.at_exit) | kept | self._buffers(graph.inputs)

    def owner(self, tensor: Tensor) -> Tensor:
        while tensor in self._shares:
            tensor = self._shares[tensor]
        return tensor

    def offset(self, tensor: Tensor) -> int:
        """Where in its owner's buffer a tensor starts."""
        return self._offsets.get(tensor, 0)

    def _buffers(self, tensors: Iterable[Tensor]) -> frozenset[Tensor]:
        return frozenset(owner for owner in map(self.owner, tensors) if not owner.is_constant)

    def _walk_back(self, region: Region, needed: frozenset[Tensor]) -> frozenset[Tensor]:
        """Record the steps of a region, given what is needed after it; return what is needed before it."""
        for operator in reversed(region.operators):
            read, written = self._buffers(operator.inputs), self._buffers(operator.outputs)
            if operator.regions:
                needed = read.union(*(self._walk_back(branch, needed | written) for branch in operator.regions))
            elif operator.kind not in VIEWS:
                self.steps[operator] = Step(operator, needed | read | written, read - needed)
                needed = (needed - written) | read
        return needed
