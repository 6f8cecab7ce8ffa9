"""Offsets in the arena for tensors and scratch, such that nothing is overwritten while it is needed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.compiler.memory.liveness import Liveness, Step, aligned
from claa_mcu.graph.ir import Array, Graph, Operator, Tensor

# A tensor's buffer, or an operator's scratch.
Buffer = Tensor | Operator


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
        sizes: dict[Buffer, int] = {tensor: tensor.nbytes for tensor in (*graph.inputs, *graph.state)}
        for operator, kernel in kernels.items():
            sizes |= {buffer: buffer.nbytes for buffer in map(liveness.owner, operator.outputs)}
            sizes |= {operator: kernel.scratch_bytes} if kernel.scratch_bytes else {}
        self._numbers = {buffer: number for number, buffer in enumerate(sizes)}
        self._sizes = np.array([aligned(size) for size in sizes.values()])
        self._stalls_if_slow = np.zeros(len(sizes))
        # A row for each buffer marks those that were live when it was written, and that it may not touch.
        self._apart = np.zeros((len(sizes), len(sizes)), bool)
        # For a and b that may overlap, the open interval in which a's offset minus b's may not lie.
        self._overlaps: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
        at_entry = self._numbered(liveness.at_entry)
        self._apart[np.ix_(at_entry, at_entry)] = True
        for operator, kernel in kernels.items():
            self._add_step(liveness, liveness.steps[operator], kernel)
        # Of two buffers that are live together, one was written while the other was live.
        self._apart |= self._apart.T

    def plans(self, fast_bytes: int) -> list[Plan]:
        earliest_first = list(range(len(self._sizes)))
        latest_first = earliest_first[::-1]
        by_size = sorted(latest_first, key=lambda number: -self._sizes[number])
        busiest_first = sorted(latest_first, key=lambda number: -self._stalls_if_slow[number] / self._sizes[number])
        is_scratch = [isinstance(buffer, Operator) for buffer in self._numbers]
        # Scratch is the hottest memory, so it belongs at the bottom; but that can leave gaps.
        return [
            self._place(sorted(order, key=lambda number: is_scratch[number] == scratch_last), fast_bytes)
            for order in (latest_first, by_size, busiest_first, earliest_first)
            for scratch_last in (False, True)
        ]

    def _numbered(self, buffers: Iterable[Buffer]) -> list[int]:
        return [self._numbers[buffer] for buffer in buffers]

    def _add_step(self, liveness: Liveness, step: Step, kernel: Kernel) -> None:
        operator = step.operator
        for tensor in (*operator.inputs, *operator.outputs):
            if (number := self._numbers.get(liveness.owner(tensor))) is not None:
                self._stalls_if_slow[number] += kernel.cache_stalls(tensor)
        output, *fresh = self._numbered(map(liveness.owner, operator.outputs))
        if kernel.scratch_bytes:
            fresh.append(self._numbers[operator])
            self._stalls_if_slow[fresh[-1]] = kernel.cycles
        staying, dying = self._numbered(step.live - step.dying), self._numbered(step.dying)
        self._apart[output, staying] = True
        self._apart[np.ix_(fresh, staying + dying)] = True
        for buffer, source in zip(step.dying, dying, strict=True):
            self._allow_overlap(output, source, overlap_lead(liveness, step, kernel, buffer))

    def _allow_overlap(self, output: int, source: int, lead: int) -> None:
        low, high = -lead, self._sizes[source]
        known_low, known_high = self._overlaps[output].get(source, (low, high))
        low, high = min(low, known_low), max(high, known_high)
        self._overlaps[output][source], self._overlaps[source][output] = (low, high), (-high, -low)

    def _place(self, order: list[int], fast_bytes: int) -> Plan:
        offsets, placed = np.zeros_like(self._sizes), np.zeros(len(order), bool)
        for number in order:
            others = np.flatnonzero(self._apart[number] & placed)
            starts, ends = offsets[others] - self._sizes[number], offsets[others] + self._sizes[others]
            if shared := [
                offsets[other] + np.array(gap) for other, gap in self._overlaps[number].items() if placed[other]
            ]:
                starts, ends = np.hstack([(starts, ends), np.transpose(shared)])
            offsets[number], placed[number] = _lowest_outside(starts, ends), True
        slow_shares = np.clip((offsets + self._sizes - fast_bytes) / self._sizes, 0, 1)
        by_buffer = dict(zip(self._numbers, offsets.tolist(), strict=True))
        return Plan(by_buffer, int((offsets + self._sizes).max()), round(self._stalls_if_slow @ slow_shares))


def _lowest_outside(starts: Array, ends: Array) -> int:
    """The least offset from 0 up that lies in none of these open intervals."""
    order = np.argsort(starts)
    reached = np.maximum.accumulate(np.concatenate([[0], ends[order]]))
    gaps = np.flatnonzero(starts[order] >= reached[:-1])
    return reached[gaps[0] if gaps.size else -1]
