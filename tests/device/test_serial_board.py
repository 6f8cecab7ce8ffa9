"""`measure --port` against the real bench firmware, over a line that misbehaves."""

import csv
import random
import time
from types import SimpleNamespace

import pytest
import serial

from claa_mcu.api.build import build
from claa_mcu.device.emulator.program import read_program
from claa_mcu.device.ports import find_port
from claa_mcu.device.protocol import Frame, FrameReader, Kind
from claa_mcu.errors import ClaaError
from claa_mcu.toolchain.build_record import open_build
from tests.device.standins.fixtures import cli, gated_tflite, measured, refused
from tests.device.standins.host_board import HostBoard, at_request, host_firmware


@pytest.fixture
def firmware(pristine_build):
    return host_firmware(pristine_build.folder)


def st_link(device, serial_number):
    return SimpleNamespace(device=device, vid=0x0483, pid=0x374B, serial_number=serial_number)


def kept_rows(folder):
    (path,) = (folder / "measurements").iterdir()
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_board_gives_exact_outputs_and_cycles_across_a_wrap_around(built, firmware):
    with HostBoard(firmware) as board:
        summary = measured(built, "--port", board.port, "--samples", 8, "--repeats", 3)
        text = cli("measure", built, "--port", board.port, "--samples", 1).stdout
    emulated = measured(built, "--emulate", "--samples", 8)
    assert (summary["source"], summary["timing"], summary["mismatches"]) == ("board", "measured", 0)
    assert (summary["cycles_mean"], summary["cycles_max"], summary["latency_ms_repeat_std"]) == (5000, 5000, 0)
    assert summary["gates"] == emulated["gates"]
    assert summary["cycles_modelled_mean"] == pytest.approx(emulated["cycles_mean"], rel=0.01)
    assert summary["energy_mj"] is None and summary["energy_estimated_mj"] is None
    assert "timing is measured" in text and "against the board" in text


def test_the_st_links_port_is_found(built, firmware, no_usb):
    with HostBoard(firmware) as board:
        no_usb += [SimpleNamespace(device="modem", vid=None, pid=None), st_link(board.port, "A")]
        assert measured(built, "--samples", 1)["source"] == "board"
        no_usb.append(st_link("another", "B"))
        with pytest.raises(ClaaError, match="several ST-LINK ports"):
            find_port(None)
        open_build(built).note_flashed("a")
        assert measured(built, "--samples", 1)["source"] == "board"


def test_stale_firmware_is_never_measured(firmware, tmp_path):
    (tmp_path / "other.tflite").write_bytes(gated_tflite(seed=1))
    build(tmp_path / "other.tflite", output=tmp_path)
    with HostBoard(firmware) as board:
        assert "holds another build" in refused("measure", tmp_path, "--port", board.port)


def test_another_protocol_version_is_named(built, firmware):
    def from_the_future(board, data):
        return b"".join(Frame(f.kind, f.sequence, 2, f.payload).encode() for f in FrameReader().feed(data))

    with HostBoard(firmware, to_host=from_the_future) as board:
        assert "speaks protocol 2, not 1" in refused("measure", built, "--port", board.port)


def test_clock_trouble_is_reported(built, firmware):
    with HostBoard(firmware, CLOCK_SOURCE="1") as board:
        assert "external clock" in measured(built, "--port", board.port, "--samples", 1)["warnings"][0]
    with HostBoard(firmware, CLOCK_SOURCE="2") as board:
        assert "could not reach 216 MHz" in refused("measure", built, "--port", board.port)


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_noise_and_dropped_bytes_cost_only_time(built, firmware, direction):
    chance, passed = random.Random(0), []

    def spoil(board, data):
        passed.append(data)
        at = chance.randrange(len(data))
        spoiled = {
            5: data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :],
            11: data[:at] + data[at + 1 :],
            17: data[:at] + chance.randbytes(30) + data[at:],
            22: b"",
        }
        return spoiled.get(len(passed), data)

    with HostBoard(firmware, **{direction: spoil}) as board:
        summary = measured(built, "--port", board.port, "--samples", 5, "--timeout", 0.5)
    assert (summary["samples"], summary["mismatches"]) == (5, 0)
    assert "line noise" in summary["warnings"][0]


