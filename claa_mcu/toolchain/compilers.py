"""The two cross compilers: zig, which pip installs, and the user's own GCC."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import ziglang

from claa_mcu.cores import Core
from claa_mcu.errors import ClaaError

CompilerName = Literal["zig", "gcc"]

_SHARED_FLAGS = ("-ffreestanding", "-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections")
_MESSAGE_LINES = 12


@dataclass(frozen=True)
class Compiler:
    """A C compiler's command for one core, with the flags that differ between compilers."""

    command: tuple[str, ...]
    fastest: str
    link_flags: tuple[str, ...]

    def run(self, arguments: Sequence[str], folder: Path) -> None:
        done = subprocess.run(
            [*self.command, *arguments], cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode == 0:
            return
        lines = done.stderr.strip().splitlines()
        if overflow := next((line for line in lines if "overflowed by" in line), None):
            raise ClaaError(
                f"the firmware does not fit the board ({overflow.rpartition('error: ')[2]}); "
                "try --optimize ram, a smaller model or a larger board"
            )
        raise ClaaError("the C compiler failed:\n" + "\n".join(lines[:_MESSAGE_LINES]))


def find_compiler(name: CompilerName, core: Core) -> Compiler:
    if name == "zig":
        zig = str(Path(ziglang.__file__).with_name("zig"))
        # Without -g zig strips the symbols too. The linker script drops the debug sections, which hold paths.
        target = ("-target", core.zig_target, f"-mcpu={core.zig_cpu}", "-gline-tables-only", "-fno-stack-protector")
        return Compiler((zig, "cc", *target, *_SHARED_FLAGS), "-O3", ())
    if name != "gcc":
        raise ClaaError(f"the compiler is {name!r}; choose zig or gcc")
    gcc = shutil.which(core.gcc)
    if gcc is None:
        raise ClaaError(f"{core.gcc} is not on PATH; install it, or leave out --compiler to use the built-in zig")
    return Compiler((gcc, *core.gcc_flags, *_SHARED_FLAGS), "-Ofast", ("-nostdlib", "-lgcc"))
