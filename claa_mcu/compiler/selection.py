"""The choice of a kernel for each operator: the fastest set that fits the RAM and the flash."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from claa_mcu.compiler.kernels.base import KERNELS, Kernel
from claa_mcu.compiler.memory.liveness import Liveness
from claa_mcu.compiler.memory.placement import Plan, Planner, footprint
from claa_mcu.compiler.options import CompileOptions, KernelSet, Target
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph, Operator

# Even with room to spare, speed may take only so much more than the tensors and weights need by themselves.
_SPEED_RAM_FACTOR, _SPEED_RAM_SLACK = 1.4, 12 << 10
_SPEED_FLASH_FACTOR, _SPEED_FLASH_SLACK = 2.8, 48 << 10
# When RAM is the goal, this much above the least possible still buys most of the speed.
_LEAN_RAM_SLACK = 2 << 10
# Only a real lack of RAM or flash is worth slowing a layer down by more than this.
_BEARABLE_SLOW_DOWN = 2
_RAM_SHARES = (1, 0.85, 0.7, 0.5, 0.25, 0)
# Code sizes are estimates, so kernels that have a leaner variant fill no more of the flash than this.
_SURE_FLASH_SHARE = 0.97
# Among kernels of nearly equal speed, these prices favour the smaller.
_CYCLES_PER_SCRATCH_BYTE, _CYCLES_PER_FLASH_BYTE = 0.1, 0.1
# Gaps between buffers can push a step out of the fast memory once it needs this share of it.
_SURELY_FAST = 0.85


@dataclass(frozen=True)
class Choice:
    kernel: Kernel
    cost: float
    ram_bytes: int
    flash_bytes: int


Menu = Mapping[Operator, list[Choice]]


class DoesNotFitError(ClaaError):
    """The board has `missing_bytes` too little of the memory that the message names."""

    def __init__(self, message: str, missing_bytes: int = 0) -> None:
        super().__init__(message)
        self.missing_bytes = missing_bytes


def choose_kernels(
    graph: Graph, liveness: Liveness, target: Target, options: CompileOptions
) -> tuple[dict[Operator, Kernel], Plan]:
    """Kernels in the order that they run, and the memory plan that goes with them."""
    menu = {
        operator: [_priced(kernel, liveness, target) for kernel in _candidates(operator, options.kernels, target)]
        for operator in graph.body.walk()
        if operator in liveness.steps
    }
    least_ram = _least_ram(menu, slow_down=math.inf)
    quick_ram = max(least_ram, min(_least_ram(menu, _BEARABLE_SLOW_DOWN), target.ram_bytes))
    wanted_ram = max(quick_ram, min(_wanted_ram(liveness, quick_ram, options), target.ram_bytes))
    constants = {tensor for operator in menu for tensor in operator.inputs if tensor.is_constant}
    wanted_flash = _SPEED_FLASH_FACTOR * sum(tensor.nbytes for tensor in constants) + _SPEED_FLASH_SLACK
    tried: list[tuple[dict[Operator, Kernel], Plan]] = []
    # Gaps between buffers can take a plan over its budget, so each further try leaves more room for them.
    for budget in _ram_budgets(wanted_ram, quick_ram, least_ram):
        if budget < quick_ram and any(plan.size <= target.ram_bytes for _, plan in tried):
            break
        within = _within(menu, budget)
        kernels = _fit_flash(within, min(wanted_flash, _SURE_FLASH_SHARE * target.flash_bytes), target.flash_bytes)
        plans = Planner(graph, liveness, kernels).plans(target.fast_ram_bytes)
        smallest = min(plans, key=lambda plan: plan.size)
        if (missing := sum(kernel.flash_bytes for kernel in kernels.values()) - target.flash_bytes) > 0:
            message = _too_little_flash(kernels, target)
            if least_ram > target.ram_bytes:
                message += f"\nAlso, {_too_little_ram(smallest.size, kernels, liveness, target)}"
            raise DoesNotFitError(message, missing)
        if fitting := [plan for plan in plans if plan.size <= min(wanted_ram, target.ram_bytes)]:
            is_lean = options.optimize == "ram"
            return kernels, min(fitting, key=lambda plan: (is_lean * plan.size, plan.stall_cycles, plan.size))
        tried.append((kernels, smallest))
    kernels, plan = min(tried, key=lambda attempt: attempt[1].size)
    if plan.size > target.ram_bytes:
        raise DoesNotFitError(_too_little_ram(plan.size, kernels, liveness, target), plan.size - target.ram_bytes)
    return kernels, plan


def _candidates(operator: Operator, kernel_set: KernelSet, target: Target) -> list[Kernel]:
    def offered(by: KernelSet) -> list[Kernel]:
        return [kernel for family in KERNELS[by, operator.kind] for kernel in family.candidates(operator)]

    if kernel_set == "cmsis-nn" and (theirs := offered("cmsis-nn")):
        return theirs
    return offered("portable") + (offered("native") if kernel_set != "portable" and target.has_dsp else [])


def _priced(kernel: Kernel, liveness: Liveness, target: Target) -> Choice:
    ram_bytes = footprint(liveness, kernel)
    cost = kernel.cycles + _CYCLES_PER_SCRATCH_BYTE * kernel.scratch_bytes + _CYCLES_PER_FLASH_BYTE * kernel.flash_bytes
    if target.fast_ram_bytes:
        # Scratch comes first in the fast memory, and pushes tensors out of it.
        spilled = min(max(4 * (ram_bytes / target.fast_ram_bytes - _SURELY_FAST), 0), 1)
        operands = (*kernel.operator.inputs, *kernel.operator.outputs)
        cost += spilled * sum(kernel.cache_stalls(tensor) for tensor in operands if not tensor.is_constant)
        cost += kernel.cycles * (kernel.scratch_bytes > target.fast_ram_bytes)
    return Choice(kernel, cost, ram_bytes, kernel.flash_bytes)


def _least_ram(menu: Menu, slow_down: float) -> int:
    """The least in which every step can run, when none may take more than so many times its best."""

    def least(choices: list[Choice]) -> int:
        dearest = slow_down * min(choice.cost for choice in choices)
        return min(choice.ram_bytes for choice in choices if choice.cost <= dearest)

    return max(map(least, menu.values()), default=0)


def _ram_budgets(*marks: int) -> list[float]:
    """A few steps from each mark down to the next."""
    steps = {low + share * (high - low) for high, low in itertools.pairwise(marks) for share in _RAM_SHARES}
    return sorted(steps, reverse=True)


def _wanted_ram(liveness: Liveness, least_ram: int, options: CompileOptions) -> int:
    if options.optimize == "ram":
        return least_ram + _LEAN_RAM_SLACK
    plain_peak = max((sum(tensor.nbytes for tensor in step.live) for step in liveness.steps.values()), default=0)
    return int(_SPEED_RAM_FACTOR * plain_peak) + _SPEED_RAM_SLACK


def _within(menu: Menu, ram_bytes: float) -> Menu:
    return {operator: [c for c in choices if c.ram_bytes <= ram_bytes] for operator, choices in menu.items()}


def _fit_flash(menu: Menu, wanted_bytes: float, available_bytes: int) -> dict[Operator, Kernel]:
    """Start from the fastest kernels, and give up the fewest cycles for each byte saved until they fit."""
    chosen = {operator: min(choices, key=lambda choice: choice.cost) for operator, choices in menu.items()}
    total = sum(choice.flash_bytes for choice in chosen.values())
    swaps = sorted((swap for choices in menu.values() for swap in _leaner_steps(choices)), key=lambda swap: swap[0])
    fastest = dict(chosen)
    for _, leaner in swaps:
        operator = leaner.kernel.operator
        limit = wanted_bytes if leaner.cost < _BEARABLE_SLOW_DOWN * fastest[operator].cost else available_bytes
        if total > limit:
            total += leaner.flash_bytes - chosen[operator].flash_bytes
            chosen[operator] = leaner
    return {operator: choice.kernel for operator, choice in chosen.items()}


def _leaner_steps(choices: list[Choice]) -> Iterator[tuple[float, Choice]]:
    """From the fastest choice down to the smallest, each with the cycles that it costs for a byte saved."""
    current = min(choices, key=lambda choice: choice.cost)
    while leaner := [choice for choice in choices if choice.flash_bytes < current.flash_bytes]:
        prices = [(choice.cost - current.cost) / (current.flash_bytes - choice.flash_bytes) for choice in leaner]
        current = leaner[prices.index(min(prices))]
        yield min(prices), current


def _too_little_flash(kernels: Mapping[Operator, Kernel], target: Target) -> str:
    total = sum(kernel.flash_bytes for kernel in kernels.values())
    largest = max(kernels.values(), key=lambda kernel: kernel.flash_bytes)
    return (
        f"the model needs about {total:,} bytes of flash, {total - target.flash_bytes:,} more than the board has "
        f"free; its largest layer is {_describe(largest.operator)}, with {largest.flash_bytes:,}. "
        "Use fewer weights, or a board with more flash."
    )


def _too_little_ram(size: int, kernels: Mapping[Operator, Kernel], liveness: Liveness, target: Target) -> str:
    peak = max(kernels, key=lambda operator: footprint(liveness, kernels[operator]), default=None)
    return (
        f"the model needs {size:,} bytes of RAM, {size - target.ram_bytes:,} more than the board has free; "
        f"its peak is at {_describe(peak) if peak else 'the input'}. "
        "Use a smaller input or fewer channels there, or a board with more RAM."
    )


def _describe(operator: Operator) -> str:
    return f"{operator.origin or operator.kind} {operator.output.name[:60]!r} ({operator.output.describe()})"
