"""Transformer blocks with random weights, as claa-mcu exports them and as TensorFlow's converter does."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from claa_mcu.graph.ir import Tensor
from tools.synthetic.network import Network, quantization

# Real activations keep clear of the ends of their range, so their zero points are near the middle.
_USUAL_ZERO_POINT = 5


def transposed(net: Network, source: Tensor, order: Sequence[int]) -> Tensor:
    output = net.like(source, [source.shape[axis] for axis in order])
    return net.operator("TRANSPOSE", [source, net.constant(order)], output)


def swap_heads(net: Network, source: Tensor) -> Tensor:
    """Between (1, tokens, heads, depth) and (1, heads, tokens, depth)."""
    return transposed(net, source, (0, 2, 1, 3))


def channels(net: Network, source: Tensor, start: int, count: int) -> Tensor:
    shape, begin = (*source.shape[:-1], count), [0] * (len(source.shape) - 1) + [start]
    return net.operator("SLICE", [source, net.constant(begin), net.constant(shape)], net.like(source, shape))


def product(net: Network, a: Tensor, b: Tensor, adjoint_a: bool = False, adjoint_b: bool = False) -> Tensor:
    (rows, depth), columns = a.shape[-2:][:: -1 if adjoint_a else 1], b.shape[-2 if adjoint_b else -1]
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)
    output = net.tensor(shape, scale=a.scale * b.scale * 150 * math.sqrt(depth))
    return net.operator("BATCH_MATMUL", [a, b], output, adjX=adjoint_a, adjY=adjoint_b)


def softmax(net: Network, source: Tensor, beta: float = 1.0) -> Tensor:
    return net.operator("SOFTMAX", [source], net.tensor(source.shape, "int8", 1 / 256, -128), beta=beta)


def row_mean(net: Network, source: Tensor, scale: float) -> Tensor:
    output = net.tensor((*source.shape[:-1], 1), scale=scale)
    return net.operator("MEAN", [source, net.constant([-1])], output, keepDims=True)


def layer_norm(net: Network, x: Tensor, mean_ratio: float = 0.6, zero_point: int = _USUAL_ZERO_POINT) -> Tensor:
    centred = net.tensor(x.shape, scale=1.3 * x.scale, zero_point=zero_point)
    net.operator("SUB", [x, row_mean(net, x, mean_ratio * x.scale)], centred)
    return net.operator("L2_NORMALIZATION", [centred], net.tensor(x.shape, "int8", 1 / 128, 0))


def handwritten_layer_norm(net: Network, x: Tensor) -> Tensor:
    mean = row_mean(net, x, 0.6 * x.scale)
    squares = net.operator("SQUARED_DIFFERENCE", [x, mean], net.tensor(x.shape, "int8", 120 * x.scale**2, -128))
    variance = net.tensor(mean.shape, "int8", squares.scale / 2, -128)
    net.operator("MEAN", [squares, net.constant([-1])], variance, keepDims=True)
    steadied = net.operator("ADD", [variance, _scalar(net, variance.scale)], net.like(variance, mean.shape))
    inverse = net.operator("RSQRT", [steadied], net.tensor(mean.shape, "int8", 2e-4 / x.scale, -128))
    normal = net.binary("MUL", net.binary("SUB", x, mean), inverse)
    return net.binary("ADD", net.binary("MUL", normal, _by_channel(net, x)), _by_channel(net, x))


def _scalar(net: Network, value: float) -> Tensor:
    return net.constant([127], "int8", quantization(value / 255, -128))


def _by_channel(net: Network, like: Tensor) -> Tensor:
    return net.noise(net.tensor(like.shape[-1:], scale=0.01))


def gelu(net: Network, x: Tensor) -> Tensor:
    steep = net.operator("MUL", [x, _scalar(net, 1.702)], net.tensor(x.shape, "int8", 1.702 * x.scale, x.zero_point))
    gate = net.operator("LOGISTIC", [steep], net.tensor(x.shape, "int8", 1 / 256, -128))
    return net.operator("MUL", [x, gate], net.tensor(x.shape, "int8", x.scale / 2, -120))


def attend(net: Network, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    tokens, width = values.shape[-2:]
    split = (net.reshape(tensor, (1, tokens, heads, width // heads)) for tensor in (queries, keys, values))
    q, k, v = (swap_heads(net, tensor) for tensor in split)
    scores = product(net, q, k, adjoint_b=True)
    mixed = product(net, softmax(net, scores, 0.05 / scores.scale), v)
    return net.reshape(swap_heads(net, mixed), values.shape)


def block(net: Network, x: Tensor, heads: int, *, rescaled: bool = False, handwritten: bool = False) -> Tensor:
    """Tokens are (1, 1, tokens, width). A `handwritten` block has dense layers and a LayerNorm of nine operators."""
    width, norm = x.shape[-1], handwritten_layer_norm if handwritten else layer_norm

    def project(source: Tensor, units: int) -> Tensor:
        weighting: dict[str, Any] = {"scale": 0.05, "zero_point": _USUAL_ZERO_POINT}
        if handwritten:
            return net.reshape(net.dense(source, units, **weighting), (*x.shape[:-1], units))
        return net.convolve(source, units, **weighting)

    def add(residual: Tensor, update: Tensor) -> Tensor:
        kept = net.binary("MUL", residual, _by_channel(net, x)) if rescaled else residual
        return net.binary("ADD", kept, update)

    normal = norm(net, x)
    both = project(normal, 2 * width)
    mixed = attend(net, channels(net, both, 0, width), channels(net, both, width, width), project(normal, width), heads)
    x = add(x, project(mixed, width))
    return add(x, project(gelu(net, project(norm(net, x), 2 * width)), width))


def shuffled_block(net: Network, stream: Tensor, heads: int) -> Tensor:
    """Half of the channels go through a block, and are then interleaved with the others."""
    tokens, width = stream.shape[-2], stream.shape[-1] // 2
    attended = block(net, channels(net, stream, 0, width), heads, rescaled=True)
    idle = net.operator("QUANTIZE", [channels(net, stream, width, width)], net.like(attended, attended.shape))
    joined = net.operator("CONCATENATION", [attended, idle], net.like(attended, stream.shape), axis=3)
    return net.reshape(transposed(net, net.reshape(joined, (1, tokens, 2, width)), (0, 1, 3, 2)), stream.shape)
