"""Offsets in the arena for tensors and scratch, such that nothing is overwritten while it is needed."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.compiler.memory.liveness import Liveness, Step, aligned
from claa_mcu.graph.ir import Graph, Operator, Tensor

# A tensor's buffer, or an operator's scratch.
Buffer = Tensor | Operator
Leads = Mapping[tuple[Buffer, Buffer], int]


@dataclass(frozen=True)
class Plan:
    offsets: Mapping[Buffer, int]
    size: int
    stall_cycles: float


def overlap_lead(liveness: Liveness, step: Step, kernel: Kernel, buffer: Tensor) -> int:
    """How far before an input's buffer the output must start: its whole size, unless the kernel can do better."""
    whole = aligned(step.operator.output.nbytes)
    if buffer not in step.dying:
        return whole
    leads = [kernel.lead(tensor) for tensor in step.operator.inputs if liveness.owner(tensor) is buffer]
    return max(whole if lead is None else min(aligned(lead), whole) for lead in leads)


def footprint(liveness: Liveness, kernel: Kernel) -> int:
    """The fewest bytes in which a step can run with this kernel."""
    step = liveness.steps[kernel.operator]
    output_bytes = aligned(step.operator.output.nbytes)
    savings = [min(output_bytes - overlap_lead(liveness, step, kernel, b), aligned(b.nbytes)) for b in step.dying]
    return step.live_bytes - max(savings, default=0) + aligned(kernel.scratch_bytes)


class Planner:
    """Puts each buffer at the lowest offset that is free, and offers the result for a few orders of doing so."""

    def __init__(self, graph: Graph, liveness: Liveness, kernels: Mapping[Operator, Kernel]) -> None:
        self._sizes: dict[Buffer, int] = {}
        # For a and b, the open interval in which a's offset minus b's may not lie.
        self._clashes: dict[Buffer, dict[Buffer, tuple[int, int]]] = defaultdict(dict)
        self._stalls_if_slow: dict[Buffer, float] = defaultdict(float)
        for tensor in (*graph.inputs, *graph.state):
            self._sizes[tensor] = aligned(tensor.nbytes)
        for operator, kernel in kernels.items():
            self._add_step(liveness, liveness.steps[operator], kernel)
        self._keep_apart(liveness.at_entry, liveness.at_entry, {})

    def plans(self, fast_bytes: int) -> list[Plan]:
        latest_first = list(reversed(self._sizes))
        by_size = sorted(latest_first, key=lambda buffer: -self._sizes[buffer])
        busiest_first = sorted(latest_first, key=lambda buffer: -self._stalls_if_slow[buffer] / self._sizes[buffer])
        orders = [latest_first, by_size, busiest_first, list(self._sizes)]
        # Scratch is the hottest memory, so it belongs at the bottom; but that can leave gaps.
        return [
            self._place(sorted(order, key=lambda buffer: isinstance(buffer, last)), fast_bytes)
            for order in orders
            for last in (Tensor, Operator)
        ]

    def _add_step(self, liveness: Liveness, step: Step, kernel: Kernel) -> None:
        operator = step.operator
        outputs = [liveness.owner(tensor) for tensor in operator.outputs]
        fresh: list[Buffer] = [*outputs]
        for buffer in outputs:
            self._sizes.setdefault(buffer, aligned(buffer.nbytes))
        for tensor in (*operator.inputs, *operator.outputs):
            self._stalls_if_slow[liveness.owner(tensor)] += kernel.cache_stalls(tensor)
        if kernel.scratch_bytes:
            fresh.append(operator)
            self._sizes[operator] = aligned(kernel.scratch_bytes)
            self._stalls_if_slow[operator] = kernel.cycles
        # Of two buffers that are live together, one was written while the other was live.
        leads: Leads = {(outputs[0], b): overlap_lead(liveness, step, kernel, b) for b in step.dying}
        self._keep_apart(fresh, step.live, leads)

    def _keep_apart(self, fresh: Iterable[Buffer], live: Iterable[Buffer], leads: Leads) -> None:
        for a, b in itertools.product(fresh, live):
            if a is b:
                continue
            low, high = -leads.get((a, b), self._sizes[a]), leads.get((b, a), self._sizes[b])
            known_low, known_high = self._clashes[a].get(b, (low, high))
            low, high = min(low, known_low), max(high, known_high)
            self._clashes[a][b], self._clashes[b][a] = (low, high), (-high, -low)

    def _place(self, order: list[Buffer], fast_bytes: int) -> Plan:
        offsets: dict[Buffer, int] = {}
        stall_cycles = 0.0
        for buffer in order:
            placed = ((offsets[other], clash) for other, clash in self._clashes[buffer].items() if other in offsets)
            offset = 0
            for start, end in sorted((at + low, at + high) for at, (low, high) in placed):
                if start < offset < end:
                    offset = end
            offsets[buffer] = offset
            size = self._sizes[buffer]
            stall_cycles += self._stalls_if_slow[buffer] * min(max(offset + size - fast_bytes, 0) / size, 1)
        return Plan(offsets, max(offsets[buffer] + self._sizes[buffer] for buffer in order), round(stall_cycles))
