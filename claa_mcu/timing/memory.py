"""What the Cortex-M7 loses outside its pipeline, with the wait states of an STM32F7 at 216 MHz."""

from dataclasses import dataclass

from claa_mcu.boards import Memory

MISPREDICT_CYCLES = 6
UNALIGNED_CYCLES = 3
WRITE_BACK_CYCLES = 4


@dataclass(frozen=True)
class Cache:
    """A write-back cache of 32-byte lines that replaces the least recently used."""

    sets: int
    ways: int


@dataclass(frozen=True)
class CachedRange:
    start: int
    size: int
    miss_cycles: int
    code: Cache
    data: Cache


INSTRUCTION_CACHE = Cache(sets=64, ways=2)
DATA_CACHE = Cache(sets=32, ways=4)
ART_ACCELERATOR = Cache(sets=1, ways=64)


def cached_ranges(memory: Memory) -> list[CachedRange]:
    """Every address outside these is tightly coupled, and never stalls."""
    sram_start, sram_bytes = memory.ram_start + memory.fast_ram_bytes, memory.ram_bytes - memory.fast_ram_bytes
    ranges = [
        CachedRange(sram_start, sram_bytes, 12, INSTRUCTION_CACHE, DATA_CACHE),
        CachedRange(memory.flash_start, memory.flash_bytes, 14, INSTRUCTION_CACHE, DATA_CACHE),
    ]
    if memory.flash_stream_start is not None:
        ranges.append(CachedRange(memory.flash_stream_start, memory.flash_bytes, 8, ART_ACCELERATOR, ART_ACCELERATOR))
    return ranges
