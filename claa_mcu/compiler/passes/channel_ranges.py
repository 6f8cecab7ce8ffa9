"""The values that each channel of a tensor can take, whatever the model's input."""

import numpy as np

from claa_mcu.compiler.arithmetic import output_range, type_range
from claa_mcu.compiler.kernels.convolution import CONVOLUTIONS, Convolution
from claa_mcu.graph.ir import Array, Graph, Operator, Tensor

Range = tuple[Array, Array]


def is_int8_convolution(operator: Operator) -> bool:
    return operator.kind in CONVOLUTIONS and operator.output.dtype == np.int8


def keeps_channels(operator: Operator) -> bool:
    """Whether each output channel only picks or averages the stored values of the same input channel."""
    if operator.kind not in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "RESHAPE"):
        return False
    return operator.inputs[0].shape[-1:] == operator.output.shape[-1:]


def channel_ranges(graph: Graph) -> dict[Tensor, Range]:
    """The least and greatest value by channel, for the tensors of which something is known."""
    ranges: dict[Tensor, Range] = {}
    for operator in graph.body.walk():
        if is_int8_convolution(operator):
            layer = Convolution.of(operator)
            if layer.output.shape[-1:] == (layer.filters,):
                ranges[layer.output] = _output_range(layer, input_range(layer, ranges))
        elif keeps_channels(operator) and (known := ranges.get(operator.inputs[0])):
            limits = type_range(operator.output) if operator.kind == "RESHAPE" else output_range(operator)
            ranges[operator.output] = np.clip(known[0], *limits), np.clip(known[1], *limits)
    return ranges


def input_range(layer: Convolution, ranges: dict[Tensor, Range]) -> Range:
    """What a layer's taps can read in each channel, padding included."""
    if layer.source not in ranges or layer.source.shape[-1] != layer.channels:
        least, most = type_range(layer.source)
        return np.full(layer.channels, least), np.full(layer.channels, most)
    low, high = ranges[layer.source]
    if layer.window.rows.is_padded or layer.window.columns.is_padded:
        return np.minimum(low, layer.source.zero_point), np.maximum(high, layer.source.zero_point)
    return low, high


def _output_range(layer: Convolution, inputs: Range) -> Range:
    least, most = layer.sum_range(*inputs)
    exact = layer.never_wraps(least, most)
    return np.where(exact, layer.requantize(least), layer.low), np.where(exact, layer.requantize(most), layer.high)
