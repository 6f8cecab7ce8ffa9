"""Compiles the tracer for this computer, once for each user."""

import ctypes
import hashlib
import sysconfig
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from claa_mcu.errors import ClaaError
from claa_mcu.resources import TEMPLATES
from claa_mcu.toolchain.host_compiler import SHARED_SUFFIX, compile_for_host

SOURCE = TEMPLATES / "emulator" / "tracer.c"
FLAGS = ("-mcpu=baseline", "-nostdlib", "-ffreestanding")


@cache
def load_tracer() -> ctypes.CDLL:
    version = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:16]
    name = f"tracer-{sysconfig.get_platform()}-{version}{SHARED_SUFFIX}"
    library = Path(click.get_app_dir("claa-mcu", roaming=False), name)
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
        compile_for_host(SOURCE, fresh, FLAGS)
        # Windows refuses this if another process has got there first and loaded its copy.
        with suppress(FileExistsError):
            fresh.rename(library)
