"""RESIZE_BILINEAR."""

import numpy as np

from claa_mcu.compiler.code import LayerCode, c_type
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import Kernel, defines
from claa_mcu.compiler.kernels.constraints import Shape, shaped
from claa_mcu.compiler.kernels.portable.moves import resized_shape
from claa_mcu.graph.ir import Array, Operator

_ONE = 1024


@shaped
def resized(operator: Operator) -> list[Shape]:
    """The input is 4-D, and the output has the height and width that are asked for."""
    return [resized_shape(operator)]


@defines("RESIZE_BILINEAR", must.types_like("T, int32 -> T"), must.constant_parameters, resized)
class Bilinear(Kernel):
    name = "portable bilinear resize"

    def _neighbours(self, axis: int) -> Array:
        """For each output along an axis: the input before it, the one after it, and the weight of the latter."""
        options = self.operator.options
        inputs, outputs = self.operator.inputs[0].shape[axis], resized_shape(self.operator)[axis]
        ends = int(options["alignCorners"] and outputs > 1)
        step = (_ONE * (inputs - ends) + (outputs - ends) // 2) // (outputs - ends)
        places = np.arange(outputs) * step + options["halfPixelCenters"] * (step // 2 - _ONE // 2)
        # TFLite's rounded step can carry it past the last input; here it stops there.
        before, after = np.clip([places // _ONE, -(-places // _ONE)], 0, inputs - 1)
        return np.stack([before, after, (places - _ONE * before) * (before != after)], axis=1).astype(np.int32)

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 12 * sum(resized_shape(self.operator)[1:3])

    def emit(self, code: LayerCode) -> str:
        source = self.operator.inputs[0]
        return code.render(
            "portable/bilinear",
            input=source,
            output=self.operator.output,
            element=c_type(source.dtype),
            rows=self._neighbours(1),
            columns=self._neighbours(2),
        )
