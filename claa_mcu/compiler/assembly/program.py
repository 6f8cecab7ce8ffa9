"""A routine before its registers are chosen."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Register:
    """Stands for a machine register. The first four arguments of a routine arrive in fixed ones."""

    fixed: str | None = None


@dataclass(frozen=True)
class Line:
    """An instruction, with `{}` in its text for each of its registers. The first `written` of them are results."""

    text: str
    registers: tuple[Register, ...]
    written: int


@dataclass(frozen=True)
class LoopStart:
    label: int
    note: str


@dataclass(frozen=True)
class LoopEnd:
    label: int


Mark = LoopStart | LoopEnd
Statement = Line | Mark
