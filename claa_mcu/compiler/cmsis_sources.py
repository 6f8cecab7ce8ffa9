"""The files of a user's CMSIS-NN folder that a library needs."""

import re
from dataclasses import replace
from pathlib import Path

from claa_mcu.compiler.library import Library
from claa_mcu.errors import ClaaError
from claa_mcu.resources import render

_CALL = re.compile(r"\b(arm_\w+)\s*\(")
_DEFINITION = re.compile(r"^(?!static)(?:\w[\w *]*[ *])?(arm_\w+)\s*\([^;{]*\{", re.MULTILINE)
_CORE_HEADER = "cmsis_compiler.h"
_WAY_OUT = "name the folder that holds Include and Source of CMSIS-NN 4.0 or later with --cmsis-nn or CMSIS_NN_PATH"


def with_cmsis_nn(library: Library, folder: Path | None) -> Library:
    """Add the sources that the library calls, directly or not."""
    if folder is None:
        raise ClaaError(f"the cmsis-nn kernels need CMSIS-NN's sources; {_WAY_OUT}")
    headers = "".join(map(_read, sorted((folder / "Include").glob("*.h"))))
    if "arm_cmsis_nn_status" not in headers:
        raise ClaaError(f"{folder} is not a usable CMSIS-NN folder; {_WAY_OUT}")
    texts = {path: _read(path) for path in sorted((folder / "Source").rglob("arm_*.c"))}
    defined_in = {name: path for path, text in texts.items() for name in _DEFINITION.findall(text)}
    wanted = _CALL.findall(library.files[f"{library.name}.c"])
    if missing := sorted(set(wanted) - defined_in.keys()):
        raise ClaaError(f"{folder} has no source for {', '.join(missing)}; {_WAY_OUT}")
    sources: set[Path] = set()
    while wanted:
        path = defined_in.get(wanted.pop())
        if path and path not in sources:
            sources.add(path)
            wanted += _CALL.findall(texts[path])
    # Version 4.0 takes a few macros from CMSIS-Core, which users should not have to fetch as well.
    core = {_CORE_HEADER: render(f"library/cmsis_nn/{_CORE_HEADER}.j2")} if f'"{_CORE_HEADER}"' in headers else {}
    return replace(
        library, files=library.files | core, external_sources=tuple(sorted(sources)), include_dirs=(folder / "Include",)
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
