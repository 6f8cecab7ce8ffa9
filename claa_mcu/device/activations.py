"""What a model's layers put out, from LiteRT on a copy of the model that returns them."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from claa_mcu.compiler.kernels.convolution import CONVOLUTIONS
from claa_mcu.device.litert import LiteRT
from claa_mcu.device.reference import as_file
from claa_mcu.graph.ir import Array, Graph, Operator, Region, Tensor

_MOST_LAYERS = 32


@dataclass(frozen=True)
class Activation:
    """For each sample, the layer's mean magnitude over its channels at each position; 0 where it did not run."""

    name: str
    maps: Array


def activations(graph: Graph, samples: Iterable[Sequence[Array]]) -> list[Activation]:
    """Of the weighted layers, or of an even choice of them in a deep model."""
    layers = [step for step in graph.body.walk() if step.kind in CONVOLUTIONS and step.output.size > 1]
    layers = layers[:: max(1, math.ceil(len(layers) / _MOST_LAYERS))]
    body, taps = _tapped(graph.body, set(layers))
    with as_file(replace(graph, body=replace(body, results=(*body.results, *taps)))) as path, LiteRT(path) as device:
        runs = [list(map(_magnitudes, taps, device.run(inputs).outputs[len(body.results) :])) for inputs in samples]
    return [Activation(tap.name, np.array(maps)) for tap, maps in zip(taps, zip(*runs, strict=True), strict=True)]


def _magnitudes(tensor: Tensor, stored: Array) -> Array:
    real = tensor.dequantized(stored) if tensor.quantization else stored
    return np.abs(real).mean(axis=-1).squeeze()


def _tapped(region: Region, layers: Container[Operator]) -> tuple[Region, list[Tensor]]:
    """The region with a copy of each layer's output, which an IF hands out beside its results; and those copies."""
    operators, taps = [], []
    for operator in region.operators:
        if operator.kind == "IF":
            (then, then_taps), (otherwise, other_taps) = (_tapped(side, layers) for side in operator.regions)
            then = replace(then, results=(*then.results, *then_taps, *map(Tensor.zeros, other_taps)))
            otherwise = replace(otherwise, results=(*otherwise.results, *map(Tensor.zeros, then_taps), *other_taps))
            handed_out = [replace(tap) for tap in (*then_taps, *other_taps)]
            operators.append(replace(operator, outputs=(*operator.outputs, *handed_out), regions=(then, otherwise)))
            taps += handed_out
            continue
        operators.append(operator)
        if operator in layers:
            source = operator.output
            shape = Tensor("shape", (len(source.shape),), np.dtype(np.int32)).holding(source.shape)
            taps.append(replace(source))
            operators.append(Operator("RESHAPE", (source, shape), (taps[-1],)))
    return replace(region, operators=tuple(operators)), taps
