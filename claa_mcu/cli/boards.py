"""`claa-mcu boards`."""

import click

from claa_mcu.boards import Board, board_file, bundled_boards, load_board
from claa_mcu.report.terminal import table


@click.command("boards")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the boards, or print one's TOML file.

    To add a board, save the file of the nearest NAME, edit it, and pass its path as --board.
    """
    if name:
        load_board(name)
        click.echo(board_file(name).read_text(encoding="utf-8-sig"), nl=False)
        return
    rows = [_row(load_board(path)) for path in bundled_boards().values()]
    click.echo(table([("Name", "Output", "Flash", "RAM", "Cycle model", "Description"), *rows]))


def _row(board: Board) -> tuple[str, ...]:
    if board.runs_linux:
        return board.name, "LiteRT", "-", "-", "no", board.description
    flash, ram = (f"{size // 1024} KB" for size in (board.flash_bytes, board.ram_bytes))
    output = "firmware" if board.firmware else "library"
    return board.name, output, flash, ram, "yes" if board.is_modelled else "no", board.description
