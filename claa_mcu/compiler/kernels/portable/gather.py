"""GATHER with indices that are only known at run time, as in an embedding."""

import math

from claa_mcu.compiler.code import LayerCode, c_type
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.portable.moves import gather_axes


@offers("portable", "GATHER")
class Gather(Kernel):
    name = "portable gather"

    def emit(self, code: LayerCode) -> str:
        source, indices = self.operator.inputs
        axis, shared = gather_axes(self.operator)
        batches = math.prod(source.shape[:shared])
        return code.render(
            "portable/gather",
            input=source,
            indices=indices,
            output=self.operator.output,
            index_type=c_type(indices.dtype),
            element=c_type(source.dtype),
            slabs=math.prod(source.shape[:axis]),
            slabs_in_batch=math.prod(source.shape[shared:axis]),
            picks=indices.size // batches,
            choices=source.shape[axis],
            run=math.prod(source.shape[axis + 1 :]),
        )
