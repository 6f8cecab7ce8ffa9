"""The INA219 power sensor: its set-up, the checks on its wiring, and the arithmetic. Figures are from TI's SBOS448G."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array

DEFAULT_ADDRESS = 0x40
CONFIGURATION, SHUNT, BUS = 0, 1, 2
# A window, as firmware/bench/sensor.c also takes it.
READINGS, READING_SECONDS = 16, 0.08

_RESET, _AFTER_RESET = 0x8000, 0x399F
# The 32 V bus range; one 12-bit bus sample and 128 averaged shunt samples, converted in turn without pause.
_CONTINUOUS = 0x2000 | 0x0180 | 0x0078 | 0x0007
_GAIN_SHIFT = 11
_SHUNT_VOLTS_A_STEP, _BUS_VOLTS_A_STEP = 10e-6, 4e-3
_OVERFLOW = 0x0001
# For each gain setting: the full scale, and the largest offset of the A grade, in volts.
_RANGES = ((0.04, 100e-6), (0.08, 125e-6), (0.16, 150e-6), (0.32, 200e-6))
# The largest errors of the current and of the bus voltage at 25 C, and the usual tolerance of a breakout's shunt.
_RELATIVE_ERRORS = (0.005, 0.005, 0.01)
# Averaging hides clipped peaks, so a range is chosen with this much room above the mean.
_HEADROOM = 2
_LOWEST_SUPPLY_VOLTS = 1.0


@dataclass(frozen=True)
class Window:
    """The raw registers, read at even intervals."""

    shunt: tuple[int, ...]
    bus: tuple[int, ...]
    # The share of the window in which the measured core was busy reading the sensor.
    reading_share: float = 0.0


@dataclass(frozen=True)
class Power:
    milliwatts: float
    uncertainty: float


class SensorHost(Protocol):
    """A device that has the sensor on its I2C bus."""

    def write_sensor(self, address: int, index: int, value: int) -> None: ...

    def read_sensor(self, address: int, index: int) -> int: ...

    def watch_sensor(self, address: int, inputs: Sequence[Array] | None) -> Window:
        """A window in which inferences on these inputs repeat; for None, one in which the core is idle."""


@dataclass(frozen=True)
class Sensor:
    """An INA219 as it is wired."""

    shunt_ohms: float
    address: int = DEFAULT_ADDRESS

    def __post_init__(self) -> None:
        if not 0 < self.shunt_ohms < math.inf:
            raise ClaaError(f"a shunt of {self.shunt_ohms} ohms is impossible; one marked R100 has 0.1")
        if not 0x40 <= self.address <= 0x4F:
            raise ClaaError(f"an INA219's address is from 0x40 to 0x4f, not {self.address:#x}")


def sensor_absent(address: int) -> ClaaError:
    return ClaaError(
        f"no sensor answers at I2C address {address:#x}; check the INA219's VCC, GND, SDA and SCL, and --sensor-address"
    )


class PowerMeter:
    def __init__(self, host: SensorHost, sensor: Sensor, inputs: Sequence[Array]) -> None:
        """Identify the sensor, choose its range under the load of `inputs`, and take the idle baseline."""
        self._host, self._sensor = host, sensor
        host.write_sensor(sensor.address, CONFIGURATION, _RESET)
        if (found := host.read_sensor(sensor.address, CONFIGURATION)) != _AFTER_RESET:
            raise ClaaError(
                f"the device at {sensor.address:#x} is no INA219: its configuration resets to {found:#06x}, "
                f"not {_AFTER_RESET:#06x}; check the part and --sensor-address"
            )
        self._set_gain(len(_RANGES) - 1)
        shunt_volts = self._watch(inputs)[0]
        if shunt_volts.mean() < 2 * _RANGES[self._gain][1]:
            raise ClaaError(
                "no current flows through the shunt; remove the jumper that bypasses it (JP5 on a Nucleo-144), "
                "or fit a larger shunt"
            )
        fitting = [gain for gain, (full_scale, _) in enumerate(_RANGES) if shunt_volts.max() * _HEADROOM < full_scale]
        self._set_gain(min(fitting, default=self._gain))
        self.idle = self.power(None)

    def power(self, inputs: Sequence[Array] | None) -> Power:
        """Mean power. The uncertainty is the root sum of squares of each error's limit and the readings' scatter."""
        shunt_volts, bus_volts, reading_share = self._watch(inputs)
        milliwatts = 1000 * bus_volts * shunt_volts / self._sensor.shunt_ohms
        mean = float(milliwatts.mean())
        offset = 1000 * bus_volts.mean() * _RANGES[self._gain][1] / self._sensor.shunt_ohms
        scatter = milliwatts.std(ddof=1) / math.sqrt(len(milliwatts))
        return Power(mean, math.hypot(offset, scatter, *(mean * share for share in (*_RELATIVE_ERRORS, reading_share))))

    def _set_gain(self, gain: int) -> None:
        self._gain = gain
        self._configuration = _CONTINUOUS | gain << _GAIN_SHIFT
        self._host.write_sensor(self._sensor.address, CONFIGURATION, self._configuration)

    def _watch(self, inputs: Sequence[Array] | None) -> tuple[Array, Array, float]:
        window = self._host.watch_sensor(self._sensor.address, inputs)
        if self._host.read_sensor(self._sensor.address, CONFIGURATION) != self._configuration:
            raise ClaaError("the INA219 lost its settings while measuring; check its VCC and GND wires")
        shunt_volts = np.array(window.shunt, np.uint16).view(np.int16) * _SHUNT_VOLTS_A_STEP
        bus = np.array(window.bus)
        bus_volts = (bus >> 3) * _BUS_VOLTS_A_STEP
        full_scale, offset = _RANGES[self._gain]
        if shunt_volts.mean() < -offset:
            raise ClaaError("the current runs backwards through the shunt; swap the INA219's VIN+ and VIN- wires")
        if np.abs(shunt_volts).max() >= 0.999 * full_scale or (bus & _OVERFLOW).any():
            raise ClaaError(
                f"the INA219 overflowed its range of {1000 * full_scale:.0f} mV "
                f"({full_scale / self._sensor.shunt_ohms:.3g} A); fit a smaller shunt, or remove other loads"
            )
        if bus_volts.min() < _LOWEST_SUPPLY_VOLTS:
            raise ClaaError(
                f"the INA219 sees {bus_volts.min():.2f} V at VIN-; put the shunt in the positive supply, "
                "and join the sensor's GND to the board's"
            )
        return shunt_volts, bus_volts, window.reading_share
