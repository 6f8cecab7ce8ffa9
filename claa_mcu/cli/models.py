"""`claa-mcu models`."""

from pathlib import Path

import click

from claa_mcu.report.terminal import table


@click.command("models")
def command() -> None:
    """List the bundled models. Their names stand for a MODEL in other commands."""
    from claa_mcu.bundled import bundled_models

    rows = [_row(name, path) for name, path in bundled_models().items()]
    click.echo(table([("Name", "Data", "Input", "Classes", "Gates", "Bytes"), *rows], right_aligned=3))


def _row(name: str, path: Path) -> tuple[str, ...]:
    from claa_mcu.graph.reader import read_model

    graph = read_model(path)
    counts = (len(graph.metadata.class_names), len(graph.metadata.gate_names), path.stat().st_size)
    size = "x".join(map(str, graph.inputs[0].shape[1:]))
    return name, graph.metadata.dataset or "-", size, *(f"{count:,}" for count in counts)
