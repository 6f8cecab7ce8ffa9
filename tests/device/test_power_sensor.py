"""The INA219's arithmetic and wiring checks, on a model of the chip's registers."""

import errno
import math
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claa_mcu.api.build import build
from claa_mcu.device import linux_board
from claa_mcu.device.ina219 import PowerMeter, Sensor, Window
from claa_mcu.errors import ClaaError
from tests.device.standins.fixtures import measured, refused

LOAD = []


@dataclass
class Chip:
    active_volts: float = 0.012
    idle_volts: float = 0.004
    bus_volts: float = 3.3
    after_reset: int = 0x399F
    overflow_flag: int = 0
    browns_out: bool = False
    configuration: int = 0

    def write_sensor(self, address, index, value):
        assert index == 0
        self.configuration = self.after_reset if value & 0x8000 else value

    def read_sensor(self, address, index, is_active=True):
        full_scale = 4000 << (self.configuration >> 11 & 3)
        steps = round((self.active_volts if is_active else self.idle_volts) / 10e-6)
        shunt = max(-full_scale, min(full_scale, steps)) & 0xFFFF
        return (self.configuration, shunt, round(self.bus_volts / 0.004) << 3 | 2 | self.overflow_flag)[index]

    def watch_sensor(self, address, inputs):
        assert self.configuration & 0x7FF == 0b0011_1111_111, "one bus sample, 128 shunt samples, continuous"
        self.configuration = self.after_reset if self.browns_out else self.configuration
        return Window(*((self.read_sensor(address, index, inputs is not None),) * 16 for index in (1, 2)))


@given(st.floats(0.002, 0.31), st.floats(1.8, 26), st.floats(0.005, 10))
def test_power_follows_ohms_law_in_every_range(shunt_volts, bus_volts, ohms):
    meter = PowerMeter(Chip(shunt_volts, shunt_volts / 2, bus_volts), Sensor(ohms), LOAD)
    power, true = meter.power(LOAD), 1000 * bus_volts * shunt_volts / ohms
    assert power.milliwatts == pytest.approx(true, rel=0.005)
    assert abs(meter.idle.milliwatts - true / 2) < meter.idle.uncertainty


def test_the_uncertainty_adds_up_the_data_sheets_limits_in_the_finest_range():
    power = PowerMeter(Chip(), Sensor(0.1), LOAD).power(LOAD)
    assert power.uncertainty == pytest.approx(396 * math.hypot(100e-6 / 0.012, 0.005, 0.005, 0.01))


@pytest.mark.parametrize(
    ("chip", "words"),
    [
        (Chip(active_volts=-0.012), "swap the INA219's VIN"),
        (Chip(active_volts=-0.4), "swap the INA219's VIN"),
        (Chip(active_volts=0.4), "overflowed its range of 320 mV"),
        (Chip(overflow_flag=1), "overflowed"),
        (Chip(active_volts=0.00002), "no current flows"),
        (Chip(bus_volts=0.01), "positive supply"),
        (Chip(after_reset=0x4127), "is no INA219"),
        (Chip(browns_out=True), "lost its settings"),
    ],
)
def test_bad_wiring_is_named_and_gives_no_number(chip, words):
    with pytest.raises(ClaaError, match=words):
        PowerMeter(chip, Sensor(0.1), LOAD)


@pytest.mark.parametrize("wiring", [(0,), (-1,), (math.nan,), (math.inf,), (0.1, 0x3F), (0.1, 0x80)])
def test_impossible_wiring_is_refused(wiring):
    with pytest.raises(ClaaError):
        Sensor(*wiring)


def test_a_linux_board_reads_the_sensor_through_the_kernels_i2c_calls(gated_model, tmp_path, monkeypatch):
    smbus2 = pytest.importorskip("smbus2.smbus2", reason="needs Linux")
    chip, selected = Chip(active_volts=0.015, bus_volts=5), []

    def ioctl(descriptor, request, argument):
        if request == smbus2.I2C_SLAVE:
            selected.append(argument)
        elif request == smbus2.I2C_SMBUS:
            if selected[-1] != 0x40:
                raise OSError(errno.EREMOTEIO, "no answer")
            block = argument.data.contents.block
            if argument.read_write == smbus2.I2C_SMBUS_WRITE:
                chip.write_sensor(0x40, argument.command, block[1] << 8 | block[2])
            else:
                block[1], block[2] = divmod(chip.read_sensor(0x40, argument.command), 256)

    monkeypatch.setattr(smbus2, "ioctl", ioctl)
    monkeypatch.setattr(linux_board, "READING_SECONDS", 0.001)
    monkeypatch.setattr(linux_board, "I2C_BUS", str(tmp_path / "i2c-1"))
    build(gated_model, "rpi4b", tmp_path)
    assert "raspi-config" in refused("measure", tmp_path, "--shunt-ohms", 0.02)

    (tmp_path / "i2c-1").touch()
    summary = measured(tmp_path, "--samples", 2, "--shunt-ohms", 0.02)
    assert (summary["source"], summary["cycles_mean"]) == ("litert", None)
    assert summary["energy_mj"] == pytest.approx(5 * 0.75 * summary["latency_ms_mean"])
    assert "no sensor answers" in refused("measure", tmp_path, "--shunt-ohms", 0.02, "--sensor-address", "0x41")
