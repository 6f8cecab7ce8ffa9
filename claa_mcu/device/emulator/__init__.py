"""The built-in emulator: runs the real firmware.elf in unicorn, and models its cycles."""

from claa_mcu.device.emulator.device import Emulator

__all__ = ["Emulator"]
