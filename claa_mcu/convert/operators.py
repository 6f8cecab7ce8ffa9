"""The integer operator of each kind of folded layer. Vectors have the shape (1, 1, 1, n)."""

from collections.abc import Sequence

import numpy as np
from ai_edge_litert.schema_py_generated import Padding
from numpy.typing import ArrayLike

from claa_mcu.convert.fold import WEIGHTED
from claa_mcu.graph.ir import Operator, Quantization, Tensor
from claa_mcu.nn.backend import keras
from claa_mcu.nn.layers import Gate
from claa_mcu.nn.steps import Step

layers = keras.layers
WEIGHT_LIMIT = 127
SMALLEST_SCALE = 1e-9
_LARGEST_BIAS = 2**30


def layer_operator(step: Step, inputs: Sequence[Tensor], output: Tensor) -> Operator:
    layer, source = step.layer, inputs[0]
    if step.is_a(*WEIGHTED):
        return _convolution(step, source, output)
    if step.is_a(layers.Add, Gate):
        return Operator("MUL" if step.is_a(Gate) else "ADD", tuple(inputs), (output,))
    if step.is_a(layers.Concatenate):
        return Operator("CONCATENATION", tuple(inputs), (output,), {"axis": 3})
    if step.is_a(layers.GlobalAveragePooling2D):
        return Operator("MEAN", (source, _indices("axes", [1, 2])), (output,), {"keepDims": True})
    if step.is_a(layers.ZeroPadding2D):
        return Operator("PAD", (source, _indices("padding", [(0, 0), *layer.padding, (0, 0)])), (output,))
    if step.is_a(layers.AveragePooling2D, layers.MaxPooling2D):
        options = {**_window(layer), "filterHeight": layer.pool_size[0], "filterWidth": layer.pool_size[1]}
        return Operator(
            "MAX_POOL_2D" if step.is_a(layers.MaxPooling2D) else "AVERAGE_POOL_2D", (source,), (output,), options
        )
    assert step.is_a(layers.Flatten, layers.Reshape), f"folding left a {type(layer).__name__}"
    return reshape(source, output)


def reshape(source: Tensor, output: Tensor) -> Operator:
    return Operator("RESHAPE", (source, _indices("shape", output.shape)), (output,))


def _indices(name: str, values: ArrayLike) -> Tensor:
    data = np.array(values, np.int32)
    return Tensor(name, data.shape, data.dtype, data=data)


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
