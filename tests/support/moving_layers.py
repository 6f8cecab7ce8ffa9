"""Random layers that move elements, each on inputs of its own."""

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from tests.support.layers import between, pick


def block(net, least_rank=1, most_rank=4, types=("int8", "int8", "int16")):
    shape = [
        pick(net, 1, 8, between(net, 2, 6), between(net, 2, 6)) for _ in range(between(net, least_rank, most_rank))
    ]
    return net.input(shape, pick(net, *types))


def any_axis(net, source):
    return between(net, -len(source.shape), len(source.shape) - 1)


def view(net):
    source = block(net)
    axis = between(net, 0, len(source.shape))
    shape = np.expand_dims(np.zeros(source.shape), axis).shape
    expanded = net.operator("EXPAND_DIMS", [source, net.constant([axis])], net.like(source, shape))
    return net.operator("SQUEEZE", [expanded], net.like(source, source.shape), squeezeDims=[axis])


def transpose(net):
    source = block(net, 2, 5)
    order = net.random.permutation(len(source.shape))
    return net.operator("TRANSPOSE", [source, net.constant(order)], net.like(source, np.array(source.shape)[order]))


def reverse(net):
    source = block(net)
    axes = net.constant([between(net, 0, len(source.shape) - 1)])
    return net.operator("REVERSE_V2", [source, axes], net.like(source, source.shape))


def pad_with_value(net):
    source = block(net)
    paddings = [(pick(net, 0, 0, 1, 2), pick(net, 0, 0, 1, 3)) for _ in source.shape]
    inputs = [source, net.constant(paddings), net.noise(net.like(source, ()))]
    output = net.like(source, np.sum(paddings, axis=1) + source.shape)
    return pick(net, lambda: net.operator("PADV2", inputs, output), lambda: net.pad(source, paddings))()


def mirror(net):
    source = block(net, types=["int8"])
    paddings = [(between(net, 0, extent - 1), between(net, 0, extent - 1)) for extent in source.shape]
    output = net.like(source, np.sum(paddings, axis=1) + source.shape)
    return net.operator("MIRROR_PAD", [source, net.constant(paddings)], output, mode=pick(net, 0, 1))


def rejoined(net, parts, axis):
    """The parts in reverse order, so that one output shows them all."""
    shape = np.concatenate([np.zeros(part.shape) for part in parts], axis).shape
    return net.operator("CONCATENATION", parts[::-1], net.like(parts[0], shape), axis=axis)


def split(net):
    source = block(net)
    axis = any_axis(net, source)
    count = pick(net, *(n for n in range(1, 9) if source.shape[axis] % n == 0))
    parts = [net.like(source, part.shape) for part in np.split(np.zeros(source.shape), count, axis)]
    return rejoined(net, net.split("SPLIT", [net.constant(axis), source], parts, numSplits=count), axis)


def uneven_split(net):
    source = block(net)
    axis = any_axis(net, source)
    cuts = sorted({between(net, 1, source.shape[axis]) for _ in range(2)} - {source.shape[axis]})
    parts = [net.like(source, part.shape) for part in np.split(np.zeros(source.shape), cuts, axis)]
    sizes = [*(part.shape[axis] for part in parts[:-1]), pick(net, -1, parts[-1].shape[axis])]
    inputs = [source, net.constant(sizes), net.constant(axis)]
    return rejoined(net, net.split("SPLIT_V", inputs, parts, numSplits=len(parts)), axis)


def repack(net):
    source = block(net, 2)
    axis, new_axis = any_axis(net, source), any_axis(net, source)
    parts = [net.like(source, np.delete(source.shape, axis)) for _ in range(source.shape[axis])]
    net.split("UNPACK", [source], parts, axis=axis, num=len(parts))
    parts = [*parts[::-1], net.noise(net.like(source, parts[0].shape))]
    shape = np.stack([np.zeros(part.shape) for part in parts], new_axis).shape
    return net.operator("PACK", parts, net.like(source, shape), axis=new_axis, valuesCount=len(parts))


def plain_slice(net):
    source = block(net)
    begin = [pick(net, 0, between(net, 0, extent - 1)) for extent in source.shape]
    rest = np.subtract(source.shape, begin)
    sizes = [pick(net, -1, -1, between(net, 1, most)) for most in rest]
    output = net.like(source, np.where(np.array(sizes) < 0, rest, sizes))
    return net.operator("SLICE", [source, net.constant(begin), net.constant(sizes)], output)


def strided_slice(net):
    source = block(net, 2)
    begin_mask, end_mask = (between(net, 0, 2 ** len(source.shape) - 1) for _ in range(2))
    shrunk = pick(net, None, between(net, 0, len(source.shape) - 1))
    spans, index = [], []
    for axis, extent in enumerate(source.shape):
        stride = 1 if axis == shrunk else pick(net, 1, 1, 2, 3, -1, -2)
        first, last = sorted(between(net, 0, extent - 1) for _ in range(2))
        begin, end = (first, pick(net, last + 1, 99)) if stride > 0 else (last, first - 1 - extent)
        begin -= pick(net, 0, extent)
        spans.append((begin, end, stride))
        index.append(slice(None if begin_mask >> axis & 1 else begin, None if end_mask >> axis & 1 else end, stride))
    masks = {"beginMask": begin_mask, "endMask": end_mask}
    if shrunk is not None:
        index[shrunk], masks["shrinkAxisMask"] = 0, 1 << shrunk
    output = net.like(source, np.zeros(source.shape)[tuple(index)].shape)
    return net.operator("STRIDED_SLICE", [source, *map(net.constant, zip(*spans, strict=True))], output, **masks)


