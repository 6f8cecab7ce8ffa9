"""Operators that move elements without changing them, each defined by what it does to NumPy arrays.

The one definition gives the output's shape, folds constants, and, run on the elements' own numbers, tells the compiler
where each goes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import MirrorPadMode

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.compiler.kernels.constraints import Constraint, Shape, shaped
from claa_mcu.graph import limits
from claa_mcu.graph.ir import Array, Operator, Tensor

# Takes the operator, an array for each of its sources, and the value that padding gets.
Rule = Callable[[Operator, Sequence[Array], Array], Array | Sequence[Array]]


@dataclass(frozen=True)
class Move:
    """`sources` picks the inputs that hold data. The others say where it goes."""

    rule: Rule
    sources: slice

    def apply(self, operator: Operator, arrays: Sequence[Array], padding: Array) -> list[Array]:
        moved = self.rule(operator, arrays, padding)
        return [np.asarray(part) for part in moved] if isinstance(moved, list) else [np.asarray(moved)]


MOVES: dict[str, Move] = {}
RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_FIRST, _SECOND, _ALL = slice(1), slice(1, 2), slice(None)


def padding_value(operator: Operator) -> Array:
    output = operator.output
    if operator.kind == "PADV2":
        return operator.inputs[2].values.reshape(())
    is_quantized = output.quantization and output.dtype.kind in "iu"
    return np.array(output.zero_point if is_quantized else 0).astype(output.dtype)


def _operands(sources: slice, parameter_counts: Sequence[int], constant: bool) -> Constraint:
    def holds(operator: Operator) -> bool:
        data, parameters = operator.inputs[sources], list(operator.inputs)
        del parameters[sources]
        if not data or not operator.outputs or len(parameters) not in parameter_counts:
            return False
        if len({tensor.dtype for tensor in (*data, *operator.outputs)}) > 1 or data[0].dtype not in must.PLAIN_TYPES:
            return False
        if constant and not all(tensor.is_constant for tensor in parameters):
            return False
        if operator.kind == "PADV2" and ((value := parameters.pop()).size, value.dtype) != (1, data[0].dtype):
            return False
        return all(tensor.dtype.name in ("int32", "int64") for tensor in parameters)

    text = "The data and the outputs have one type"
    if any(parameter_counts):
        text += "; the other inputs are int32 or int64" + ", and known at compile time" * constant
    return Constraint(f"{text}.", holds)


def move(
    kind: str, *constraints: Constraint, parameters: Sequence[int], sources: slice = _FIRST, constant: bool = True
) -> Callable[[Rule], Rule]:
    """Define an operator that has one of these numbers of inputs beside its sources."""

    def shapes(operator: Operator) -> list[Shape]:
        blanks = [np.broadcast_to(np.int8(0), tensor.shape) for tensor in operator.inputs[sources]]
        return [array.shape for array in MOVES[kind].apply(operator, blanks, np.array(0))]

    def register(rule: Rule) -> Rule:
        MOVES[kind] = Move(rule, sources)
        # The pass that folds these into a convolution takes the geometry from their outputs.
        exact = kind in ("PAD", "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")
        fits = shaped(shapes, "The options and parameters suit the input, and give the output's shape.", exact=exact)
        CONSTRAINTS[kind] = (_operands(sources, parameters, constant), *constraints, fits)
        return rule

    return register


def _numbers(tensor: Tensor) -> list[int]:
    if tensor.size > 1 << 16:
        raise ValueError("too many parameters")
    return tensor.values.ravel().tolist()


def _bounded(shape: Sequence[int]) -> Shape:
    """A shape that the file asks for, checked before any memory is spent on it."""
    if min(shape, default=0) < 0 or math.prod(max(extent, 1) for extent in shape) > limits.TENSOR_ELEMENTS.most:
        raise ValueError("too large")
    return tuple(shape)


def _paddings(shape: Shape, tensor: Tensor) -> Array:
    paddings = np.reshape(_numbers(tensor), (len(shape), 2))
    _bounded([extent + before + after for extent, (before, after) in zip(shape, paddings.tolist(), strict=True)])
    if paddings.min() < 0:
        raise ValueError("negative padding")
    return paddings


@move("RESHAPE", parameters=(0, 1), constant=False)
def _reshape(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    output, asked = operator.output, operator.inputs[1:]
    if output.is_dynamic and asked and asked[0].is_constant and len(asked[0].shape) == 1:
        return arrays[0].reshape(_numbers(asked[0]))
    return arrays[0].reshape(output.shape)


@move("SQUEEZE", parameters=(0,))
def _squeeze(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    axes = operator.options["squeezeDims"]
    return arrays[0].squeeze(None if axes is None or not len(axes) else tuple(axes[: limits.RANK.most]))


@move("EXPAND_DIMS", parameters=(1,))
def _expand(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    (axis,) = _numbers(operator.inputs[1])
    return np.expand_dims(arrays[0], axis)


@move("TRANSPOSE", parameters=(1,))
def _transpose(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return arrays[0].transpose(_numbers(operator.inputs[1]))


@move("REVERSE_V2", parameters=(1,))
def _reverse(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return np.flip(arrays[0], tuple(_numbers(operator.inputs[1])))


@move("PAD", parameters=(1,))
@move("PADV2", parameters=(2,))
def _pad(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return np.pad(arrays[0], _paddings(arrays[0].shape, operator.inputs[1]), constant_values=padding)


@move("MIRROR_PAD", parameters=(1,))
def _mirror(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    paddings = _paddings(arrays[0].shape, operator.inputs[1])
    return np.pad(arrays[0], paddings, "reflect" if operator.options["mode"] == MirrorPadMode.REFLECT else "symmetric")


@must.constraint
def one_quantization(operator: Operator) -> bool:
    """int8 inputs have the output's scale and zero point."""
    output = operator.output
    return output.dtype != np.int8 or all(t.quantization == output.quantization for t in operator.inputs if t.size)


