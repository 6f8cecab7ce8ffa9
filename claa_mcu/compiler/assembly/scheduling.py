"""The order of a block's instructions that best fills both issue slots of the Cortex-M7."""

from collections import defaultdict
from functools import lru_cache

from claa_mcu.timing.instruction import Instruction, decode
from claa_mcu.timing.pipeline import Pipeline, loop_cycles


@lru_cache(maxsize=1024)
def schedule(block: tuple[str, ...]) -> list[str]:
    """Reorder straight-line code. Loads may pass earlier stores, so they must not read what those write."""
    instructions = [decode(text) for text in block]
    successors = _dependences(instructions)
    heights = [0] * len(block)
    for index in reversed(range(len(block))):
        heights[index] = instructions[index].form.latency + max((heights[s] for s in successors[index]), default=0)
    by_program_order, by_critical_path = list(range(len(block))), [-height for height in heights]
    orders = (_list_schedule(instructions, successors, urgency) for urgency in (by_program_order, by_critical_path))
    return [instruction.text for instruction in min(orders, key=loop_cycles)]


def _dependences(instructions: list[Instruction]) -> list[set[int]]:
    successors: list[set[int]] = [set() for _ in instructions]
    writer: dict[str, int] = {}
    readers: dict[str, list[int]] = defaultdict(list)
    for index, instruction in enumerate(instructions):
        # The SIMD additions set only the GE flags, which nothing here reads.
        ignored = {"flags"} if instruction.mnemonic.endswith("16") else set()
        writes = (instruction.writes - ignored) | ({"memory"} if instruction.is_store else set())
        for resource in (instruction.reads | writes) & writer.keys():
            successors[writer[resource]].add(index)
        for resource in writes:
            for reader in readers.pop(resource, ()):
                successors[reader].add(index)
            writer[resource] = index
        for resource in (instruction.reads - writes) | ({"memory"} if instruction.is_load else set()):
            readers[resource].append(index)
    return successors


def _list_schedule(
    instructions: list[Instruction], successors: list[set[int]], urgency: list[int]
) -> list[Instruction]:
    waiting = [0] * len(instructions)
    for followers in successors:
        for follower in followers:
            waiting[follower] += 1
    ready = [index for index, count in enumerate(waiting) if not count]
    pipeline = Pipeline()
    order: list[Instruction] = []

    def rank(index: int) -> tuple[int, int, int]:
        instruction = instructions[index]
        cycle = pipeline.earliest(instruction)
        if not order or cycle > pipeline.cycle:
            # Results retire in order, so the quicker instruction of a pair has to go first.
            return cycle, 2 * instruction.form.latency - instruction.form.first_slot, urgency[index]
        if instruction.is_multiply and order[-1].is_store:
            # The pipeline model lets these pair, but the core is reported not to.
            return cycle + 1, 4, urgency[index]
        return cycle, -instruction.form.latency - instruction.is_multiply, urgency[index]

    while ready:
        index = min(ready, key=rank)
        ready.remove(index)
        pipeline.issue(instructions[index])
        order.append(instructions[index])
        for follower in successors[index]:
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
    return order
