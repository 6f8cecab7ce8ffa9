"""How unicorn emulates each core, and how a C function is called on it."""

from dataclasses import dataclass

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv


@dataclass(frozen=True)
class Processor:
    elf_machine: str
    architecture: int
    mode: int
    model: int
    pc: int
    sp: int
    link: int
    argument: int
    # Set in every code address: 1 selects Thumb.
    code_bit: int
    # An instruction that raises an exception.
    trap: bytes
    # Whether a load or store of a single register may be unaligned.
    allows_unaligned: bool


def _cortex_m(model: int, *, allows_unaligned: bool = True) -> Processor:
    # UC_MODE_MCLASS would force a Cortex-M33 whatever the model.
    return Processor(
        elf_machine="EM_ARM",
        architecture=unicorn.UC_ARCH_ARM,
        mode=unicorn.UC_MODE_THUMB,
        model=model,
        pc=arm.UC_ARM_REG_PC,
        sp=arm.UC_ARM_REG_SP,
        link=arm.UC_ARM_REG_LR,
        argument=arm.UC_ARM_REG_R0,
        code_bit=1,
        trap=b"\x00\xdf",
        allows_unaligned=allows_unaligned,
    )


PROCESSORS = {
    "cortex-m0plus": _cortex_m(arm.UC_CPU_ARM_CORTEX_M0, allows_unaligned=False),
    "cortex-m4": _cortex_m(arm.UC_CPU_ARM_CORTEX_M4),
    "cortex-m7": _cortex_m(arm.UC_CPU_ARM_CORTEX_M7),
    "cortex-m33": _cortex_m(arm.UC_CPU_ARM_CORTEX_M33),
    "rv32imc": Processor(
        elf_machine="EM_RISCV",
        architecture=unicorn.UC_ARCH_RISCV,
        mode=unicorn.UC_MODE_RISCV32,
        model=riscv.UC_CPU_RISCV32_SIFIVE_E31,
        pc=riscv.UC_RISCV_REG_PC,
        sp=riscv.UC_RISCV_REG_SP,
        link=riscv.UC_RISCV_REG_RA,
        argument=riscv.UC_RISCV_REG_A0,
        code_bit=0,
        trap=b"\x73\x00\x00\x00",
        allows_unaligned=False,
    ),
}
