"""Finds the serial port of an ST-LINK."""

from serial.tools import list_ports

from claa_mcu.errors import ClaaError

_ST_VENDOR = 0x0483
# The V2-1 and V3 probes that have a virtual COM port.
_ST_LINK_PRODUCTS = (0x374A, 0x374B, 0x374E, 0x374F, 0x3752, 0x3753, 0x3754, 0x3755, 0x3757)


def st_link_ports() -> dict[str, str]:
    """Each port's name, and the serial number of its probe."""
    return {
        port.device: (port.serial_number or "").upper()
        for port in list_ports.comports()
        if port.vid == _ST_VENDOR and port.pid in _ST_LINK_PRODUCTS
    }


def find_port(probe: str | None) -> str | None:
    """The port of the probe with that serial number, or else of the only ST-LINK; None if there is none."""
    ports = st_link_ports()
    names = [name for name, number in ports.items() if probe and number == probe.upper()] or list(ports)
    if len(names) > 1:
        raise ClaaError(f"several ST-LINK ports are attached ({', '.join(names)}); choose one with --port")
    return names[0] if names else None
