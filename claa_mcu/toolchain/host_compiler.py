"""C to a shared library for this computer, with the bundled zig."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from claa_mcu.errors import ClaaError

SHARED_SUFFIX = ".dll" if sys.platform == "win32" else ".so"
COMPILE = (sys.executable, "-m", "ziglang", "cc", "-std=c99", "-O2", "-g0", "-shared", "-fPIC", "-fno-stack-protector")


def compile_for_host(source: Path, library: Path, flags: Sequence[str]) -> None:
    done = subprocess.run([*COMPILE, *flags, source, "-o", library], capture_output=True, text=True, check=False)
    if done.returncode:
        raise ClaaError(f"zig could not compile {source.name} for this computer; reinstall ziglang.\n{done.stderr}")
