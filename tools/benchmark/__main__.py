"""Prints the tables of docs/benchmarks.md, and fails if a target is missed."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import get_args

import click

from claa_mcu.bundled import resolve_model
from claa_mcu.compiler.options import CompileOptions
from claa_mcu.toolchain.compilers import CompilerName
from tools.benchmark.metering import Meter, Reading
from tools.benchmark.sweep import random_layers
from tools.benchmark.tables import heading, over, row
from tools.benchmark.transformers import attention, blocks, networks

_CONVOLUTIONS = {"CONV_2D", "DEPTHWISE_CONV_2D"}
_BESIDE_CMSIS_NN = ("mlperf", "community", "sweep")
_SUITES = (*_BESIDE_CMSIS_NN, "attention", "blocks")
_LEAST_SPEED_UP, _LEAN_SPEED_UP, _MOST_ESTIMATE_ERROR = 2, 1.5, 0.1


@dataclass(frozen=True)
class Goal:
    """The most cycles allowed, and the meter's published CMSIS-NN baseline, from which the other limits follow."""

    cycles: float
    baseline_cycles: float
    baseline_ram: int
    baseline_flash: int
    has_lean_goal: bool = False


_GOALS = {
    "ic_resnet8": Goal(8.5e6, 22.32e6, 51_472, 106_256, has_lean_goal=True),
    "kws_dscnn": Goal(2.7e6, 5.98e6, 17_168, 54_176, has_lean_goal=True),
    "vww_mobilenet": Goal(5.5e6, 19.23e6, 69_136, 269_620, has_lean_goal=True),
    "ad_autoencoder": Goal(0.29e6, 0.570e6, 784, 274_880),
    "ic_resnet_large": Goal(55e6, 114.6e6, 128_656, 514_448),
    "streaming_wakeword": Goal(0.85e6, 1.7e6, 10_512, 80_796),
}


def _compare(title: str, meter: Meter, models: Iterable[tuple[str, Path]]) -> dict[str, tuple[Reading, Reading]]:
    heading(title, "`native` cycles", "`cmsis-nn` cycles", "Speed-up", "Cycles a MAC", "RAM", "Flash")
    readings = {}
    for name, path in models:
        ours, theirs = readings[name] = meter.both(path)
        ratios = f"{theirs.cycles / ours.cycles:.2f}", f"{ours.cycles / theirs.macs:.2f}"
        row(name, ours.cycles, theirs.cycles, *ratios, ours.ram_bytes, ours.flash_bytes)
    return readings


def _too_slow(readings: dict[str, tuple[Reading, Reading]]) -> Iterator[str]:
    speed_ups = {name: theirs.cycles / ours.cycles for name, (ours, theirs) in readings.items()}
    click.echo(f"\nSpeed-up: least {min(speed_ups.values()):.2f}, median {median(speed_ups.values()):.2f}")
    return (f"{name}: {ratio:.2f} times CMSIS-NN" for name, ratio in speed_ups.items() if ratio < _LEAST_SPEED_UP)


def _mlperf(meter: Meter, folder: Path) -> Iterator[str]:
    paths = {name: folder / f"{name}.tflite" for name in _GOALS}
    readings = _compare("Model", meter, [*paths.items(), ("demo", resolve_model(None))])
    error = max(abs(reading.estimate_error) for pair in readings.values() for reading in pair)
    click.echo(f"\nThe built-in estimate is within {error:.2%} of the meter.")
    yield from over("estimate", error=(error, _MOST_ESTIMATE_ERROR))
    whole = meter.read(paths["vww_mobilenet"], CompileOptions(remove_constant_channels=False))
    click.echo(f"vww_mobilenet with all its channels: {whole.cycles:,} cycles, {whole.flash_bytes:,} bytes of flash.")
    heading("`--optimize ram`", "Cycles", "RAM", "Flash")
    for name, goal in _GOALS.items():
        fast, lean = readings[name][0], meter.read(paths[name], CompileOptions(optimize="ram"))
        row(name, lean.cycles, lean.ram_bytes, lean.flash_bytes)
        yield from over(
            name,
            cycles=(fast.cycles, goal.cycles),
            ram=(fast.ram_bytes, 1.5 * goal.baseline_ram + 16 * 1024),
            flash=(fast.flash_bytes, 3 * goal.baseline_flash),
        )
        if goal.has_lean_goal:
            yield from over(
                name,
                lean_cycles=(lean.cycles, goal.baseline_cycles / _LEAN_SPEED_UP),
                lean_ram=(lean.ram_bytes, 0.7 * goal.baseline_ram + 6 * 1024),
            )


def _sweep(seed: int, count: int) -> Iterator[tuple[str, Path]]:
    with tempfile.TemporaryDirectory() as scratch:
        for description, content in random_layers(seed, count):
            (path := Path(scratch, "layer.tflite")).write_bytes(content)
            yield description, path


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(_SUITES))
@click.option("--shared", type=_FOLDER, default="../shared", show_default=True, help="Holds meter/ and models/.")
@click.option("--cmsis-nn", type=_FOLDER, envvar="CMSIS_NN_PATH", help="Its source folder, for the first three suites.")
@click.option("--compiler", type=click.Choice(get_args(CompilerName)), default="zig", show_default=True)
@click.option("--seed", default=0, show_default=True, help="Of the sweep.")
@click.option("--layers", default=36, show_default=True, help="In the sweep.")
@click.option("--shuffle", type=(_FILE, _FILE), metavar="PLAIN SHUFFLED", help="Two whole networks to compare.")
def main(
    suites: tuple[str, ...],
    shared: Path,
    cmsis_nn: Path | None,
    compiler: CompilerName,
    seed: int,
    layers: int,
    shuffle: tuple[Path, Path] | None,
) -> None:
    """Run the named suites, or all of them if nothing is asked for. Every cycle count is modelled."""
    meter, suites = Meter(shared / "meter/m7meter.py", cmsis_nn, compiler), suites or (() if shuffle else _SUITES)
    if cmsis_nn is None and (comparing := [suite for suite in suites if suite in _BESIDE_CMSIS_NN]):
        raise click.UsageError(f"--cmsis-nn is needed for {', '.join(comparing)}")
    misses: list[str] = []
    if "mlperf" in suites:
        misses += _mlperf(meter, shared / "models/mlperf-tiny")
    if "community" in suites:
        models = [(path.stem, path) for path in sorted((shared / "models/community").glob("*.tflite"))]
        readings = _compare("Model", meter, models)
        # The target is for int8 CNNs. Most of any other model runs on our kernels in both builds.
        cnns = {name: pair for name, pair in readings.items() if pair[1].cmsis_operators & _CONVOLUTIONS}
        click.echo(f"\nNot int8 CNNs: {', '.join(name for name in readings if name not in cnns)}")
        misses += _too_slow(cnns)
    if "sweep" in suites:
        misses += _too_slow(_compare("Layer", meter, _sweep(seed, layers)))
    if "attention" in suites:
        misses += attention(meter)
    if "blocks" in suites:
        misses += blocks(meter)
    if shuffle:
        misses += networks(meter, *shuffle)
    if misses:
        raise click.ClickException("\n".join(["targets missed:", *misses]))


main()