def gather(net):
    source = block(net, 2, types=["int8"])
    axis = between(net, 0, len(source.shape) - 1)
    shared = pick(net, 0, between(net, 0, axis))
    shape = (*source.shape[:shared], between(net, 1, 5))
    indices = net.constant(net.random.integers(source.shape[axis], size=shape))
    if pick(net, False, True):
        scores = net.input((*shape, source.shape[axis]))
        indices = net.operator(
            "ARG_MAX", [scores, net.constant([-1])], net.tensor(shape, "int32"), outputType=TensorType.INT32
        )
    output = net.like(source, source.shape[:axis] + shape[shared:] + source.shape[axis + 1 :])
    return net.operator("GATHER", [source, indices], output, axis=axis, batchDims=shared)


def resize(net, dtype="int8"):
    kind = pick(net, "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
    source = block(net, 4, types=[dtype])
    size = [pick(net, 2 * extent, between(net, 1, 13)) for extent in source.shape[1:3]]
    options = pick(net, {}, {"alignCorners": True}, {"halfPixelCenters": True})
    output = net.like(source, (source.shape[0], *size, source.shape[3]))
    return net.operator(kind, [source, net.constant(size)], output, **options)


def space_and_depth(net):
    size, (batches, height, width, channels) = between(net, 1, 3), net.random.integers(1, 4, 4)
    space, depth = (batches, height * size, width * size, channels), (batches, height, width, channels * size**2)
    kind, before, after = pick(net, ("SPACE_TO_DEPTH", space, depth), ("DEPTH_TO_SPACE", depth, space))
    source = net.input(before)
    return net.operator(kind, [source], net.like(source, after), blockSize=size)


def space_and_batch(net):
    """TFLite Micro leaves the padding of SPACE_TO_BATCH_ND unset; LiteRT pads with the zero point."""
    axes = between(net, 1, 2)
    sizes, blocks = net.random.integers(1, 4, axes), net.random.integers(3, 6, axes)
    margins, batches, channels = net.random.integers(0, 2, (axes, 2)), between(net, 1, 2), between(net, 1, 5)
    space, batch = (
        (batches, *(sizes * blocks - margins.sum(axis=1)), channels),
        (batches * sizes.prod(), *blocks, channels),
    )
    kind, before, after = pick(net, ("SPACE_TO_BATCH_ND", space, batch), ("BATCH_TO_SPACE_ND", batch, space))
    source = net.input(before)
    return net.operator(kind, [source, net.constant(sizes), net.constant(margins)], net.like(source, after))


def slice_with_new_axes(net):
    source = block(net, 3)
    output = net.like(source, np.zeros(source.shape)[:1, None, ..., -1].shape)
    spans = map(net.constant, ([0, 0, 0, -1], [1, 0, 0, 0], [1, 1, 1, 1]))
    return net.operator("STRIDED_SLICE", [source, *spans], output, newAxisMask=2, ellipsisMask=4, shrinkAxisMask=8)


def repeat(net):
    source = block(net, types=["int8"])
    counts = [pick(net, 1, 2, 3) for _ in source.shape]
    return net.operator("TILE", [source, net.constant(counts)], net.like(source, np.multiply(source.shape, counts)))


def broadcast(net):
    source = block(net, types=["int8"])
    shape = [2, *(pick(net, 1, 3) if extent == 1 else extent for extent in source.shape)]
    return net.operator("BROADCAST_TO", [source, net.constant(shape)], net.like(source, shape))


def wide_resize(net):
    return resize(net, "int16")


def from_shapes(net):
    """Arithmetic on a tensor's shape, which ends as a constant."""
    source = block(net, 2, types=["int8"])
    shape = net.operator("SHAPE", [source], net.tensor((len(source.shape),), "int32"), outType=TensorType.INT32)
    count = net.operator("RANGE", list(map(net.constant, (-7, 3 * shape.size - 7, 3))), net.like(shape, shape.shape))
    kind = pick(net, "DIV", "FLOOR_DIV", "FLOOR_MOD", "FILL", "ZEROS_LIKE")
    inputs = {"FILL": [shape, net.constant(5)], "ZEROS_LIKE": [count]}.get(kind, [count, shape])
    return net.operator(kind, inputs, net.like(shape, source.shape if kind == "FILL" else shape.shape))


IN_MICRO = (
    *(view, transpose, reverse, pad_with_value, mirror, split, uneven_split, repack, plain_slice, strided_slice),
    *(gather, resize, space_and_depth, broadcast),
)
ONLY_IN_LITERT = (space_and_batch, slice_with_new_axes, repeat, wide_resize, from_shapes)
