"""From a build folder to a chip."""

from pathlib import Path

from claa_mcu.device.flashing import Progress, choose_probe, program
from claa_mcu.errors import ClaaError
from claa_mcu.toolchain.build_record import DEFAULT_FOLDER, open_build
from claa_mcu.toolchain.image import read_image


def flash(folder: str | Path = DEFAULT_FOLDER, *, probe: str | None = None, progress: Progress | None = None) -> str:
    """Program, verify and reset the board. Returns the serial number of the probe; `probe` is any part of one."""
    build = open_build(Path(folder))
    board = build.board
    if board.runs_linux:
        raise ClaaError(f"{board.name} needs no flashing; copy {folder} to it and run `claa-mcu measure` there")
    if not board.firmware:
        raise ClaaError(f"{board.name} is a library target with no firmware; use `claa-mcu export` for your own")
    if not board.probe:
        raise ClaaError(
            f"the board file of {board.name} has no [probe]; add one, or flash firmware.hex with another tool"
        )
    chosen = choose_probe(probe)
    program(read_image(build.elf_path), board, chosen, progress or (lambda stage, done: None))
    build.note_flashed(chosen.unique_id)
    return chosen.unique_id
