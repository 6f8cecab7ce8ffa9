"""The Cortex-M7's in-order, dual-issue pipeline, with every memory access a hit."""

from collections.abc import Sequence

from claa_mcu.timing.instruction import Instruction

_LONG_AGO = -100
_WARM_UP_PASSES, _TIMED_PASSES = 2, 2


class Pipeline:
    """Issues instructions in program order. `cycle` is the cycle of the latest one, counted from 0."""

    def __init__(self) -> None:
        # A freeze stops every stage, so the other times here are on a clock that stops with it.
        self._frozen = 0
        self._clock = 0
        self._free_slots = 2
        self._busy_units = 0
        self._last_completion = 0
        self._after_multiply = False
        self._ready: dict[str, int] = {}
        self._word_loaded: dict[str, int] = {}

    @property
    def cycle(self) -> int:
        return self._clock + self._frozen

    def earliest(self, instruction: Instruction) -> int:
        """The cycle in which the instruction would issue if it came next."""
        return self._issue_clock(instruction) + self._frozen + self._waits_for_multiplier(instruction)

    def issue(self, instruction: Instruction) -> int:
        """Issue the instruction, and return the cycle in which that happens."""
        form = instruction.form
        clock = self._issue_clock(instruction)
        if clock > self._clock:
            self._clock, self._free_slots, self._busy_units = clock, 2, 0
        self._free_slots = 0 if form.alone else self._free_slots - 1
        self._busy_units |= form.units
        self._last_completion = completion = clock + form.latency
        loaded = completion if instruction.is_load and form.latency == 1 else _LONG_AGO
        for register in instruction.results:
            self._ready[register] = completion
            self._word_loaded[register] = loaded
        self._frozen += self._waits_for_multiplier(instruction)
        self._after_multiply = instruction.is_multiply
        issued = self.cycle
        self._frozen += instruction.extra_cycles
        return issued

    def _waits_for_multiplier(self, instruction: Instruction) -> bool:
        return self._after_multiply and instruction.mnemonic.startswith("str")

    def _issue_clock(self, instruction: Instruction) -> int:
        form = instruction.form
        clock = self._clock
        if self._free_slots < (2 if form.first_slot or form.alone else 1) or self._busy_units & form.units:
            clock += 1
        # Results are written in program order.
        clock = max(clock, self._last_completion - (0 if instruction.drains else form.latency))
        for register, lead in instruction.operands:
            needed = self._ready.get(register, _LONG_AGO) + lead
            if needed > clock:
                clock = needed
        for register in instruction.unforwarded:
            clock = max(clock, self._word_loaded.get(register, _LONG_AGO) + 1)
        return clock


def loop_cycles(body: Sequence[Instruction]) -> float:
    """Modelled cycles of one pass through straight-line code that runs again and again."""
    pipeline = Pipeline()
    ends = []
    for _ in range(_WARM_UP_PASSES + _TIMED_PASSES):
        for instruction in body:
            pipeline.issue(instruction)
        ends.append(pipeline.cycle)
    return (ends[-1] - ends[_WARM_UP_PASSES - 1]) / _TIMED_PASSES
