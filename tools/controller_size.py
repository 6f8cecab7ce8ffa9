"""The code and the modelled cycles of a build's gate controllers: `python -m tools.controller_size DIR`.

The controllers are all operators that the scores need only through a single number: a gate's score, or its flag.
Its code is those layers' functions, and each routine that only they call.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import capstone

from claa_mcu.device.emulator.address_space import AddressSpace
from claa_mcu.device.emulator.program import read_program
from claa_mcu.graph.ir import Graph, Region, Tensor
from claa_mcu.graph.reader import read_model
from claa_mcu.toolchain.build_record import Build, open_build


@dataclass(frozen=True)
class ControllerCost:
    # Bytes by function.
    code: dict[str, int]
    cycles: int


def _needed_for(graph: Graph, results: list[Tensor], *, through_scalars: bool) -> set[Tensor]:
    needed = set(results)

    def walk_back(region: Region) -> None:
        for operator in reversed(region.operators):
            if not needed.isdisjoint(operator.outputs):
                for side in operator.regions:
                    needed.update(side.results)
                    walk_back(side)
                needed.update(tensor for tensor in operator.inputs if through_scalars or tensor.size > 1)

    walk_back(graph.body)
    return needed


def controller_cost(build: Build) -> ControllerCost:
    graph, record, program = read_model(build.model_path), build.record, read_program(build.elf_path)
    for_scores = _needed_for(graph, [graph.outputs[0]], through_scalars=False)
    names = {tensor.name for tensor in _needed_for(graph, [graph.outputs[0]], through_scalars=True) - for_scores}
    own = {layer.function for layer in record.layers if layer.name in names}
    space, starts = AddressSpace(program, build.board), {code.start: name for name, code in program.functions.items()}

    def with_callees(functions: set[str]) -> set[str]:
        codes = [program.functions[name] for name in functions & program.functions.keys()]
        texts = [text for code in codes for text in _instructions(space.read(code.start, len(code)), code.start)]
        targets = {int(match[1], 16) for text in texts if (match := re.fullmatch(r"bl?(?:\.w)? #(0x\w+)", text))}
        found = functions | {starts[target] for target in targets & starts.keys()}
        return found if found == functions else with_callees(found)

    counted = with_callees(own) - with_callees({layer.function for layer in record.layers} - own)
    timed = zip(record.layers, record.layer_cycles_modelled, strict=False)
    return ControllerCost(
        {name: len(program.functions[name]) for name in sorted(counted & program.functions.keys())},
        sum(cycles for layer, cycles in timed if layer.function in own),
    )


def _instructions(code: bytes, address: int) -> list[str]:
    reader = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
    reader.skipdata = True
    return [f"{mnemonic} {operands}" for _, _, mnemonic, operands in reader.disasm_lite(code, address)]


def main() -> None:
    build = open_build(Path(sys.argv[1]))
    cost = controller_cost(build)
    for name, size in cost.code.items():
        print(f"{size:6,}  {name}")
    print(f"{sum(cost.code.values()):6,}  bytes of code in all")
    if best := build.record.cycles_modelled_min:
        print(f"{cost.cycles:6,}  modelled cycles, {cost.cycles / best:.2%} of the shortest path")


if __name__ == "__main__":
    main()
