"""Operators that move elements without changing them."""

import math

import numpy as np

from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS, VIEWS, Kernel, defines, offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.graph.ir import Operator, Tensor

# Not a TFLite operator: the compiler adds it where a value needs memory of its own.
COPY = "COPY"


@constraint
def one_type(operator: Operator) -> bool:
    """There is one output, of the input's type."""
    return bool(operator.inputs) and [tensor.dtype for tensor in operator.outputs] == [operator.inputs[0].dtype]


CONSTRAINTS["RESHAPE"] = (one_type, must.same_size)
VIEWS.add("RESHAPE")


@offers("portable", COPY)
class Copy(Kernel):
    name = "copy"

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        return code.render("portable/copy", input=self.operator.inputs[0], output=self.operator.output)


@constraint
def joinable(operator: Operator) -> bool:
    """The inputs have the output's type, quantization and shape but for the axis, and there is no activation."""
    output, axis = operator.output, operator.options["axis"]
    if operator.options["fusedActivationFunction"] or not -len(output.shape) <= axis < len(output.shape):
        return False

    def form(tensor: Tensor) -> object:
        others = np.delete(tensor.shape, axis).tolist() if len(tensor.shape) == len(output.shape) else None
        return tensor.dtype, others, tensor.quantization if tensor.dtype == np.int8 else None

    matching = all(form(tensor) == form(output) for tensor in operator.inputs)
    return matching and sum(tensor.size for tensor in operator.inputs) == output.size


@defines("CONCATENATION", one_type, must.options("axis", "fusedActivationFunction"), joinable)
class Concatenate(Kernel):
    name = "portable concatenate"

    def emit(self, code: LayerCode) -> str:
        output = self.operator.output
        rows = math.prod(output.shape[: self.operator.options["axis"]])
        widths = [tensor.size // rows for tensor in self.operator.inputs]
        return code.render(
            "portable/concatenate",
            **{f"input_{index}": tensor for index, tensor in enumerate(self.operator.inputs)},
            output=output,
            rows=rows,
            parts=list(zip(np.cumsum([0, *widths]).tolist(), widths, strict=False)),
        )


@constraint
def padded_shape(operator: Operator) -> bool:
    """The paddings are not negative, and give the shape of the output."""
    shape, paddings = operator.inputs[0].shape, operator.inputs[1].values
    if not shape or paddings.shape != (len(shape), 2) or paddings.min() < 0:
        return False
    return operator.output.shape == tuple(paddings.sum(axis=1) + shape)


@defines("PAD", must.types("int8, int32 -> int8"), must.constant_parameters, must.quantized(), padded_shape)
class Pad(Kernel):
    name = "portable pad"

    def emit(self, code: LayerCode) -> str:
        source, paddings = self.operator.inputs
        output = self.operator.output
        # Axes after the last padded one are copied with it, in one run.
        last = max(np.flatnonzero(paddings.values.any(axis=1)), default=0)
        strides = [math.prod(output.shape[axis + 1 :]) for axis in range(len(output.shape))]
        return code.render(
            "portable/pad",
            input=source,
            output=output,
            loops=list(zip(source.shape[:last], strides, strict=False)),
            start=int(paddings.values[:, 0] @ strides),
            run=math.prod(source.shape[last:]),
        )
