"""What the emulator needs from an ELF file: its sections, its stack and its functions."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from claa_mcu.errors import ClaaError


@dataclass(frozen=True)
class Section:
    address: int
    data: bytes


@dataclass(frozen=True)
class Program:
    path: Path
    machine: str
    sections: tuple[Section, ...]
    stack: range
    functions: dict[str, range]

    def function(self, name: str) -> range:
        if name not in self.functions:
            raise ClaaError(f"{self.path} has no function {name}; build it again with `claa-mcu build`")
        return self.functions[name]

    def layer_entries(self, prefix: str) -> dict[int, int]:
        """Each layer's number by the address of its function, which GCC may have given a suffix."""
        pattern = re.compile(rf"{re.escape(prefix)}_layer_(\d+)(\.(?:constprop|isra|lto_priv)\..*)?")
        return {
            code.start: int(match[1]) for name, code in self.functions.items() if (match := pattern.fullmatch(name))
        }

    def locate(self, address: int) -> str:
        names = [name for name, code in self.functions.items() if address in code]
        return f"{names[0]} ({address:#010x})" if names else f"{address:#010x}"


def read_program(path: Path) -> Program:
    try:
        elf = ELFFile(io.BytesIO(path.read_bytes()))
        sections = tuple(
            Section(section["sh_addr"], section.data())
            for section in elf.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
        )
        stack = elf.get_section_by_name(".stack")
        functions = {
            symbol.name: range(symbol["st_value"] & ~1, (symbol["st_value"] & ~1) + symbol["st_size"])
            for table in elf.iter_sections()
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC"
        }
    except (OSError, ELFError) as error:
        raise ClaaError(f"cannot read the firmware {path}: {error}. Build it again with `claa-mcu build`") from error
    if stack is None:
        raise ClaaError(f"{path} has no .stack section; give the firmware that `claa-mcu build` wrote")
    return Program(
        path, elf["e_machine"], sections, range(stack["sh_addr"], stack["sh_addr"] + stack["sh_size"]), functions
    )
