"""One build of one model, priced by the meter and checked against the reference."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from claa_mcu.api.build import build
from claa_mcu.compiler.library import Layer
from claa_mcu.compiler.options import CompileOptions
from claa_mcu.device.emulator import Emulator
from claa_mcu.device.feeding import random_inputs, with_threshold
from claa_mcu.device.reference import agrees, open_reference
from claa_mcu.graph.reader import read_model
from claa_mcu.toolchain.compilers import CompilerName


@dataclass(frozen=True)
class Reading:
    """Cycles, RAM and flash are the meter's figures, for the whole firmware. The meter knows no layers."""

    cycles: int
    ram_bytes: int
    flash_bytes: int
    estimate: int
    layers: tuple[Layer, ...]
    layer_estimates: tuple[int, ...]

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    @property
    def cmsis_operators(self) -> set[str]:
        return {layer.operator for layer in self.layers if layer.kernel == "CMSIS-NN"}

    @property
    def estimate_error(self) -> float:
        return self.estimate / self.cycles - 1


@dataclass(frozen=True)
class Meter:
    script: Path
    cmsis_nn: Path | None
    compiler: CompilerName

    def read(self, model: Path, options: CompileOptions) -> Reading:
        """On a seeded random input, with every gate open."""
        graph = read_model(model)
        inputs = with_threshold(graph, random_inputs(graph, seed=1), None if graph.metadata.tau is None else 0)
        with tempfile.TemporaryDirectory() as scratch:
            made = build(model, output=Path(scratch, "build"), options=options, compiler=self.compiler)
            elf = made.folder / "firmware.elf"
            command = [sys.executable, str(self.script), str(elf), f"--output-bytes={graph.outputs[0].nbytes}"]
            for index, values in enumerate(inputs):
                values.tofile(path := Path(scratch, f"input{index}.bin"))
                command.append(f"--input={path}")
            report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            with Emulator(elf, graph, made.board) as emulator:
                run = emulator.run(inputs)
        with open_reference(model, graph) as reference:
            is_right = agrees(graph, run.outputs, reference.run(inputs).outputs)
        if not is_right or report["output"] != run.outputs[0].tobytes().hex():
            raise SystemExit(f"{model.name} gives a wrong result with {options}")
        figures = report["cycles"], report["ram_bytes"], report["flash_bytes"]
        return Reading(*figures, run.cycles or 0, made.record.layers, tuple(run.layer_cycles or ()))

    def read_content(self, content: bytes) -> Reading:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "model.tflite")).write_bytes(content)
            return self.read(path, CompileOptions())

    def both(self, model: Path) -> tuple[Reading, Reading]:
        """With our kernels and with CMSIS-NN's."""
        return self.read(model, CompileOptions()), self.read(model, CompileOptions("cmsis-nn", cmsis_nn=self.cmsis_nn))
