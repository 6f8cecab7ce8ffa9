"""MEAN over any axes."""

import math

from claa_mcu.compiler.arithmetic import quantize_multiplier
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.arithmetic import Scaling
from claa_mcu.compiler.kernels.portable.quantize import ratio_fits
from claa_mcu.graph.ir import Operator


def reduced_axes(operator: Operator) -> set[int]:
    return {axis % len(operator.inputs[0].shape) for axis in operator.inputs[1].values.ravel().tolist()}


def mean_scaling(operator: Operator) -> Scaling:
    """From a sum to the output, with the division by the count folded in as TFLite Micro folds it."""
    source, output = operator.inputs[0], operator.output
    count = source.size // output.size
    multiplier, shift = quantize_multiplier(source.scale / output.scale)
    extra = min(count.bit_length() - 1, 31 + shift)
    return Scaling(output.zero_point, (multiplier << extra) // count, shift - extra)


@constraint
def reduced_shape(operator: Operator) -> bool:
    """The axes exist, and the output holds what is left of the input."""
    shape = operator.inputs[0].shape
    if not all(-len(shape) <= axis < len(shape) for axis in operator.inputs[1].values.ravel()):
        return False
    reduced = reduced_axes(operator)
    return operator.output.size == math.prod(extent for axis, extent in enumerate(shape) if axis not in reduced)


@defines(
    "MEAN", must.types("int8, int32 -> int8"), must.constant_parameters, must.quantized(), reduced_shape, ratio_fits
)
class Mean(Kernel):
    name = "portable mean"

    def emit(self, code: LayerCode) -> str:
        source, reduced = self.operator.inputs[0], reduced_axes(self.operator)
        loops = [
            (axis, extent, math.prod(source.shape[axis + 1 :]))
            for axis, extent in enumerate(source.shape)
            if extent > 1
        ]
        return code.render(
            "portable/mean",
            input=source,
            output=self.operator.output,
            kept=[(axis, extent) for axis, extent, _ in loops if axis not in reduced],
            summed=[(axis, extent) for axis, extent, _ in loops if axis in reduced],
            index=" + ".join(f"i{axis} * {stride}" for axis, _, stride in loops) or "0",
            start=-source.zero_point * (source.size // self.operator.output.size),
            out=mean_scaling(self.operator),
        )
