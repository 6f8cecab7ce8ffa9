"""Boards are data: one TOML file says what the core, the memories, the pins and the probe are."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from claa_mcu.cores import CORES, Core
from claa_mcu.errors import ClaaError
from claa_mcu.resources import BOARDS
from claa_mcu.versioned import decode_versioned

FORMAT = 1
DEFAULT_BOARD = "stm32f746zg"

Address = Annotated[int, Meta(ge=0, lt=1 << 32, multiple_of=1024)]
Size = Annotated[int, Meta(gt=0, lt=1 << 31)]
Pin = Annotated[str, Meta(pattern=r"^P[A-K](1[0-5]|[0-9])\Z")]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Memory(_Table, frozen=True, kw_only=True):
    flash_start: Address
    flash_bytes: Size
    ram_start: Address
    ram_bytes: Size
    # How much of the start of RAM is tightly coupled to the core.
    fast_ram_bytes: Annotated[int, Meta(ge=0)] = 0
    stack_bytes: Annotated[int, Meta(ge=1024, multiple_of=32)] = 2304
    # A second view of the flash that is faster for sequential reads.
    flash_stream_start: Address | None = None

    def __post_init__(self) -> None:
        if max(self.fast_ram_bytes, self.stack_bytes) > self.ram_bytes:
            raise ValueError("fast_ram_bytes and stack_bytes are parts of ram_bytes, and cannot be larger")
        flash_views = [start for start in (self.flash_start, self.flash_stream_start) if start is not None]
        banks = sorted([(self.ram_start, self.ram_bytes), *((start, self.flash_bytes) for start in flash_views)])
        next_starts = [start for start, _ in banks[1:]] + [1 << 32]
        if any(start + size > limit for (start, size), limit in zip(banks, next_starts, strict=True)):
            raise ValueError("the memories overlap, or run past the end of the 32-bit address space")


class Firmware(_Table, frozen=True, kw_only=True):
    """What the measuring firmware needs to know of an STM32 board."""

    family: Literal["stm32f4", "stm32f7"]
    oscillator_hz: Annotated[int, Meta(ge=4_000_000, le=26_000_000, multiple_of=1_000_000)]
    oscillator: Literal["clock", "crystal"]
    usart: Literal[1, 2, 3, 6]
    baud: Annotated[int, Meta(ge=9600)]
    tx_pin: Pin
    rx_pin: Pin
    scl_pin: Pin
    sda_pin: Pin
    marker_pin: Pin
    # The board's identifier in PlatformIO.
    platformio: Annotated[str, Meta(pattern=r"^[\w.-]+\Z")] | None = None

    def __post_init__(self) -> None:
        if len({self.tx_pin, self.rx_pin, self.scl_pin, self.sda_pin, self.marker_pin}) < 5:
            raise ValueError("one pin is given two jobs")


class Probe(_Table, frozen=True, kw_only=True):
    target: str
    # DEV_ID in the chip's DBGMCU_IDCODE register.
    device_id: Annotated[int, Meta(ge=0, le=0xFFF)]
    # Where the chip states the size of its flash, in KB.
    flash_size_address: Annotated[int, Meta(ge=0, lt=1 << 32, multiple_of=2)]


class Power(_Table, frozen=True, kw_only=True):
    """The data sheet's typical draw, from which the emulator estimates energy."""

    volts: Annotated[float, Meta(gt=0, le=30)]
    milliamps: Annotated[float, Meta(gt=0, le=10_000)]


class Board(_Table, frozen=True, kw_only=True):
    """With `firmware`, a board to flash and measure; with `memory` alone, a library target; else a Linux computer."""

    format: int
    name: str
    description: str = ""
    core: str
    # 0 where the clock is not known: such a board gets cycles but no times.
    clock_hz: Annotated[int, Meta(ge=0)] = 0
    memory: Memory | None = None
    firmware: Firmware | None = None
    probe: Probe | None = None
    power: Power | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_.+-]+", self.name):
            raise ValueError("the name takes only ASCII letters, digits and _ . + - (description takes any text)")
        if self.memory and self.core not in CORES:
            raise ValueError(f"the core {self.core!r} is none of {', '.join(CORES)}")
        if not self.memory and (self.core in CORES or self.firmware):
            raise ValueError("a microcontroller needs a [memory] table")
        if self.firmware:
            core, top_mhz = {"stm32f4": ("cortex-m4", 180), "stm32f7": ("cortex-m7", 216)}[self.firmware.family]
            if self.core != core:
                raise ValueError(f"the core of an {self.firmware.family} is {core}")
            if self.clock_hz % 4_000_000 or not 52 <= self.clock_hz // 1_000_000 <= top_mhz:
                raise ValueError(f"clock_hz must be a multiple of 4 MHz from 52 to {top_mhz} MHz")
            # The USART divides its bus clock by a whole number; from 25 up, that rounds by at most 2%.
            if self.firmware.baud > (top_baud := self.clock_hz // 4 // 25):
                raise ValueError(f"at this clock, baud can be at most {top_baud}")

    def milliseconds(self, cycles: float | None) -> float | None:
        return 1000 * cycles / self.clock_hz if cycles is not None and self.clock_hz else None

    @property
    def runs_linux(self) -> bool:
        return self.memory is None

    @property
    def banks(self) -> Memory:
        if self.memory is None:
            raise self._takes_no_c()
        return self.memory

    @property
    def processor(self) -> Core:
        if self.runs_linux:
            raise self._takes_no_c()
        return CORES[self.core]

    def _takes_no_c(self) -> ClaaError:
        return ClaaError(f"{self.name} runs the .tflite file in LiteRT and takes no C; choose a microcontroller")

    @property
    def has_dsp(self) -> bool:
        return self.processor.has_dsp

    @property
    def is_modelled(self) -> bool:
        return not self.runs_linux and self.processor.is_modelled

    @property
    def flash_bytes(self) -> int:
        return self.banks.flash_bytes

    @property
    def ram_bytes(self) -> int:
        return self.banks.ram_bytes

    @property
    def fast_ram_bytes(self) -> int:
        return self.banks.fast_ram_bytes

    @property
    def stack_bytes(self) -> int:
        return self.banks.stack_bytes


def bundled_boards() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BOARDS.glob("*.toml"))}


def board_file(name_or_path: str | Path) -> Path:
    bundled = bundled_boards()
    path = bundled.get(str(name_or_path).lower(), Path(name_or_path))
    if not path.is_file():
        raise ClaaError(f"there is no board {name_or_path}; give a TOML file or one of {', '.join(bundled)}")
    return path


def load_board(name_or_path: str | Path = DEFAULT_BOARD) -> Board:
    """A bundled board by its name, or any board by the path of its TOML file."""
    way_out = f"`claa-mcu boards {DEFAULT_BOARD}` prints a file to start from"
    return decode_versioned(board_file(name_or_path), Board, FORMAT, msgspec.toml.decode, way_out)
