"""What a linked ELF file puts in flash and asks of RAM."""

import io
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection
from intelhex import IntelHex

BUILD_ID_BYTES = 16


@dataclass(frozen=True)
class Image:
    start: int
    content: bytes
    # The stack, the arena and every variable.
    ram_bytes: int
    build_id: bytes

    def intel_hex(self) -> str:
        records, text = IntelHex(), io.StringIO()
        records.frombytes(self.content, offset=self.start)
        records.write_hex_file(text)
        return text.getvalue()


def read_image(elf_path: Path) -> Image:
    elf = ELFFile(io.BytesIO(elf_path.read_bytes()))
    segments = [segment for segment in elf.iter_segments("PT_LOAD") if segment["p_filesz"]]
    start = min(segment["p_paddr"] for segment in segments)
    content = bytearray()
    for segment in sorted(segments, key=lambda segment: segment["p_paddr"]):
        content = content.ljust(segment["p_paddr"] - start, b"\xff") + segment.data()
    in_ram = [
        section["sh_size"]
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and not 0 <= section["sh_addr"] - start < len(content)
    ]
    # The build's identity is the first field of `binding`.
    tables = [section for section in elf.iter_sections() if isinstance(section, SymbolTableSection)]
    symbols = {symbol.name: symbol for table in tables for symbol in table.iter_symbols()}
    binding = symbols["binding"]["st_value"] - start
    return Image(start, bytes(content), sum(in_ram), bytes(content[binding : binding + BUILD_ID_BYTES]))
