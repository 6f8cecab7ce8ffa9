"""BATCH_MATMUL, and the product of two matrices that it and a dense layer with computed weights come down to."""

import math

import numpy as np

from claa_mcu.compiler.arithmetic import Scaling, output_range
from claa_mcu.compiler.code import LayerCode, c_type
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS, Kernel, offers
from claa_mcu.compiler.kernels.constraints import Shape, shaped
from claa_mcu.compiler.kernels.loops import broadcast_loops, loop_index
from claa_mcu.graph.ir import Operator

# Not a TFLite operator: each row of its first input times each row of its second, plus any bias.
ROW_PRODUCTS = "ROW_PRODUCTS"


def _gain(operator: Operator) -> float:
    return operator.inputs[0].scale * operator.inputs[1].scale / operator.output.scale


@shaped
def matrices_agree(operator: Operator) -> list[Shape]:
    """The inputs are stacks of matrices that broadcast and can be multiplied, and the output holds the products."""
    (*left, rows, depth), (*right, inner, columns) = (tensor.shape for tensor in operator.inputs)
    if operator.options["adjX"]:
        rows, depth = depth, rows
    if operator.options["adjY"]:
        inner, columns = columns, inner
    return [(*np.broadcast_shapes(tuple(left), tuple(right)), rows, columns)] if depth == inner else []


CONSTRAINTS["BATCH_MATMUL"] = (
    must.types("int8, int8 -> int8", "int16, int16 -> int16", "int16, int8 -> int16"),
    must.quantized(slice(2)),
    matrices_agree,
    must.moderate_ratio(_gain, "The product of the inputs' scales over the output's", 7),
)


@offers("portable", ROW_PRODUCTS)
class RowProducts(Kernel):
    name = "portable matrix product"
    simd = False

    @property
    def macs(self) -> int:
        return self.operator.output.size * self.operator.inputs[0].shape[-1]

    @property
    def scratch_bytes(self) -> int:
        """One row of the first input, less its zero point."""
        return 2 * self.operator.inputs[0].shape[-1]

    def emit(self, code: LayerCode) -> str:
        (left, right, *biases), output = self.operator.inputs, self.operator.output
        extents, strides = broadcast_loops([left.shape[:-2], right.shape[:-2]])
        starts = [
            loop_index([stride * math.prod(tensor.shape[-2:]) for stride in each])
            for tensor, each in zip((left, right), strides, strict=True)
        ]
        largest_sum = left.shape[-1] << 8 * (left.dtype.itemsize + right.dtype.itemsize)
        largest_sum += sum(int(np.abs(bias.values.astype(np.int64)).max()) for bias in biases)
        return code.render(
            "portable/row_products",
            left=left,
            right=right,
            **{"bias": biases[0]} if biases else {},
            output=output,
            element=c_type(output.dtype),
            right_type=c_type(right.dtype),
            wide=output.dtype == np.int16 and not (biases and biases[0].dtype == np.int32),
            sum_bits=largest_sum.bit_length(),
            simd=self.simd,
            extents=extents,
            starts=starts,
            out=Scaling.of(output.zero_point, _gain(self.operator)),
            range=output_range(self.operator),
        )
