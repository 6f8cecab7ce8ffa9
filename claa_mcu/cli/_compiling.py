"""The options that `build` and `export` share."""

from typing import get_args

import click

from claa_mcu.compiler.options import Goal

BOARD_HELP = "A name from `claa-mcu boards`, or a TOML file."
optimize_option = click.option(
    "--optimize", type=click.Choice(get_args(Goal)), default="speed", show_default=True, help="What to favour."
)
name_option = click.option("--name", default="model", show_default=True, help="The prefix of the library's C names.")