@pytest.mark.parametrize("kind", [Kind.WRITE_INPUT, Kind.RUN, Kind.READ_OUTPUT])
@pytest.mark.parametrize("is_announced", [True, False])
def test_a_reset_in_the_middle_of_a_sample_starts_it_again(built, firmware, kind, is_announced):
    def to_host(board, data):
        return data if is_announced or data[2] != Kind.BOOTED else b""

    with HostBoard(firmware, at_request(kind, 3, HostBoard.reset), to_host) as board:
        summary = measured(built, "--port", board.port, "--samples", 3)
    assert (summary["samples"], summary["mismatches"]) == (3, 0)
    assert "board reset" in summary["warnings"][-1]


def test_a_board_that_always_resets_is_given_up(built, firmware):
    def brown_out(board, data):
        return at_request(Kind.RUN, 1, HostBoard.reset)(board, data)

    with HostBoard(firmware, brown_out) as board:
        assert "keeps resetting" in refused("measure", built, "--port", board.port)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (HostBoard.unplug, "plug the board in again"),
        (HostBoard.fault, "hard fault in model_invoke ({pc:#010x}): a bad memory access at 0x60000000"),
    ],
)
def test_an_unplugged_cable_or_a_fault_keeps_the_rows(built, firmware, action, words):
    pc = read_program(built / "firmware.elf").function("model_invoke").start + 2
    with HostBoard(firmware, at_request(Kind.RUN, 3, action), FAULT_PC=str(pc)) as board:
        message = refused("measure", built, "--port", board.port)
    assert words.format(pc=pc) in message and "Rows kept" in message
    assert [row["sample"] for row in kept_rows(built)] == ["0", "1"]


def test_ctrl_c_keeps_the_rows(built, firmware, monkeypatch):
    write, runs = serial.Serial.write, []

    def interrupted(self, data):
        runs.extend(frame for frame in FrameReader().feed(data) if frame.kind == Kind.RUN)
        if len(runs) == 4:
            raise KeyboardInterrupt
        return write(self, data)

    monkeypatch.setattr(serial.Serial, "write", interrupted)
    with HostBoard(firmware) as board:
        assert "Rows kept" in refused("measure", built, "--port", board.port)
    assert len(kept_rows(built)) == 3


def test_silence_ends_within_seconds(built, firmware):
    with HostBoard(firmware, to_host=lambda board, data: b"") as board:
        start = time.monotonic()
        assert "no claa-mcu firmware answers" in refused("measure", built, "--port", board.port)
        assert time.monotonic() - start < 10


def test_a_named_port_that_is_missing_or_busy_is_an_error(built, firmware, tmp_path):
    assert "no such port" in refused("measure", built, "--port", tmp_path / "absent")
    with HostBoard(firmware) as board, serial.Serial(board.port, exclusive=True):
        assert "another program is using it" in refused("measure", built, "--port", board.port)


@pytest.mark.parametrize(
    ("address", "environment", "words"),
    [
        ("0x44", {}, "no sensor answers at I2C address 0x44"),
        ("0x41", {}, "I2C bus is stuck"),
        ("0x40", {}, "sees 0.00 V"),
        ("0x40", {"NO_SPARE_RAM": "1"}, "needs free RAM"),
    ],
)
def test_the_firmwares_sensor_trouble_is_named(built, firmware, address, environment, words):
    with HostBoard(firmware, **environment) as board:
        assert words in refused(
            "measure", built, "--port", board.port, "--shunt-ohms", 0.1, "--sensor-address", address
        )
