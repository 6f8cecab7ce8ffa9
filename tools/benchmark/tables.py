"""Markdown tables, and figures held against their targets."""

from collections.abc import Iterator

import click


def row(*cells: object) -> None:
    click.echo("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |")


def heading(*titles: str) -> None:
    click.echo()
    row(*titles)
    row("---", *["---:"] * (len(titles) - 1))


def over(name: str, **figures: tuple[float, float]) -> Iterator[str]:
    """A line for each figure that is over the most allowed."""
    return (f"{name}: {what} {got:,} is over {most:,}" for what, (got, most) in figures.items() if got > most)
