"""Prices Thumb-2 machine code."""

from functools import lru_cache

import capstone

from claa_mcu.errors import ClaaError
from claa_mcu.timing.instruction import decode
from claa_mcu.timing.pipeline import loop_cycles

_DISASSEMBLER = capstone.Cs(
    capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8
)


def disassemble(code: bytes) -> list[str]:
    return [f"{mnemonic} {operands}" for _, _, mnemonic, operands in _DISASSEMBLER.disasm_lite(code, 0)]


@lru_cache(maxsize=1 << 14)
def block_cycles(code: bytes) -> float:
    """Modelled cycles of a basic block. Nearly all time goes to inner loops, so every block is priced as one."""
    lines = disassemble(code)
    if double := next((line for line in lines if ".f64" in line), None):
        raise ClaaError(f"the firmware ran `{double}`, but the FPU is single-precision; compile with -mfpu=fpv5-sp-d16")
    try:
        return loop_cycles([decode(line) for line in lines])
    except ValueError as error:
        raise ClaaError(f"{error}; measure this firmware on a board") from error
