"""Real pyOCD and its real flash algorithms, against a simulated probe and chip."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from pyocd.core import exceptions

from claa_mcu.api.build import build
from claa_mcu.api.flash import flash
from claa_mcu.boards import load_board
from claa_mcu.device.flashing import program
from claa_mcu.errors import ClaaError
from claa_mcu.toolchain.image import Image
from tests.device.standins.fixtures import cli, measured, refused
from tests.device.standins.probe import F429ZI, F746ZG, FLASH, SimulatedProbe


@pytest.fixture
def attach(monkeypatch):
    def plug_in(*probes):
        monkeypatch.setattr("pyocd.probe.aggregator.DebugProbeAggregator.get_all_connected_probes", lambda: probes)
        return probes[0]

    return plug_in


@pytest.mark.parametrize(("board", "part"), [("stm32f746zg", F746ZG), ("stm32f429zi", F429ZI)])
def test_the_chip_ends_up_running_the_image(gated_model, tmp_path, attach, board, part):
    build(gated_model, board, tmp_path)
    probe, stages = attach(SimulatedProbe(part)), {}
    assert flash(tmp_path, progress=stages.__setitem__) == probe.unique_id
    assert probe.chip.flash.startswith((tmp_path / "firmware.bin").read_bytes())
    assert set(probe.chip.flash[0x1_0000:]) == {0x5A}, "the sectors beyond the image are kept"
    assert probe.chip.was_started and not probe.chip.is_halted and not probe.is_open
    assert stages == pytest.approx({"Erasing": 1, "Writing": 1, "Verifying": 1})


def test_an_image_may_span_sectors_of_every_size():
    content, probe = bytes(range(251)) * 1051, SimulatedProbe()
    program(Image(FLASH, content, 0, b""), load_board(), probe, lambda *_: None)
    assert probe.chip.flash.startswith(content)
    assert probe.chip.erased == [0, 1, 2, 3, 4, 5]


def test_once_flashed_a_missing_board_is_an_error_until_the_build_changes(gated_model, built, attach):
    attach(SimulatedProbe())
    assert cli("flash", built).exit_code == 0
    assert "was flashed, but no board is attached" in refused("measure", built)
    assert measured(built, "--emulate", "--samples", 1)["source"] == "emulator"
    build(gated_model, output=built)
    assert measured(built, "--samples", 1)["source"] == "emulator"


def test_a_corrupted_write_is_found(built, attach):
    probe = attach(SimulatedProbe())
    probe.chip.stuck_byte = 3  # the top byte of the initial stack pointer
    assert "reads back wrong at 0x08000003" in refused("flash", built)
    assert measured(built, "--samples", 1)["source"] == "emulator", "the build does not count as flashed"


def test_a_probe_lost_half_way_is_named(built, attach):
    probe = attach(SimulatedProbe())
    probe.is_lost = lambda: probe.chip.flash[4096] not in (0x5A, 0xFF)
    assert "firmware is incomplete" in refused("flash", built)
    probe.is_lost = lambda: False
    assert cli("flash", built).exit_code == 0


def test_another_chip_is_left_alone(built, attach):
    probe = attach(SimulatedProbe(replace(F746ZG, idcode=0x1001_6451)))
    assert "device ID is 0x451, but stm32f746zg has 0x449; nothing was erased" in refused("flash", built)
    assert not probe.chip.erased


@pytest.mark.parametrize(("start", "size"), [(0x0900_0000, 4), (FLASH + 0x8000, 4), (FLASH, 0x8_0001)])
def test_an_image_outside_the_chips_flash_erases_nothing(start, size):
    half_a_megabyte = SimulatedProbe(replace(F746ZG, sector_kb=F746ZG.sector_kb[:6]))
    with pytest.raises(ClaaError, match="fit its 512 KB of flash; nothing was erased"):
        program(Image(start, bytes(size), 0, b""), load_board(), half_a_megabyte, lambda *_: None)
    assert not half_a_megabyte.chip.erased


def test_several_probes_need_a_choice(built, attach):
    first, second = SimulatedProbe(unique_id="AAA1"), SimulatedProbe(unique_id="BBB1")
    attach(first, second)
    assert "--probe: AAA1 (simulated probe), BBB1" in refused("flash", built)
    assert "no probe has the serial number CCC" in refused("flash", built, "--probe", "CCC")
    assert cli("flash", built, "--probe", "bb").exit_code == 0
    assert second.chip.erased and not first.chip.erased


def test_no_probe_is_one_line(built):
    assert refused("flash", built).splitlines() == [
        "Error: no debug probe found; plug in the board's ST-LINK USB port, with a cable that carries data"
    ]


def test_usb_permission_trouble_comes_with_the_fix(built, attach, no_usb):
    no_usb.append(SimpleNamespace(device="/dev/ttyACM0", vid=0x0483, pid=0x374B, serial_number="A"))
    assert "/etc/udev/rules.d" in refused("flash", built)

    def denied():
        raise exceptions.ProbeError("[Errno 13] Access denied (insufficient permissions)")

    attach(SimulatedProbe()).open = denied
    assert "/etc/udev/rules.d" in refused("flash", built)


@pytest.mark.parametrize(("board", "reason"), [("rpi4b", "needs no flashing"), ("cortex-m4", "library target")])
def test_boards_without_firmware_say_what_to_do_instead(gated_model, tmp_path, board, reason):
    build(gated_model, board, tmp_path)
    assert reason in refused("flash", tmp_path)
