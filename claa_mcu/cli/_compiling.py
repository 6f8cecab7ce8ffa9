"""The options of the commands that compile a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from claa_mcu.boards import DEFAULT_BOARD
from claa_mcu.compiler.options import Goal, KernelSet
from claa_mcu.graph import Interface

BOARD_HELP = "A name from `claa-mcu boards`, or a TOML file."
optimize_option = click.option(
    "--optimize", type=click.Choice(get_args(Goal)), default="speed", show_default=True, help="What to favour."
)
name_option = click.option("--name", default="model", show_default=True, help="The prefix of the library's C names.")
io_option = click.option(
    "--io",
    type=click.Choice(get_args(Interface)),
    default="model",
    show_default=True,
    help="With int8, drop the model's conversions from and to float, uint8 or int16.",
)

_OPTIONS = (
    click.argument("model", required=False),
    click.option("--board", default=DEFAULT_BOARD, show_default=True, help=BOARD_HELP),
    click.option(
        "--kernels",
        type=click.Choice(get_args(KernelSet)),
        default="native",
        show_default=True,
        help="All three give the same results.",
    ),
    click.option(
        "--cmsis-nn",
        type=click.Path(path_type=Path),
        envvar="CMSIS_NN_PATH",
        show_envvar=True,
        help="The CMSIS-NN source folder, for --kernels cmsis-nn.",
    ),
    optimize_option,
    name_option,
)


def compiling_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds MODEL, --board, and an option for each field of CompileOptions that users choose."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
