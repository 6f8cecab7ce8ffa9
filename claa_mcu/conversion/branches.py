"""Which steps of a folded network belong inside each gate's IF."""

from collections.abc import Mapping
from dataclasses import dataclass

from claa_mcu.errors import ClaaError
from claa_mcu.nn.backend import keras
from claa_mcu.nn.choices import Choose, HeadGate
from claa_mcu.nn.layers import Gate
from claa_mcu.nn.steps import Step, consumers, in_order


@dataclass(frozen=True)
class GatedBlock:
    """`result` is the new trunk: the addition, or the ReLU after it. `means` pool the gate's output."""

    trunk: Step
    steps: list[Step]
    result: Step
    means: list[Step]

    @property
    def skips_freely(self) -> bool:
        """False where the ReLU after the addition could change a trunk to which nothing was added."""
        relu = keras.layers.ReLU
        return not self.result.is_a(relu) or (
            self.trunk.is_a(relu) and self.trunk.layer.max_value == self.result.layer.max_value
        )


def gated_blocks(steps: list[Step]) -> dict[Step, GatedBlock]:
    """The block of each gate, in the order that the gates run."""
    readers = consumers(steps)
    blocks = {step: _block(step, readers) for step in steps if step.is_a(Gate) and not step.is_a(HeadGate)}
    if blocks and any(step.is_a(Choose, HeadGate) for step in steps):
        raise ClaaError("the network has both CLAA's gates and UWYN's choices, and one threshold cannot serve both")
    return blocks


def decisions(steps: list[Step]) -> set[Step]:
    """The steps that decide for a gate or a choice. Their values are not int8."""
    return {step.inputs[0 if step.is_a(Choose) else 1] for step in steps if step.is_a(Gate, Choose)}


def absorbed_relu(step: Step, readers: Mapping[Step, list[Step]]) -> Step | None:
    return next((reader for reader in readers[step] if reader.is_a(keras.layers.ReLU)), None)


def _block(gate: Step, readers: Mapping[Step, list[Step]]) -> GatedBlock:
    branch, alpha = gate.inputs
    before = in_order(branch)
    inside = [gate]
    for step in reversed(before):
        if all(reader in inside for reader in readers[step]):
            inside.insert(0, step)
    means = [reader for reader in readers[gate] if reader.is_a(keras.layers.GlobalAveragePooling2D)]
    additions = [reader for reader in readers[gate] if reader not in means]
    trunks = [source for addition in additions for source in addition.inputs if source in before]
    is_controller = alpha.is_a(keras.layers.Dense) and alpha.layer.activation is keras.activations.sigmoid
    if not (
        is_controller
        and readers[alpha] == [gate]
        and len(additions) == len(trunks) == 1
        and additions[0].is_a(keras.layers.Add)
        and not any(step.is_a(Gate) for step in inside[:-1])
    ):
        raise ClaaError(
            f"{gate.name} cannot become an IF; write Add()([x, Gate()([branch(x), Controller()(context)])]) with "
            "no gate inside the branch, and let only GlobalAveragePooling2D read the gate besides"
        )
    result = absorbed_relu(additions[0], readers) or additions[0]
    return GatedBlock(trunks[0], [*inside, *dict.fromkeys([additions[0], result]), *means], result, means)
