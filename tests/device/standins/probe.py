"""An SWD probe wired to a simulated STM32. Real pyOCD talks to it, and the real flash algorithm runs in unicorn.

The registers follow Arm's debug interface and ST's flash controller, and share nothing with the product.
"""

from dataclasses import dataclass
from itertools import accumulate

import unicorn
from pyocd.core import exceptions
from pyocd.probe.debug_probe import DebugProbe
from unicorn import arm_const as arm

FLASH, RAM, FLASH_CONTROLLER, WATCHDOG = 0x0800_0000, 0x2000_0000, 0x4002_3000, 0x4000_3000
CPUID, AIRCR, DHCSR, DCRSR, DCRDR, DEMCR = (0xE000_ED00 + offset for offset in (0, 0xC, 0xF0, 0xF4, 0xF8, 0xFC))
ROM_TABLE, SYSTEM_CONTROL = 0xE00F_F000, 0xE000_E000
KEYS = [0x4567_0123, 0xCDEF_89AB]
PROGRAM, SECTOR_ERASE, START, LOCK = 1, 2, 1 << 16, 1 << 31
REGISTERS = [getattr(arm, f"UC_ARM_REG_R{number}") for number in range(13)]
REGISTERS += [arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC]


@dataclass(frozen=True)
class Part:
    cpuid: int
    idcode: int
    size_address: int
    sector_kb: tuple[int, ...]


F746ZG = Part(0x410F_C271, 0x1001_6449, 0x1FF0_F442, (32,) * 4 + (128,) + (256,) * 3)
F429ZI = Part(0x410F_C241, 0x2001_6419, 0x1FFF_7A22, ((16,) * 4 + (64,) + (128,) * 7) * 2)


def _identity(base, component_class, part_number):
    peripheral = {0xFE0: part_number & 0xFF, 0xFE4: 0xB0 | part_number >> 8, 0xFE8: 0x0B, 0xFD0: 0x04}
    component = {0xFF0: 0x0D, 0xFF4: component_class << 4, 0xFF8: 0x05, 0xFFC: 0xB1}
    return {base + offset: value for offset, value in (peripheral | component).items()}


class Chip:
    def __init__(self, part):
        self.bounds = [0, *accumulate(1024 * size for size in part.sector_kb)]
        self.flash = bytearray(b"\x5a" * self.bounds[-1])  # an older program, so that a missed erase shows
        self.erased, self.stuck_byte, self.is_halted, self.was_started = [], None, False, False
        self._control, self._keys = LOCK, []
        self._words = {
            CPUID: part.cpuid,
            0xE004_2000: part.idcode,
            part.size_address - 2: sum(part.sector_kb) << 16,
            ROM_TABLE: (SYSTEM_CONTROL - ROM_TABLE) & 0xFFFF_F000 | 3,
            **_identity(ROM_TABLE, 0x1, 0x4C7),
            **_identity(SYSTEM_CONTROL, 0xE, 0x00C),
        }
        self._core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self._core.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M7)
        self._core.mem_map(RAM, 0x3_0000)
        self._core.mem_map(WATCHDOG, 0x1000)
        self._core.mmio_map(FLASH, len(self.flash), self._read_flash, None, self._program, None)
        self._core.mmio_map(FLASH_CONTROLLER, 0x1000, self._read_controller, None, self._write_controller, None)
        self._core.hook_add(unicorn.UC_HOOK_INTR, lambda core, *_: core.emu_stop())  # the algorithm's BKPT

    def reset(self):
        self.is_halted = bool(self._words.get(DEMCR, 0) & 1)
        self.was_started = not self.is_halted
        self._control = LOCK

    def read(self, address):
        if 0 <= address - FLASH < len(self.flash):
            return self._read_flash(None, address - FLASH, 4, None)
        if address >> 20 == RAM >> 20:
            return int.from_bytes(self._core.mem_read(address, 4), "little")
        if address == DHCSR:
            return 1 << 16 | 1 << 24 | self.is_halted << 17 | self._words.get(DHCSR, 0) & 0xF
        return self._words.get(address, 0)

    def write(self, address, data):
        if address >> 20 == RAM >> 20:
            return self._core.mem_write(address, data)
        value = self._words[address] = int.from_bytes(data, "little")
        if address == DCRSR and (number := value & 0x7F) < len(REGISTERS):
            if value >> 16:
                self._core.reg_write(REGISTERS[number], self._words[DCRDR])
            else:
                self._words[DCRDR] = self._core.reg_read(REGISTERS[number])
        elif address == DCRSR and not value >> 16:
            self._words[DCRDR] = 1 << 24  # xPSR, in Thumb state
        elif address == AIRCR and value & 4:
            self.reset()
        elif address == DHCSR:
            resumes, self.is_halted = self.is_halted and not value & 2, bool(value & 2)
            pc = self._core.reg_read(arm.UC_ARM_REG_PC)
            if resumes and value & 1 and pc > RAM:
                self.was_started = False
                self._core.emu_start(pc | 1, 0)
                self.is_halted = True
        return None

    def _read_flash(self, _, offset, size, __):
        return int.from_bytes(self.flash[offset : offset + size], "little")

    def _program(self, _, offset, size, value, __):
        assert self._control & (LOCK | PROGRAM) == PROGRAM
        for at, byte in enumerate(value.to_bytes(size, "little"), offset):
            self.flash[at] &= 0 if at == self.stuck_byte else byte  # programming only clears bits

    def _read_controller(self, _, offset, size, __):
        return {0xC10: self._control, 0xC14: 0xFFFF_AAFD}.get(offset, 0)

    def _write_controller(self, _, offset, size, value, __):
        if offset == 0xC04:
            self._keys = [*self._keys[-1:], value]
            self._control &= ~LOCK if self._keys == KEYS else -1
        elif offset == 0xC10 and not self._control & LOCK:
            self._control = value & ~START
            if value & START:
                assert value & SECTOR_ERASE, "a mass erase would wipe the user's other data"
                number = value >> 3 & 0x1F
                sector = number - 4 if number >= 16 else number
                start, end = self.bounds[sector : sector + 2]
                self.flash[start:end] = b"\xff" * (end - start)
                self.erased.append(sector)


