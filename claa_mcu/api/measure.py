"""Runs samples through a build, on the board or in the emulator, beside the reference."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from claa_mcu.bundled import samples_for
from claa_mcu.data import Samples, load_split
from claa_mcu.device.base import Device, Inference
from claa_mcu.device.emulator import Emulator
from claa_mcu.device.feeding import data_inputs, image_shape, model_labels, random_inputs, with_threshold
from claa_mcu.device.ina219 import PowerMeter, Sensor
from claa_mcu.device.linux_board import LinuxBoard
from claa_mcu.device.litert import LiteRT
from claa_mcu.device.ports import find_port
from claa_mcu.device.reference import agrees, beyond_litert, open_reference
from claa_mcu.device.serial_board import SerialBoard
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Graph
from claa_mcu.graph.metadata import PATH_OUTPUT
from claa_mcu.graph.reader import read_model
from claa_mcu.report.measurement import Measurement, Row, Source
from claa_mcu.toolchain.build_record import DEFAULT_FOLDER, Build, open_build


def measure(
    folder: str | Path = DEFAULT_FOLDER,
    samples: int = 100,
    data: str | Path | Samples | None = None,
    *,
    port: str | None = None,
    emulate: bool = False,
    tau: float | None = None,
    repeats: int = 1,
    sensor: Sensor | None = None,
    timeout: float | None = None,
    on_row: Callable[[Row], None] | None = None,
) -> Measurement:
    """Measure the first `samples` samples of `data`, or of the model's bundled images, or seeded random inputs.

    It uses the board if one is attached, and else the emulator. `sensor` adds energy. `on_row` gets each row as soon
    as it is measured, so that rows outlive an error or Ctrl-C.
    """
    if samples < 1 or repeats < 1:
        raise ClaaError("samples and repeats must be at least 1")
    if timeout is not None and not timeout > 0:
        raise ClaaError("the timeout must be a positive number of seconds")
    build = open_build(Path(folder))
    graph = read_model(build.model_path)
    if tau is not None and graph.metadata.tau is None:
        raise ClaaError("this model has no threshold; leave out --tau")
    tau = graph.metadata.tau if tau is None else tau
    origin, data_tensors, labels = _choose_inputs(graph, data, samples)
    inputs = (with_threshold(graph, tensors, tau) for tensors in data_tensors)
    first = next(inputs)

    with ExitStack() as stack:
        source, device = _open_device(build, graph, port, emulate, timeout)
        stack.enter_context(device)
        reference = LiteRT(build.model_path) if source == "litert" else open_reference(build.model_path, graph)
        stack.enter_context(reference)
        estimator = meter = None
        if source == "board" and build.board.is_modelled:
            estimator = stack.enter_context(Emulator(build.elf_path, graph, build.board, build.record.name))
        if source == "litert":
            device.run(first)  # the first run packs the weights
        if sensor:
            if not isinstance(device, SerialBoard | LinuxBoard):
                raise ClaaError("measuring energy needs a board with an INA219; attach one, or leave out --shunt-ohms")
            meter = PowerMeter(device, sensor, first)
        bench = _Bench(build, graph, source, device, reference, estimator, meter, repeats)
        rows = []
        for index, tensors in enumerate(chain([first], inputs)):
            rows.append(bench.row(index, tensors, labels[index] if labels else None))
            if on_row:
                on_row(rows[-1])
        warnings = device.warnings() if isinstance(device, SerialBoard) else []
    if source != "litert" and (kinds := beyond_litert(graph)):
        warnings.append(
            f"LiteRT differs from TFLite Micro in {', '.join(kinds)}, so the reference is the portable kernels."
        )
    if len(rows) < samples:
        warnings.append(f"The data holds only {len(rows)} of the {samples} samples asked for; give more with --data.")
    gate_names, idle = graph.metadata.gate_names, meter.idle if meter else None
    return Measurement(source, build.record, origin, tau, repeats, gate_names, tuple(rows), idle, tuple(warnings))


def _choose_inputs(
    graph: Graph, data: str | Path | Samples | None, count: int
) -> tuple[str | None, Iterable[list[Array]], list[int] | None]:
    """Where the inputs come from, the inputs, and their labels."""
    if isinstance(data, str | Path):
        origin, found = str(data), load_split(data, "test", image_shape(graph))
    elif data is not None:
        origin, found = "the arrays given", data
    elif bundled := samples_for(graph.metadata):
        origin, found = f"the bundled {graph.metadata.dataset} test images", bundled
    else:
        return None, (random_inputs(graph, seed) for seed in range(count)), None
    found = found.take(slice(count))
    return origin, data_inputs(graph, found.inputs, *found.more_inputs), model_labels(graph, found)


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
    return "emulator", Emulator(build.elf_path, graph, board, build.record.name)


@dataclass(frozen=True)
class _Bench:
    build: Build
    graph: Graph
    source: Source
    device: Device
    reference: Device
    # The emulator beside a real board.
    estimator: Device | None
    meter: PowerMeter | None
    repeats: int

    def row(self, index: int, inputs: Sequence[Array], label: int | None) -> Row:
        # A model may keep state, so every device sees the same series of runs.
        runs = [self.device.run(inputs) for _ in range(self.repeats)]
        expected = [self.reference.run(inputs) for _ in runs]
        modelled = runs[0].cycles if self.source == "emulator" else None
        if self.estimator:
            modelled = self.estimator.run(inputs).cycles
        prediction, gates_ran = self._decision(runs[0])
        return Row(
            source=self.source,
            sample=index,
            label=label,
            prediction=prediction,
            matches_reference=all(map(self._agree, runs, expected)),
            gates_ran=gates_ran,
            cycles=tuple(run.cycles for run in runs if run.cycles is not None),
            milliseconds=tuple(time for time in map(self._milliseconds, runs) if time is not None),
            cycles_modelled=modelled,
            layer_cycles=runs[0].layer_cycles if self.build.record.profile else None,
            power=self.meter.power(inputs) if self.meter else None,
        )

    def _milliseconds(self, run: Inference) -> float | None:
        return self.build.board.milliseconds(run.cycles) if run.seconds is None else 1000 * run.seconds

    def _decision(self, run: Inference) -> tuple[int, tuple[bool, ...]]:
        path = run.outputs[PATH_OUTPUT].ravel() if self.graph.metadata.gate_names else ()
        return int(np.argmax(run.outputs[0])), tuple(map(bool, path))

    def _agree(self, run: Inference, expected: Inference) -> bool:
        if self.source == "litert":  # its fast kernels round differently, so only their decisions can be compared
            return self._decision(run) == self._decision(expected)
        return agrees(self.graph, run.outputs, expected.outputs)