@move("CONCATENATION", must.no_activation, one_quantization, parameters=(0,), sources=_ALL)
def _concatenate(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return np.concatenate(arrays, operator.options["axis"])


@move("PACK", parameters=(0,), sources=_ALL)
def _pack(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return np.stack(arrays, operator.options["axis"])


@move("UNPACK", parameters=(0,))
def _unpack(operator: Operator, arrays: Sequence[Array], padding: Array) -> list[Array]:
    axis = operator.options["axis"]
    return [part.squeeze(axis) for part in np.split(arrays[0], len(operator.outputs), axis)]


@move("SPLIT", parameters=(1,), sources=_SECOND)
def _split(operator: Operator, arrays: Sequence[Array], padding: Array) -> list[Array]:
    (axis,) = _numbers(operator.inputs[0])
    return np.split(arrays[0], len(operator.outputs), axis)


@move("SPLIT_V", parameters=(2,))
def _split_unevenly(operator: Operator, arrays: Sequence[Array], padding: Array) -> list[Array]:
    sizes, (axis,) = map(_numbers, operator.inputs[1:])
    rest = arrays[0].shape[axis] - sum(sizes) - 1
    return np.split(arrays[0], np.cumsum([rest if size == -1 else size for size in sizes[:-1]], dtype=int), axis)


@move("SLICE", parameters=(2,))
def _slice(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    spans = zip(*map(_numbers, operator.inputs[1:]), arrays[0].shape, strict=True)
    return arrays[0][tuple(slice(start, extent if size == -1 else start + size) for start, size, extent in spans)]


@move("STRIDED_SLICE", parameters=(3,))
def _strided_slice(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    def entry(position: int, begin: int, end: int, stride: int) -> Any:
        def is_set(mask: str) -> bool:
            return bool(operator.options[f"{mask}Mask"] >> position & 1)

        if is_set("ellipsis") or is_set("newAxis"):
            return ... if is_set("ellipsis") else np.newaxis
        if is_set("shrinkAxis"):
            return 0 if is_set("begin") else begin
        # With `offset`, the end counts from the start, and a slice that runs up to the last element ends at 0.
        stop = (begin + end or None) if operator.options["offset"] else end
        return slice(None if is_set("begin") else begin, None if is_set("end") else stop, stride)

    spans = zip(*map(_numbers, operator.inputs[1:]), strict=True)
    return arrays[0][tuple(entry(position, *span) for position, span in enumerate(spans))]


def gather_axes(operator: Operator) -> tuple[int, int]:
    """GATHER's axis, and how many axes before it the data and the indices share."""
    source, indices = operator.inputs
    axis, shared = range(len(source.shape))[operator.options["axis"]], operator.options["batchDims"]
    shared += len(indices.shape) * (shared < 0)
    if not 0 <= shared <= axis or source.shape[:shared] != indices.shape[:shared] or not source.size:
        raise ValueError("the batch axes differ")
    return axis, shared


@move("GATHER", parameters=(1,), constant=False)
def _gather(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    source, indices = arrays[0], operator.inputs[1]
    axis, shared = gather_axes(operator)
    shape = _bounded(source.shape[:axis] + indices.shape[shared:] + source.shape[axis + 1 :])
    picks = indices.values if indices.is_constant else np.zeros(indices.shape, int)
    batches = math.prod(source.shape[:shared])
    runs = source.reshape(batches, math.prod(source.shape[shared:axis]), source.shape[axis], -1)
    return np.take_along_axis(runs, picks.reshape(batches, 1, indices.size // batches, 1), 2).reshape(shape)


@move("TILE", parameters=(1,))
def _tile(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    counts = _numbers(operator.inputs[1])
    _bounded([extent * count for extent, count in zip(arrays[0].shape, counts, strict=True)])
    return np.tile(arrays[0], _bounded(counts))


@move("BROADCAST_TO", parameters=(1,))
@move("FILL", parameters=(1,), sources=_SECOND)
def _broadcast(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return np.broadcast_to(arrays[0], _bounded(_numbers(operator.inputs[operator.kind != "FILL"])))


def resized_shape(operator: Operator) -> Shape:
    (batches, _, _, channels), (height, width) = operator.inputs[0].shape, _numbers(operator.inputs[1])
    return _bounded((batches, height, width, channels))


@move("RESIZE_NEAREST_NEIGHBOR", parameters=(1,))
def _resize(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    aligned, centred = operator.options["alignCorners"], operator.options["halfPixelCenters"]

    def nearest(inputs: int, outputs: int) -> Array:
        scale = (inputs - 1) / (outputs - 1) if aligned and outputs > 1 else inputs / outputs
        places = (np.arange(outputs, dtype=np.float32) + np.float32(centred / 2)) * np.float32(scale)
        return np.minimum((places.astype(float) + aligned / 2).astype(int), inputs - 1)

    rows, columns = map(nearest, arrays[0].shape[1:3], resized_shape(operator)[1:3])
    return arrays[0][:, rows[:, None], columns]


@move("SPACE_TO_DEPTH", parameters=(0,))
def _space_to_depth(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    (batches, height, width, channels), block = arrays[0].shape, operator.options["blockSize"]
    blocks = arrays[0].reshape(batches, height // block, block, width // block, block, channels)
    return blocks.swapaxes(2, 3).reshape(batches, height // block, width // block, -1)


def depth_to_space(source: Array, block: Sequence[int]) -> Array:
    batches, height, width, _ = source.shape
    blocks = source.reshape(batches, height, width, *block, -1).swapaxes(2, 3)
    return blocks.reshape(batches, height * block[0], width * block[1], -1)


@move("DEPTH_TO_SPACE", parameters=(0,))
def _depth_to_space(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    return depth_to_space(arrays[0], [operator.options["blockSize"]] * 2)


def spatial_blocks(operator: Operator) -> tuple[list[int], Array]:
    """The block and the paddings or crops of a space/batch operator, for rows and columns. 3-D data has one column."""
    block = list(_bounded(_numbers(operator.inputs[1])))
    if len(block) not in (1, 2) or 0 in block or len(block) != len(operator.inputs[0].shape) - 2:
        raise ValueError("the block does not suit the input")
    margins = _paddings(operator.inputs[0].shape[1:-1], operator.inputs[2])
    return [*block, 1][:2], np.pad(margins, ((0, 2 - len(block)), (0, 0)))


@move("SPACE_TO_BATCH_ND", parameters=(2,))
@move("BATCH_TO_SPACE_ND", parameters=(2,))
def _between_space_and_batch(operator: Operator, arrays: Sequence[Array], padding: Array) -> Array:
    (down, across), margins = spatial_blocks(operator)
    is_flat = arrays[0].ndim == 3
    image = arrays[0][:, :, None] if is_flat else arrays[0]
    batches, height, width, channels = image.shape
    if operator.kind == "SPACE_TO_BATCH_ND":
        height, width = margins.sum(axis=1) + image.shape[1:3]
        _bounded((batches, int(height), int(width), channels))
        padded = np.pad(image, [(0, 0), *margins, (0, 0)], constant_values=padding)
        blocks = padded.reshape(batches, height // down, down, width // across, across, channels)
        moved = blocks.transpose(2, 4, 0, 1, 3, 5).reshape(-1, height // down, width // across, channels)
    else:
        blocks = image.reshape(down, across, -1, height, width, channels).transpose(2, 3, 0, 4, 1, 5)
        (top, bottom), (left, right) = margins
        whole = blocks.reshape(-1, height * down, width * across, channels)
        moved = whole[:, top : height * down - bottom, left : width * across - right]
    return moved[:, :, 0] if is_flat else moved