class SimulatedProbe(DebugProbe):
    vendor_name, product_name = "Test", "simulated probe"
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    wire_protocol = DebugProbe.Protocol.SWD
    capabilities = frozenset()
    unique_id = is_open = None

    def __init__(self, part=F746ZG, unique_id="066DFF01"):
        super().__init__()
        self.chip, self.unique_id = Chip(part), unique_id
        self.is_lost = lambda: False
        self._in_reset, self._power_requests, self._csw, self._tar = False, 0, 2, 0

    def open(self):
        self.is_open = True

    def close(self):
        self.is_open = False

    def connect(self, protocol=None):
        pass

    def disconnect(self):
        pass

    def set_clock(self, frequency):
        pass

    def assert_reset(self, asserted):
        if self._in_reset and not asserted:
            self.chip.reset()
        self._in_reset = bool(asserted)

    def is_reset_asserted(self):
        return self._in_reset

    def _answer(self, value, now=True):
        if self.is_lost():
            raise exceptions.ProbeError("USB Error: No such device")
        return value if now else lambda: value

    def read_dp(self, addr, now=True):
        return self._answer({0: 0x5BA0_2477, 4: self._power_requests * 3}.get(addr & 0xF, 0), now)

    def write_dp(self, addr, data):
        if addr == 4:
            self._power_requests = data & 0x5000_0000  # each is acknowledged in the bit above it

    def _next_address(self):
        address = self._tar
        self._tar += 1 << (self._csw & 7) if self._csw & 0x10 else 0
        return address

    def read_ap(self, addr, now=True):
        if addr == 0xC:
            return self._answer(self.chip.read(self._next_address() & ~3), now)
        return self._answer(
            {0: self._csw | 0x40, 4: self._tar, 0xF8: ROM_TABLE | 3, 0xFC: 0x0477_0001}.get(addr, 0), now
        )

    def write_ap(self, addr, data):
        self._answer(None)
        if addr == 0:
            self._csw = data
        elif addr == 4:
            self._tar = data
        elif addr == 0xC:
            address = self._next_address()
            self.chip.write(address, data.to_bytes(4, "little")[address & 3 :][: 1 << (self._csw & 7)])

    def read_ap_multiple(self, addr, count=1, now=True):
        return self._answer([self.read_ap(addr) for _ in range(count)], now)

    def write_ap_multiple(self, addr, values):
        for value in values:
            self.write_ap(addr, value)
