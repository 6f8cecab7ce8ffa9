"""A folded network and its ranges as an integer graph, with a real IF and a Q7.8 gate for each gated block."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType

from claa_mcu.convert.branches import GatedBlock, absorbed_relu, gated_blocks
from claa_mcu.convert.operators import layer_operator, reshape
from claa_mcu.convert.ranges import Range
from claa_mcu.graph.ir import Graph, Operator, Quantization, Region, Tensor
from claa_mcu.graph.metadata import Q7_8_ONE, Metadata
from claa_mcu.nn.backend import keras
from claa_mcu.nn.layers import TRAINING_THRESHOLD
from claa_mcu.nn.steps import Step, consumers, in_order

_Q7_8 = Quantization((1 / Q7_8_ONE,), (0,))
_Q0_15 = Quantization((2.0**-15,), (0,))
_UNIT_INTERVAL = Quantization((1 / 256,), (-128,))
_MOST_CONCATENATED = 10  # TFLite Micro's limit


def lower(logits: Step, ranges: Mapping[Step, Range], metadata: Metadata) -> Graph:
    """Inputs: pixels, then the threshold. Outputs: scores, each gate's flag, each gate's alpha.

    A network without gates has only the pixels and the scores.
    """
    return _Lowering(in_order(logits), ranges).graph(metadata)


class _Lowering:
    def __init__(self, steps: list[Step], ranges: Mapping[Step, Range]) -> None:
        self._steps, self._readers, self._blocks = steps, consumers(steps), gated_blocks(steps)
        self._tensors = {
            step: Tensor(step.name, (1, 1, 1, *step.shape)[-4:], np.dtype(np.int8), covered.quantization())
            for step, covered in ranges.items()
        }
        self._main: list[Operator] = []

    def graph(self, metadata: Metadata) -> Graph:
        pixels, logits = self._tensors[self._steps[0]], self._tensors[self._steps[-1]]
        tau = Tensor("tau", (1,), np.dtype(np.int16), _Q7_8)
        threshold = _cast(self._main, tau) if self._blocks else tau
        elsewhere = {step for gate, block in self._blocks.items() for step in (gate.inputs[1], *block.steps)}
        flags, alphas = [], []
        for step in self._steps[1:]:
            if step in self._blocks:
                alphas.append(self._alpha(step.inputs[1]))
                flag = Tensor(f"{step.name}_runs", alphas[-1].shape, np.dtype(bool))
                flags.append(_append(self._main, "GREATER_EQUAL", [_cast(self._main, alphas[-1]), threshold], flag))
                self._main.append(self._branch(step, self._blocks[step], alphas[-1], flag))
            elif step not in elsewhere:
                self._layer(step, self._tensors, self._main)
        row = self._row([logits], "logits")
        scores = _append(
            self._main, "SOFTMAX", [row], replace(row, name="scores", quantization=_UNIT_INTERVAL), beta=1.0
        )
        if not self._blocks:
            return Graph((pixels,), Region(tuple(self._main), (scores,)), metadata)
        results = (scores, self._row(flags, "ran"), self._row(alphas, "alphas"))
        metadata = replace(metadata, gate_names=tuple(gate.name for gate in self._blocks), tau=TRAINING_THRESHOLD)
        return Graph((pixels, tau), Region(tuple(self._main), results), metadata)

    def _layer(self, step: Step, tensors: Mapping[Step, Tensor], operators: list[Operator]) -> None:
        if step.is_a(keras.layers.ReLU):
            return
        relu = absorbed_relu(step, self._readers)
        operator = layer_operator(step, [tensors[source] for source in step.inputs], tensors[relu or step])
        if relu:
            fused = ActivationFunctionType.RELU if relu.layer.max_value is None else ActivationFunctionType.RELU6
            operator = replace(operator, options={**operator.options, "fusedActivationFunction": fused})
        operators.append(operator)

    def _alpha(self, controller: Step) -> Tensor:
        """The one chain of operators from int8 features to a Q7.8 sigmoid on which LiteRT and Micro agree."""
        context, name = self._tensors[controller.inputs[0]], controller.name
        wide = Tensor(f"{name}_in", context.shape, np.dtype(np.int16), Quantization((context.scale / 128,), (0,)))
        logit = Tensor(f"{name}_logit", (1, 1, 1, 1), wide.dtype, _Q7_8)
        self._main.append(layer_operator(controller, [_append(self._main, "QUANTIZE", [context], wide)], logit))
        sigmoid = _append(self._main, "LOGISTIC", [logit], replace(logit, name=f"{name}_q15", quantization=_Q0_15))
        return _append(self._main, "QUANTIZE", [sigmoid], replace(logit, name=name))

    def _branch(self, gate: Step, block: GatedBlock, alpha: Tensor, flag: Tensor) -> Operator:
        leaving = [block.result, *block.means]
        outputs = [self._tensors[step] for step in leaving]

        run: list[Operator] = []
        narrow = Tensor(f"{alpha.name}_int8", alpha.shape, np.dtype(np.int8), _UNIT_INTERVAL)
        inner = {**self._tensors, **{step: replace(self._tensors[step]) for step in leaving}}
        inner[gate.inputs[1]] = _append(run, "QUANTIZE", [alpha], narrow)
        for step in block.steps:
            self._layer(step, inner, run)

        skip: list[Operator] = []
        trunk = self._tensors[block.trunk]
        if not block.skips_freely:
            nothing = _zeros(replace(self._tensors[gate], shape=alpha.shape))
            self._layer(block.result.inputs[0], {**inner, gate: nothing}, skip)
            trunk = skip[0].output
        zeros = map(_zeros, outputs[1:])

        regions = Region(tuple(run), tuple(inner[step] for step in leaving)), Region(tuple(skip), (trunk, *zeros))
        return Operator("IF", (flag,), tuple(outputs), regions=regions)

    def _row(self, parts: Sequence[Tensor], name: str) -> Tensor:
        """The parts side by side, in a tensor of shape (1, n)."""
        while len(parts) > 1:
            group = parts[:_MOST_CONCATENATED]
            joined = replace(group[0], name=f"{name}_joined", shape=(1, 1, 1, sum(part.size for part in group)))
            parts = [_append(self._main, "CONCATENATION", group, joined, axis=3), *parts[_MOST_CONCATENATED:]]
        self._main.append(reshape(parts[0], replace(parts[0], name=name, shape=(1, parts[0].size))))
        return self._main[-1].output


def _append(
    operators: list[Operator], kind: str, inputs: Sequence[Tensor], output: Tensor, **options: object
) -> Tensor:
    operators.append(Operator(kind, tuple(inputs), (output,), options))
    return output


def _zeros(like: Tensor) -> Tensor:
    return replace(like, data=np.full(like.shape, like.zero_point, like.dtype))


def _cast(operators: list[Operator], source: Tensor) -> Tensor:
    """TFLite Micro cannot compare int16 values."""
    return _append(operators, "CAST", [source], Tensor(f"{source.name}_int32", source.shape, np.dtype(np.int32)))
