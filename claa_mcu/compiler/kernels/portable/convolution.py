"""Convolutions and dense layers."""

import math

import numpy as np

from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.convolution import Convolution, filter_axis
from claa_mcu.compiler.kernels.window import slides_to_output
from claa_mcu.graph.ir import Operator


@constraint
def convolution_shapes(operator: Operator) -> bool:
    """The input, filters and output are 4-D, and agree with the strides, dilation and padding."""
    source, weights = (tensor.shape for tensor in operator.inputs[:2])
    if len(weights) != 4 or not slides_to_output(operator, weights[1], weights[2], weights[filter_axis(operator)]):
        return False
    if operator.kind == "DEPTHWISE_CONV_2D":
        return weights[0] == 1 and weights[3] % source[3] == 0
    return source[3] % weights[3] == 0 and weights[0] % (source[3] // weights[3]) == 0


@constraint
def dense_shapes(operator: Operator) -> bool:
    """The weights are a plain matrix, and the input and output are whole rows of it."""
    source, weights = operator.inputs[:2]
    if len(weights.shape) != 2 or operator.options.get("weightsFormat", 0) or source.size % weights.shape[1]:
        return False
    return operator.output.size == source.size // weights.shape[1] * weights.shape[0]


@constraint
def symmetric_weights(operator: Operator) -> bool:
    """The weights have zero point 0 and one scale, or one for each filter; so has the bias one value."""
    weights = operator.inputs[1]
    filters, quantization = weights.shape[filter_axis(operator)], weights.quantization
    if quantization is None or any(quantization.zero_points) or len(quantization.scales) not in (1, filters):
        return False
    return all(0 <= scale < math.inf for scale in quantization.scales) and all(
        bias.size == filters for bias in operator.inputs[2:]
    )


@constraint
def moderate_gain(operator: Operator) -> bool:
    """The output's scale is more than 1/128 of the input's scale times the weights'."""
    return bool(Convolution.of(operator).shifts.max() < 8)


_OPERANDS = (
    must.types("int8, int8, int32 -> int8", "int8, int8 -> int8", "int16, int8, int64 -> int16"),
    must.constant_parameters,
    must.quantized(),
    must.clamping_activation,
)
_WINDOWED = (*_OPERANDS, must.options("strideH", "padding"), convolution_shapes, symmetric_weights, moderate_gain)


@defines("CONV_2D", *_WINDOWED)
@defines("DEPTHWISE_CONV_2D", *_WINDOWED)
@defines("FULLY_CONNECTED", *_OPERANDS, dense_shapes, symmetric_weights, moderate_gain)
class PortableConvolution(Kernel):
    name = "portable convolution"

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self.layer = Convolution.of(operator)

    @property
    def macs(self) -> int:
        return self.layer.macs

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 5 * self.layer.filters

    def emit(self, code: LayerCode) -> str:
        layer = self.layer
        return code.render(
            "portable/convolution",
            input=layer.source,
            output=layer.output,
            weights=layer.weights,
            bias=layer.bias,
            multipliers=layer.multipliers.astype(np.int32),
            shifts=layer.shifts.astype(np.int8),
            layer=layer,
            wide=layer.bias.dtype == np.int64,
        )
