"""The integer operator of each kind of folded layer. Vectors have the shape (1, 1, 1, n)."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.conversion.fold import WEIGHTED
from claa_mcu.conversion.ranges import Range
from claa_mcu.conversion.sequence import OperatorSequence, indices, reshape
from claa_mcu.graph.ir import Array, Operator, Quantization, Tensor
from claa_mcu.nn import tokens
from claa_mcu.nn.backend import keras
from claa_mcu.nn.layers import Gate
from claa_mcu.nn.steps import Step

layers = keras.layers
WEIGHT_LIMIT = 127
SMALLEST_SCALE = 1e-9
_LARGEST_BIAS = 2**30
# Layers whose operator takes their inputs and no option. After folding, an Activation is a sigmoid.
_PLAIN = {
    Gate: "MUL",
    layers.Activation: "LOGISTIC",
    layers.Add: "ADD",
    layers.Multiply: "MUL",
    layers.Subtract: "SUB",
    layers.UnitNormalization: "L2_NORMALIZATION",
    tokens.Requantize: "QUANTIZE",
}


def layer_operator(step: Step, inputs: Sequence[Tensor], output: Tensor) -> Operator:
    def operator(kind: str, *constants: Tensor, **options: object) -> Operator:
        return Operator(kind, (*inputs, *constants), (output,), options)

    match layer := step.layer:
        case _ if step.is_a(*WEIGHTED):
            return _convolution(step, inputs[0], output)
        case layers.Flatten() | layers.Reshape():
            return reshape(inputs[0], output)
        case layers.Concatenate():
            return operator("CONCATENATION", axis=3)
        case layers.GlobalAveragePooling2D():
            return operator("MEAN", indices("axes", [1, 2]), keepDims=True)
        case tokens.ChannelMean():
            return operator("MEAN", indices("axes", [3]), keepDims=True)
        case layers.ZeroPadding2D():
            return operator("PAD", indices("padding", [(0, 0), *layer.padding, (0, 0)]))
        case layers.AveragePooling2D() | layers.MaxPooling2D():
            kind = "MAX_POOL_2D" if step.is_a(layers.MaxPooling2D) else "AVERAGE_POOL_2D"
            return operator(kind, **_window(layer), filterHeight=layer.pool_size[0], filterWidth=layer.pool_size[1])
        case layers.Permute():
            return operator("TRANSPOSE", indices("order", [0, *layer.dims] if len(layer.dims) == 3 else range(4)))
        case tokens.Channels():
            return operator("SLICE", indices("begin", [0, 0, 0, layer.start]), indices("size", output.shape))
        case tokens.ChannelScale() | tokens.PositionEmbedding():
            (values,) = step.weights
            constant = _quantized(f"{step.name}_w", values, Range.of(values).quantization(), rank=4)
            return operator("MUL" if step.is_a(tokens.ChannelScale) else "ADD", constant)
        case tokens.MatMul():
            return operator("BATCH_MATMUL", adjX=layer.transpose_a, adjY=layer.transpose_b)
        case tokens.ScaledSoftmax():
            return operator("SOFTMAX", beta=layer.beta)
    return operator(next(kind for layer_type, kind in _PLAIN.items() if step.is_a(layer_type)))


def look_up(sequence: OperatorSequence, curve: Step, source: Tensor, output: Tensor) -> None:
    """A curve as a table of its results, with a row for each int8 level."""
    assert output.quantization is not None
    levels = source.scale * (np.arange(-128, 128, dtype=np.float32)[:, np.newaxis] - source.zero_point)
    table = _quantized(f"{curve.name}_table", np.asarray(curve.layer.call(levels)), output.quantization, rank=2)
    rows = sequence.with_constant("ADD", sequence.as_int32(source), [128])
    sequence.add("GATHER", [table, sequence.reshaped(rows, source.shape[:3])], output, axis=0)


def _quantized(name: str, values: Array, quantization: Quantization, rank: int) -> Tensor:
    stored = np.round(values / quantization.scales[0]) + quantization.zero_points[0]
    data = np.array(stored.clip(-128, 127), np.int8, ndmin=rank)
    return Tensor(name, data.shape, data.dtype, quantization, data)


def _window(layer: keras.layers.Layer) -> dict[str, int]:
    padding = Padding.SAME if layer.padding == "same" else Padding.VALID
    return {"padding": padding, "strideH": layer.strides[0], "strideW": layer.strides[1]}


def _convolution(step: Step, source: Tensor, output: Tensor) -> Operator:
    """A dense layer becomes a 1x1 convolution too, because LiteRT and Micro round FULLY_CONNECTED differently."""
    layer, (kernel, bias) = step.layer, step.weights
    columns = kernel.reshape(-1, bias.size)
    # A filter that has died keeps its bias, which its own tiny scale would push out of 32 bits.
    scales = np.maximum(np.abs(columns).max(axis=0) / WEIGHT_LIMIT, np.abs(bias) / source.scale / _LARGEST_BIAS)
    scales = np.maximum(scales, SMALLEST_SCALE).astype(np.float32)
    levels = np.round(columns / scales).astype(np.int8)

    if step.is_a(layers.Dense):
        options, window = {"padding": Padding.VALID, "strideH": 1, "strideW": 1}, (1, 1)
    else:
        dilation = {"dilationHFactor": layer.dilation_rate[0], "dilationWFactor": layer.dilation_rate[1]}
        options, window = {**_window(layer), **dilation}, layer.kernel_size
    if step.is_a(layers.DepthwiseConv2D):
        kind, axis, filters = "DEPTHWISE_CONV_2D", 3, levels.reshape(1, *window, -1)
        options["depthMultiplier"] = layer.depth_multiplier
    else:
        kind, axis, filters = "CONV_2D", 0, levels.T.reshape(bias.size, *window, -1)

    bias_scales, zeros = scales * np.float32(source.scale), (0,) * bias.size
    biases = np.round(bias / bias_scales).astype(np.int32 if source.dtype == np.int8 else np.int64)
    constants = (
        Tensor(f"{step.name}_w", filters.shape, filters.dtype, Quantization(tuple(scales), zeros, axis), filters),
        Tensor(f"{step.name}_b", biases.shape, biases.dtype, Quantization(tuple(bias_scales), zeros), biases),
    )
    return Operator(kind, (source, *constants), (output,), options)
