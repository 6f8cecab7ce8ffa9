"""The processor cores that we compile for, and how each compiler spells them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Core:
    zig_target: str
    zig_cpu: str
    gcc: str
    gcc_flags: tuple[str, ...]
    # The Armv7E-M SIMD instructions, which the native kernels use.
    has_dsp: bool = False
    # Whether the built-in emulator has a timing model of this core.
    is_modelled: bool = False


def _arm(cpu: str, zig_cpu: str, fpu: str | None = None, *, has_dsp: bool = False, is_modelled: bool = False) -> Core:
    floats = (f"-mfpu={fpu}", "-mfloat-abi=hard") if fpu else ("-mfloat-abi=soft",)
    target = "thumb-freestanding-eabihf" if fpu else "thumb-freestanding-eabi"
    return Core(target, zig_cpu, "arm-none-eabi-gcc", (f"-mcpu={cpu}", "-mthumb", *floats), has_dsp, is_modelled)


CORES = {
    "cortex-m0plus": _arm("cortex-m0plus", "cortex_m0plus"),
    "cortex-m4": _arm("cortex-m4", "cortex_m4+vfp4d16sp", "fpv4-sp-d16", has_dsp=True),
    "cortex-m7": _arm("cortex-m7", "cortex_m7+fp_armv8d16sp", "fpv5-sp-d16", has_dsp=True, is_modelled=True),
    "cortex-m33": _arm("cortex-m33", "cortex_m33+dsp+fp_armv8d16sp", "fpv5-sp-d16", has_dsp=True),
    "rv32imc": Core(
        "riscv32-freestanding-none", "generic_rv32+m+c", "riscv64-unknown-elf-gcc", ("-march=rv32imc", "-mabi=ilp32")
    ),
}
