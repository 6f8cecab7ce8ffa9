"""Runs samples through a build, on the board or in the emulator, beside the reference."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path

from claa_mcu.api.bench import Bench
from claa_mcu.bundled import samples_for
from claa_mcu.data import Samples, load_split
from claa_mcu.device.base import Device
from claa_mcu.device.emulator import Emulator
from claa_mcu.device.feeding import (
    image_shape,
    model_labels,
    model_objects,
    random_inputs,
    streamed_inputs,
    with_threshold,
)
from claa_mcu.device.ina219 import PowerMeter, Sensor
from claa_mcu.device.linked import LinkedLibrary
from claa_mcu.device.linux_board import LinuxBoard
from claa_mcu.device.litert import LiteRT
from claa_mcu.device.ports import find_port
from claa_mcu.device.priced import PricedHost
from claa_mcu.device.reference import as_file, beyond_litert, open_reference
from claa_mcu.device.serial_board import SerialBoard
from claa_mcu.device.vetoes import with_vetoes
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Graph
from claa_mcu.graph.reader import read_model
from claa_mcu.report.measurement import Deadline, Measurement, Row, Source
from claa_mcu.toolchain.build_record import DEFAULT_FOLDER, Build, BuildRecord, open_build

# Up to so many samples, the emulator runs them all. Beyond that, it cross-checks a few.
_ALL_EMULATED, _CROSS_CHECKED = 100, 20
# The inputs that are kept for the report's heat maps.
_EXAMPLES = 40


def measure(
    folder: str | Path = DEFAULT_FOLDER,
    samples: int = 100,
    data: str | Path | Samples | None = None,
    *,
    port: str | None = None,
    emulate: bool = False,
    tau: float | None = None,
    deadline_ms: float | None = None,
    cross_check: int | None = None,
    repeats: int = 1,
    sensor: Sensor | None = None,
    timeout: float | None = None,
    on_row: Callable[[Row], None] | None = None,
) -> Measurement:
    """Measure the first `samples` samples of `data`, or of the model's bundled images, or seeded random inputs.

    It uses the board if one is attached, and else the emulator. That runs the first `cross_check` samples (default: all
    of up to 100, and else 20); the rest run on this computer, and are priced by their paths. `sensor` adds energy.
    `on_row` gets each row as soon as it is measured, so that rows outlive an error or Ctrl-C.
    """
    if samples < 1 or repeats < 1 or (cross_check is not None and cross_check < 1):
        raise ClaaError("samples, repeats and cross_check must be at least 1")
    if timeout is not None and not timeout > 0:
        raise ClaaError("the timeout must be a positive number of seconds")
    build = open_build(Path(folder))
    record, graph = build.record, read_model(build.model_path)
    if tau is not None and graph.metadata.tau is None:
        raise ClaaError("this model has no threshold; leave out --tau")
    tau = graph.metadata.tau if tau is None else tau
    budget = None if deadline_ms is None else _deadline_cycles(record, deadline_ms)
    origin, found = _choose_samples(graph, data)
    found = found and found.take(slice(samples))
    count = len(found) if found else samples
    data_tensors = streamed_inputs(graph, found) if found else (random_inputs(graph, seed) for seed in range(count))
    labels, objects = (model_labels(graph, found), model_objects(graph, found)) if found else (None, ())
    inputs = (with_threshold(graph, tensors, tau) for tensors in data_tensors)
    examples = list(islice(inputs, _EXAMPLES))
    emulated = cross_check or (count if count <= _ALL_EMULATED else _CROSS_CHECKED)

    with ExitStack() as stack:
        source, device = _open_device(build, graph, port, emulate, timeout)
        stack.enter_context(device)
        vetoable = record.branching.optional if budget and record.branching else ()
        reference = stack.enter_context(_open_reference(build, graph, vetoable))
        estimator = host = meter = None
        if source == "board" and build.board.is_modelled:
            estimator = stack.enter_context(_open_emulator(build, graph))
        if source == "emulator" and count > emulated and record.branching:
            host = stack.enter_context(PricedHost(graph, record))
        if source == "litert":
            device.run(examples[0])  # the first run packs the weights
        deadline = _set_deadline(record, budget, device, host) if budget else None
        if sensor:
            if not isinstance(device, SerialBoard | LinuxBoard):
                raise ClaaError("measuring energy needs a board with an INA219; attach one, or leave out --shunt-ohms")
            meter = PowerMeter(device, sensor, examples[0])
        bench = Bench(record, graph, source, device, reference, vetoable, estimator, host, emulated, meter, repeats)
        rows = []
        for index, tensors in enumerate(chain(examples, inputs)):
            rows.append(bench.row(index, tensors, labels[index] if labels else None))
            if on_row:
                on_row(rows[-1])
        warnings = device.warnings() if isinstance(device, SerialBoard) else []
    if source != "litert" and (kinds := beyond_litert(graph)):
        warnings.append(
            f"LiteRT differs from TFLite Micro in {', '.join(kinds)}, so the reference is the portable kernels."
        )
    if count < samples:
        warnings.append(f"The data holds only {count} of the {samples} samples asked for; give more with --data.")
    idle = meter.idle if meter else None
    return Measurement(
        source,
        record,
        origin,
        tau,
        repeats,
        graph,
        tuple(rows),
        idle,
        tuple(warnings),
        deadline,
        tuple(examples),
        objects,
    )


def _deadline_cycles(record: BuildRecord, milliseconds: float) -> int:
    board = record.board
    if board.runs_linux or not board.clock_hz:
        raise ClaaError(f"a deadline needs a microcontroller with a known clock, and {board.name} is not one")
    if record.branching is None:
        raise ClaaError("this build is from before there were deadlines; run `claa-mcu build` again")
    if not any(record.branching.optional):
        raise ClaaError(
            "no block of this model depends on a threshold, so none can be skipped; leave out --deadline-ms"
        )
    cycles = milliseconds * board.clock_hz / 1000
    if not 1 <= cycles < 2**32:
        raise ClaaError(f"the deadline must be above 0 and below {board.milliseconds(2**32):.0f} ms")
    return math.floor(cycles)


def _set_deadline(record: BuildRecord, cycles: int, device: Device, host: Device | None) -> Deadline:
    """A board goes by the costs that it times for itself, and the others by the modelled ones."""
    least = device.set_deadline(cycles) if isinstance(device, SerialBoard) else record.least_deadline_cycles_modelled
    if least is None:
        raise ClaaError(f"the emulator has no timing model of a {record.board.core}; a deadline needs the board")
    if cycles < least:
        least_ms = math.ceil(1e6 * least / record.board.clock_hz) / 1000
        raise ClaaError(f"even with every block skipped, the model needs a deadline of {least_ms} ms; give it that")
    for library in (device, host):
        if isinstance(library, LinkedLibrary):
            library.least_deadline(record.stretch_cycles_modelled)
            library.set_deadline(cycles)
    return Deadline(cycles, least)


def _open_reference(build: Build, graph: Graph, vetoable: tuple[bool, ...]) -> Device:
    if build.board.runs_linux:
        return LiteRT(build.model_path)
    if not vetoable:
        return open_reference(build.model_path, graph)
    vetoed = with_vetoes(graph, vetoable)
    with as_file(vetoed) as path:
        return open_reference(path, vetoed)


def _open_emulator(build: Build, graph: Graph) -> Emulator:
    return Emulator(build.elf_path, graph, build.board, build.record.name, branch_count=build.record.branch_count)


def _choose_samples(graph: Graph, data: str | Path | Samples | None) -> tuple[str | None, Samples | None]:
    """Where the samples come from, and the samples; None for both where there are none."""
    if isinstance(data, str | Path):
        return str(data), load_split(data, "test", image_shape(graph), objects=bool(graph.metadata.anchors))
    if data is not None:
        return "the arrays given", data
    bundled = samples_for(graph.metadata)
    return (f"the bundled {graph.metadata.dataset} test images" if bundled else None), bundled


def _open_device(
    build: Build, graph: Graph, port: str | None, emulate: bool, timeout: float | None
) -> tuple[Source, Device]:
    board = build.board
    if port is not None and emulate:
        raise ClaaError("--port measures a board and --emulate does without; choose one")
    if port is not None and not board.firmware:
        raise ClaaError(f"{board.name} has no firmware to talk to; leave out --port")
    if board.runs_linux:
        return "litert", LinuxBoard(build.model_path)
    if board.firmware and not emulate:
        probe = build.flashed_through()
        if port is None:
            port = find_port(probe)
        if port is not None:
            return "board", SerialBoard(port, build, graph, timeout)
        if probe is not None:
            raise ClaaError(
                "this build was flashed, but no board is attached; plug it in, name its --port, or use --emulate"
            )
    return "emulator", _open_emulator(build, graph)
