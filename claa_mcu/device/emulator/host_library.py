"""Compiles the tracer for this computer, once for each user."""

import ctypes
import hashlib
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from claa_mcu.errors import ClaaError
from claa_mcu.resources import TEMPLATES

SOURCE = TEMPLATES / "emulator" / "tracer.c"
COMPILE = (
    *(sys.executable, "-m", "ziglang", "cc", "-std=c99", "-O2", "-mcpu=baseline", "-g0"),
    *("-shared", "-fPIC", "-nostdlib", "-ffreestanding", "-fno-stack-protector"),
)


@cache
def load_tracer() -> ctypes.CDLL:
    version = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:16]
    suffix = ".dll" if sys.platform == "win32" else ".so"
    library = Path(click.get_app_dir("claa-mcu", roaming=False), f"tracer-{sysconfig.get_platform()}-{version}{suffix}")
    try:
        if not library.is_file():
            _compile(library)
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise ClaaError(
            f"cannot set up the emulator: {error}. Empty the folder {library.parent} and make it writable"
        ) from error


def _compile(library: Path) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        fresh = Path(folder, library.name)
        done = subprocess.run([*COMPILE, SOURCE, "-o", fresh], capture_output=True, text=True, check=False)
        if done.returncode:
            raise ClaaError(f"zig could not compile the emulator's tracer; reinstall ziglang.\n{done.stderr}")
        # Windows refuses this if another process has got there first and loaded its copy.
        with suppress(FileExistsError):
            fresh.rename(library)
