"""A folded network and its ranges as an integer graph, with a real IF for each gate and each choice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType

from claa_mcu.conversion.branches import absorbed_relu, decisions, gated_blocks
from claa_mcu.conversion.decisions import Q7_8, alpha_of, is_undecided, keep_best, reaches
from claa_mcu.conversion.operators import layer_operator, look_up
from claa_mcu.conversion.ranges import UNIT_INTERVAL, Range
from claa_mcu.conversion.scopes import Scope, scopes
from claa_mcu.conversion.sequence import OperatorSequence, indices, plain
from claa_mcu.graph.ir import Graph, Operator, Tensor
from claa_mcu.graph.metadata import Metadata, Role, threshold_to_q7_8
from claa_mcu.nn.backend import keras
from claa_mcu.nn.choices import Choose, HeadGate, KeepPatches, Undecided
from claa_mcu.nn.curves import Curve
from claa_mcu.nn.layers import TRAINING_THRESHOLD
from claa_mcu.nn.steps import Step, consumers, in_order

_FIXED_THRESHOLD = indices("half", [threshold_to_q7_8(TRAINING_THRESHOLD)])


def lower(output: Step, ranges: Mapping[Step, Range], metadata: Metadata) -> Graph:
    """Inputs: the sample, then the threshold. Outputs: scores, each gate's flag, each gated block's alpha.

    What a network has no use for is left out. Class logits get a softmax; any other output stays as it is.
    """
    return _Lowering(in_order(output), ranges).graph(metadata)


@dataclass
class _Side:
    """The operators of one scope, and the flags of the gates in it and below it."""

    scope: Scope
    operators: OperatorSequence = field(default_factory=OperatorSequence)
    flags: list[Tensor] = field(default_factory=list)


class _Lowering:
    def __init__(self, steps: list[Step], ranges: Mapping[Step, Range]) -> None:
        self._steps, self._readers, self._scopes = steps, consumers(steps), scopes(steps)
        self._blocks = gated_blocks(steps)
        self._lowered_by_gates = decisions(steps).union(*(block.steps for block in self._blocks.values()))
        self._tensors = {
            step: Tensor(step.name, (1, 1, 1, *step.shape)[-4:], np.dtype(np.int8), covered.quantization())
            for step, covered in ranges.items()
        }
        self._gates: dict[str, Role] = {}
        self._alphas: list[Tensor] = []
        self._main = _Side(())
        self._inputs = [self._tensors[steps[0]]]
        self._threshold = _FIXED_THRESHOLD
        if self._blocks or any(step.is_a(Undecided) for step in steps):
            self._inputs.append(Tensor("tau", (1,), np.dtype(np.int16), Q7_8))
            self._threshold = self._main.operators.as_int32(self._inputs[1])

    def graph(self, metadata: Metadata) -> Graph:
        main, result = self._fill(self._main).operators, self._tensors[self._steps[-1]]
        if len(self._steps[-1].shape) == 1:
            logits = main.row([result], "logits")
            scores = replace(logits, name="scores", quantization=UNIT_INTERVAL.quantization())
            result = main.add("SOFTMAX", [logits], scores, beta=1.0)
        rows = [main.row(parts, name) for name, parts in (("ran", self._main.flags), ("alphas", self._alphas)) if parts]
        tau = TRAINING_THRESHOLD if len(self._inputs) > 1 else None
        metadata = replace(metadata, gate_names=tuple(self._gates), gate_roles=tuple(self._gates.values()), tau=tau)
        return Graph(tuple(self._inputs), main.region(result, *rows), metadata)

    def _fill(self, side: _Side) -> _Side:
        for step in (step for step in self._steps[1:] if self._scopes[step] == side.scope):
            if step in self._blocks:
                self._gated_block(step, side)
            elif step.is_a(HeadGate):
                self._gated_head(step, side)
            elif step.is_a(Choose):
                self._choice(step, side)
            elif step not in self._lowered_by_gates:
                self._layer(step, self._tensors, side.operators)
        return side

    def _layer(self, step: Step, tensors: Mapping[Step, Tensor], sequence: OperatorSequence) -> None:
        if step.is_a(keras.layers.ReLU):
            return
        relu = absorbed_relu(step, self._readers)
        inputs, output = [tensors[source] for source in step.inputs], tensors[relu or step]
        if step.is_a(KeepPatches):
            keep_best(sequence, inputs[0], inputs[1], output)
        elif step.is_a(Curve):
            look_up(sequence, step, inputs[0], output)
        else:
            operator = layer_operator(step, inputs, output)
            if relu:
                fused = ActivationFunctionType.RELU if relu.layer.max_value is None else ActivationFunctionType.RELU6
                operator = replace(operator, options={**operator.options, "fusedActivationFunction": fused})
            sequence.append(operator)

    def _gate(self, gate: Step, role: Role, controller: Step, side: _Side) -> tuple[Tensor, Tensor]:
        """A controller's alpha, and the flag that says whether it opens the gate."""
        alpha = alpha_of(side.operators, controller, self._tensors[controller.inputs[0]])
        threshold = self._threshold if role is Role.BLOCK else _FIXED_THRESHOLD
        return alpha, self._record(gate, role, reaches(side.operators, alpha, threshold, f"{gate.name}_runs"), side)

    def _record(self, gate: Step, role: Role, flag: Tensor, side: _Side) -> Tensor:
        # One layer may serve as several gates.
        self._gates[f"{gate.name}.{len(self._gates)}" if gate.name in self._gates else gate.name] = role
        side.flags.append(flag)
        return flag

    def _inside(self, gate: Step, alpha: Tensor, leaving: list[Step], run: OperatorSequence) -> dict[Step, Tensor]:
        """The tensors as a gate's branch sees them: alpha in int8, and results of its own."""
        narrow = Tensor(f"{alpha.name}_int8", alpha.shape, np.dtype(np.int8), UNIT_INTERVAL.quantization())
        results = {step: replace(self._tensors[step]) for step in leaving}
        return {**self._tensors, **results, gate.inputs[1]: run.add("QUANTIZE", [alpha], narrow)}

    def _gated_block(self, gate: Step, side: _Side) -> None:
        block = self._blocks[gate]
        alpha, flag = self._gate(gate, Role.BLOCK, gate.inputs[1], side)
        self._alphas.append(alpha)
        leaving = [block.result, *block.means]
        outputs = tuple(self._tensors[step] for step in leaving)

        run, skip = OperatorSequence(), OperatorSequence()
        inner = self._inside(gate, alpha, leaving, run)
        for step in block.steps:
            self._layer(step, inner, run)
        trunk = self._tensors[block.trunk]
        if not block.skips_freely:
            nothing = replace(self._tensors[gate], shape=alpha.shape).zeros()
            self._layer(block.result.inputs[0], {**inner, gate: nothing}, skip)
            trunk = inner[block.result]
        regions = run.region(*(inner[step] for step in leaving)), skip.region(trunk, *map(Tensor.zeros, outputs[1:]))
        side.operators.append(Operator("IF", (flag,), outputs, regions=regions))

    def _gated_head(self, gate: Step, side: _Side) -> None:
        alpha, flag = self._gate(gate, Role.HEAD, gate.inputs[1], side)
        run, output = self._fill(_Side((*side.scope, (gate, 0)))).operators, self._tensors[gate]
        inner = self._inside(gate, alpha, [gate], run)
        self._layer(gate, inner, run)
        regions = run.region(inner[gate]), OperatorSequence().region(output.zeros())
        side.operators.append(Operator("IF", (flag,), (output,), regions=regions))

    def _choice(self, choice: Step, side: _Side) -> None:
        decision = choice.inputs[0]
        if decision.is_a(Undecided):
            votes = self._tensors[decision.inputs[0]]
            flag = is_undecided(side.operators, votes, self._threshold, f"{choice.name}_runs")
            self._record(choice, Role.DEPTH, flag, side)
        else:
            _, flag = self._gate(choice, Role.ROUTE, decision, side)
        branches = [self._fill(_Side((*side.scope, (choice, index)))) for index in (1, 2)]
        inner_flags = [each for branch in branches for each in branch.flags]
        outputs = [self._tensors[choice]]
        if inner_flags:
            outputs.append(plain(f"{choice.name}_flags", (1, 1, 1, sum(each.size for each in inner_flags)), bool))
        regions = []
        for branch, value in zip(branches, choice.inputs[1:], strict=True):
            results = [self._tensors[value]]
            if branch.flags:
                flags = [each if each in branch.flags else each.zeros() for each in inner_flags]
                results.append(branch.operators.joined(flags, outputs[1].name))
            regions.append(branch.operators.region(*results, *map(Tensor.zeros, outputs[len(results) :])))
        side.operators.append(Operator("IF", (flag,), tuple(outputs), regions=tuple(regions)))
        side.flags.extend(outputs[1:])
