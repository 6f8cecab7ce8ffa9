"""The base of kernels that compute each output from the matching element of each input, with broadcasting."""

import math
from typing import ClassVar

import numpy as np

from claa_mcu.compiler.code import LayerCode, c_type
from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.graph.ir import Operator, Tensor


@constraint
def broadcastable(operator: Operator) -> bool:
    """The inputs broadcast to the shape of the output."""
    try:
        return math.prod(np.broadcast_shapes(*(tensor.shape for tensor in operator.inputs))) == operator.output.size
    except ValueError:
        return False


def broadcast_loops(shapes: list[tuple[int, ...]]) -> tuple[list[int], list[str]]:
    """The fewest nested loops that visit the broadcast shape, and a C index into each shape, then into the result."""
    result = np.broadcast_shapes(*shapes)
    padded = [(1,) * (len(result) - len(shape)) + shape for shape in (*shapes, result)]
    extents: list[int] = []
    varying: list[list[bool]] = []
    for axis, extent in enumerate(result):
        pattern = [shape[axis] > 1 for shape in padded]
        if varying and pattern == varying[-1]:
            extents[-1] *= extent
        elif extent > 1:
            extents.append(extent)
            varying.append(pattern)

    def index(operand: int) -> str:
        loops = [loop for loop, pattern in enumerate(varying) if pattern[operand]]
        strides = [math.prod(extents[inner] for inner in loops if inner > loop) for loop in loops]
        terms = [
            f"i{loop} * {stride}" if stride > 1 else f"i{loop}" for loop, stride in zip(loops, strides, strict=True)
        ]
        return " + ".join(terms) or "0"

    return extents, [index(operand) for operand in range(len(padded))]


class Elementwise(Kernel):
    """The template reads the elements `a`, `b`, ... and declares `result`."""

    template: ClassVar[str]

    def parameters(self) -> dict[str, object]:
        return {}

    def lead(self, source: Tensor) -> int | None:
        output = self.operator.output
        return 0 if (source.dtype, source.size) == (output.dtype, output.size) else None

    def emit(self, code: LayerCode) -> str:
        inputs = dict(zip("abc", self.operator.inputs, strict=False))
        extents, (*indices, output_index) = broadcast_loops([tensor.shape for tensor in inputs.values()])
        return code.render(
            "portable/elementwise",
            **{f"input_{letter}": tensor for letter, tensor in inputs.items()},
            output=self.operator.output,
            extents=extents,
            reads=[(c_type(inputs[letter].dtype), letter, at) for letter, at in zip(inputs, indices, strict=True)],
            output_index=output_index,
            output_type=c_type(self.operator.output.dtype),
            formula=self.template,
            **self.parameters(),
        )
