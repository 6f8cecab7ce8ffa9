"""Sweeps a model's threshold, and stores the one that meets a target."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from claa_mcu.api.inspect import inspect
from claa_mcu.boards import DEFAULT_BOARD, Board, load_board
from claa_mcu.bundled import FOLDER as BUNDLED_FOLDER
from claa_mcu.bundled import resolve_model
from claa_mcu.compiler.options import CompileOptions
from claa_mcu.data import Samples, load_split
from claa_mcu.data.files import replacing
from claa_mcu.data.holdout import hold_out
from claa_mcu.device.base import Device
from claa_mcu.device.feeding import image_shape, model_labels, streamed_inputs, with_threshold
from claa_mcu.device.linux_board import LinuxBoard
from claa_mcu.device.priced import PricedHost
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph
from claa_mcu.graph.metadata import Q7_8_ONE, threshold_to_q7_8
from claa_mcu.graph.reader import read_model
from claa_mcu.graph.stamping import restamped
from claa_mcu.report.calibration import Calibration, CalibrationSplit, Point
from claa_mcu.report.files import check_html_path, write_page

# In Q7.8. The last is above 1, where every comparison goes one way.
_COARSE_LEVELS = (*range(0, Q7_8_ONE + 1, 16), Q7_8_ONE + 1)
Choice = Callable[[Iterable[Point]], Point | None]


def calibrate(
    model: str | Path | None = None,
    data: str | Path | Samples | None = None,
    output: str | Path | None = None,
    *,
    max_accuracy_drop: float | None = None,
    latency_ms: float | None = None,
    split: CalibrationSplit = "held-out",
    samples: int = 2000,
    board: str | Path = DEFAULT_BOARD,
    options: CompileOptions | None = None,
    report: str | Path | None = None,
    overwrite: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> Calibration:
    """Sweep the threshold and, given a target, write a copy of the model with the threshold that meets it.

    `max_accuracy_drop` is in percentage points below the sweep's best, and takes the fastest threshold within it.
    `latency_ms` takes the most accurate one whose mean latency fits. `output` defaults to `NAME-calibrated.tflite`.
    `data` defaults to the set that the model was trained on, of which only the held-out samples are used. Samples
    given as arrays are used as they are. `report` is a web page with the plot.
    """
    choose = _choice(max_accuracy_drop, latency_ms)
    source, target = resolve_model(model), load_board(board)
    graph = read_model(source)
    if graph.metadata.tau is None:
        raise ClaaError(f"{source} has no threshold to calibrate; give a model that `claa-mcu train` wrote")
    if not (target.runs_linux or (target.is_modelled and target.clock_hz)):
        raise ClaaError(f"there is no model of latency on {target.name}; calibrate for {DEFAULT_BOARD}")
    if output is not None and not choose:
        raise ClaaError("there is no threshold to store without a target; give --max-accuracy-drop or --latency-ms")
    destination = Path(output or f"{source.stem}-calibrated.tflite")
    if choose:
        _check_destination(destination, overwrite)
    if report:
        check_html_path(Path(report))
    origin, found, warnings = _choose_samples(graph, data, split, samples)

    before = threshold_to_q7_8(graph.metadata.tau)
    with _open_device(source, graph, board, options) as device:
        measure = _measurer(device, graph, target, found)
        points = _sweep(measure, {*_COARSE_LEVELS, before}, choose, progress or (lambda stage, done: None))
    timing, chosen = "wall-clock" if target.runs_linux else "modelled", choose(points) if choose else None
    result = Calibration(source.stem, target.name, timing, origin, len(found), before / Q7_8_ONE, points)
    result = replace(result, chosen=chosen, output=destination if chosen else None, warnings=warnings)
    if chosen:
        content = restamped(source.read_bytes(), replace(graph.metadata, tau=chosen.tau))
        _check_destination(destination, overwrite)
        with replacing(destination) as file:
            file.write(content)
    if report:
        from claa_mcu.report.calibration_page import calibration_page  # matplotlib takes a while to load

        write_page(calibration_page(result), Path(report))
    if choose and not chosen:
        fastest = min(point.latency_ms_mean for point in points)
        raise ClaaError(f"no threshold reaches a mean of {latency_ms:g} ms; the fastest takes {fastest:.3f} ms")
    return result


def _choice(drop: float | None, latency_ms: float | None) -> Choice | None:
    if drop is not None and latency_ms is not None:
        raise ClaaError("give either --max-accuracy-drop or --latency-ms, not both")
    if drop is not None and not 0 <= drop <= 100:
        raise ClaaError("the accuracy drop is in percentage points, from 0 to 100")
    if latency_ms is not None and not 0 < latency_ms < math.inf:
        raise ClaaError("the latency must be a positive number of milliseconds")

    def choose(points: Iterable[Point]) -> Point | None:
        quick = [point for point in points if point.latency_ms_mean <= (latency_ms or math.inf)]
        best = max((point.accuracy for point in quick), default=0)
        good = [point for point in quick if round(100 * (best - point.accuracy), 9) <= (drop or 0)]
        return min(good, key=lambda point: point.latency_ms_mean, default=None)

    return None if drop is None and latency_ms is None else choose


def _check_destination(path: Path, overwrite: bool) -> None:
    if path.resolve().parent == BUNDLED_FOLDER.resolve():
        raise ClaaError("the bundled models stay as they are; choose another path with -o")
    if path.is_dir():
        raise ClaaError(f"{path} is a folder; name a file with -o")
    if os.path.lexists(path) and not overwrite:
        raise ClaaError(f"{path} exists; choose another path with -o, or replace it with --overwrite")


def _choose_samples(
    graph: Graph, data: str | Path | Samples | None, split: CalibrationSplit, count: int
) -> tuple[str, Samples, tuple[str, ...]]:
    """Where the samples come from, at most `count` of them, and what might make them flatter the model."""
    if split not in get_args(CalibrationSplit):
        raise ClaaError(f"the split is {split!r}; choose one of {', '.join(get_args(CalibrationSplit))}")
    if count < 1:
        raise ClaaError("samples must be at least 1")
    data = graph.metadata.dataset if data is None else data
    warnings: tuple[str, ...] = ()
    if data is None:
        raise ClaaError("give --data: the samples that the model was trained on, or with `--split all` unseen ones")
    if isinstance(data, Samples):
        origin, found = "the arrays given", data
    elif split == "test":
        origin, found = f"the test split of {data}", load_split(data, "test", image_shape(graph))
        warnings = ("The threshold has seen the test split, so that no longer gives a fair accuracy.",)
    elif split == "all":
        origin, found = str(data), load_split(data, "train", image_shape(graph))
        warnings = ("If the model was trained on these samples, they flatter its accuracy at every threshold.",)
    elif graph.metadata.validation:
        seed, share = graph.metadata.validation
        trained_on = load_split(data, "train", image_shape(graph))
        if len(trained_on) != graph.metadata.sample_count:
            raise ClaaError(
                f"{data} has {len(trained_on)} samples and the training had {graph.metadata.sample_count}, so those "
                "that it held out are unknown; give its data unchanged, or unseen data with `--split all`"
            )
        _, found = hold_out(trained_on, share, seed)
        origin = f"the {100 * share:g}% of {data} that training held out"
    else:
        raise ClaaError(
            "the model does not say which samples its training held out, and the others would flatter it; "
            "give --data that it has never seen, with `--split all`"
        )
    # Arrays may be sorted by class, so the first samples would not do.
    return origin, found.take(np.random.default_rng(0).permutation(len(found))[:count]), warnings


def _open_device(source: Path, graph: Graph, board: str | Path, options: CompileOptions | None) -> Device:
    record = inspect(source, board, options)
    return LinuxBoard(source) if record.board.runs_linux else PricedHost(graph, record)


def _measurer(device: Device, graph: Graph, board: Board, samples: Samples) -> Callable[[int], Point]:
    labels = model_labels(graph, samples)
    if labels is None:
        raise ClaaError("calibrating needs a classifier, and data with labels")
    inputs = list(streamed_inputs(graph, samples))
    device.run(with_threshold(graph, inputs[0], graph.metadata.tau))  # LiteRT's first run packs the weights

    def measure(level: int) -> Point:
        runs = [device.run(with_threshold(graph, each, level / Q7_8_ONE)) for each in inputs]
        times = np.array([run.milliseconds(board) for run in runs], float)
        accuracy = np.mean([run.outputs[0].argmax() == label for run, label in zip(runs, labels, strict=True)])
        return Point(level / Q7_8_ONE, float(accuracy), float(times.mean()), float(times.max()))

    return measure


def _sweep(
    measure: Callable[[int], Point], levels: set[int], choose: Choice | None, progress: Callable[[str, float], None]
) -> tuple[Point, ...]:
    """The given levels, and then ever closer on both sides of the best so far."""
    points: dict[int, Point] = {}
    for step in (8, 4, 2, 1, 0):
        for level in sorted(levels - points.keys()):
            progress("Sweeping", len(points) / (len(_COARSE_LEVELS) + 9))
            points[level] = measure(level)
        if best := choose and choose(points.values()):
            levels = {min(max(threshold_to_q7_8(best.tau) + side, 0), _COARSE_LEVELS[-1]) for side in (-step, step)}
    return tuple(point for _, point in sorted(points.items()))
