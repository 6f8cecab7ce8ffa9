"""What the compiler hands back."""

from dataclasses import dataclass
from pathlib import Path

from claa_mcu.compiler.branching import Branching


@dataclass(frozen=True)
class Layer:
    """One call in the generated `invoke` function."""

    function: str
    operator: str
    name: str
    output: str
    kernel: str
    macs: int
    ram_bytes: int
    flash_bytes: int


@dataclass(frozen=True)
class Library:
    """Generated C by file name, and the user's CMSIS-NN files that it calls, if any."""

    name: str
    files: dict[str, str]
    arena_bytes: int
    layers: tuple[Layer, ...]
    branching: Branching
    external_sources: tuple[Path, ...] = ()
    include_dirs: tuple[Path, ...] = ()
