import pytest

from claa_mcu.api.build import build
from claa_mcu.boards import board_file, bundled_boards, load_board
from claa_mcu.errors import ClaaError
from tests.device.standins.fixtures import cli, measured

NUCLEO = board_file("stm32f746zg").read_text()


def test_every_board_is_listed_under_its_files_name():
    listed = [line.split()[0] for line in cli("boards").stdout.splitlines()[1:]]
    assert listed == list(bundled_boards())
    assert [name for name in listed if load_board(name).is_modelled] == ["stm32f746zg"]


def test_a_printed_board_can_be_edited_in_notepad_and_used(gated_model, tmp_path):
    text = cli("boards", "STM32F746ZG").stdout.replace('"stm32f746zg"', '"mine"', 1).replace("216_", "108_")
    path = tmp_path / "my board.toml"
    path.write_text(text.replace("usart = 3", "usart = 6"), encoding="utf-8-sig", newline="\r\n")
    build(gated_model, path, tmp_path)
    path.unlink()
    summary = measured(tmp_path, "--samples", 1)
    assert summary["board"] == "mine"
    assert summary["latency_ms_mean"] == pytest.approx(summary["cycles_mean"] / 108_000)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format = 1", "format = 2\nnovelty = 1", "newer claa-mcu"),
        ("format = 1", "", "missing required field `format`"),
        ("flash_bytes", "flash_size", "unknown field `flash_size`"),
        ("1_048_576", '"1 MB"', r"Expected `int`, got `str` - at `\$.memory.flash_bytes`"),
        ("1_048_576", "1,048,576", "line 9"),
        ("cortex-m7", "cortex-m77", "none of cortex-m0plus"),
        ("cortex-m7", "cortex-m4", "the core of an stm32f7 is cortex-m7"),
        ("216_000_000", "216", "multiple of 4 MHz"),
        ("460_800", "3_000_000", "baud can be at most 2160000"),
        ('"PD8"', '"PD16"', "tx_pin"),
        ('"PD8"', '"PD9"', "two jobs"),
        ("65_536", "1_000_000", "cannot be larger"),
        ("0x2000_0000", "0x0800_8000", "overlap"),
        ("0x2000_0000", "0xFFFF_0000", "32-bit"),
        ('"stm32f746zg"', '"*/ int x; /*"', "name"),
    ],
)
def test_a_mistake_in_a_board_file_is_named(tmp_path, old, new, words):
    (tmp_path / "board.toml").write_text(NUCLEO.replace(old, new, 1))
    with pytest.raises(ClaaError, match=words):
        load_board(tmp_path / "board.toml")


def test_an_unknown_board_lists_the_known_ones():
    with pytest.raises(ClaaError, match=r"there is no board uno.*stm32f746zg"):
        load_board("uno")
