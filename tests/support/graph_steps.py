"""Steps that grow a graph. Each takes an image and the values made so far, and gives another image."""

import numpy as np

from tests.support.elementwise_layers import rescaled
from tests.support.layers import ACTIVATIONS, between, pick
from tests.support.weighted_layers import product_output
from tools.synthetic.network import Network

_LARGE = 1500


def convolve(net, x, earlier):
    kernel, stride = pick(net, (1, 1), (3, 3), (2, 3)), pick(net, (1, 1), (1, 1), (2, 1))
    if pick(net, False, False, True):
        return net.convolve(x, x.shape[3], kernel, stride=stride, depthwise=True)
    return net.convolve(x, pick(net, 3, 4, 8), kernel, stride=stride, activation=pick(net, *ACTIVATIONS[:3]))


def padded_pool(net, x, earlier):
    padded = net.pad(x, [(0, 0), (1, between(net, 0, 1)), (between(net, 0, 1), 1), (0, 0)])
    return net.pool(pick(net, "MAX_POOL_2D", "AVERAGE_POOL_2D"), padded, (2, 2), pick(net, (1, 1), (2, 2)))


def combine(net, x, earlier):
    constants = (net.noise(net.tensor(shape, x.dtype.name)) for shape in ((), x.shape[3:]))
    other = pick(net, *constants, *(value for value in earlier if value.shape == x.shape))
    return net.binary(pick(net, "ADD", "SUB"), *pick(net, (x, other), (other, x)))


def activate(net, x, earlier):
    kind = pick(net, "RELU", "LEAKY_RELU", "QUANTIZE")
    return net.operator(kind, [x], rescaled(net, x), **{"alpha": 0.3} if kind == "LEAKY_RELU" else {})


def excite(net, x, earlier):
    means = net.operator("MEAN", [x, net.constant([1, 2])], net.like(x, (1, 1, 1, x.shape[3])), keepDims=True)
    quantization = (1 / 256, -128) if x.dtype == "int8" else (2**-15, 0)
    logits = net.convolve(means, x.shape[3], scale=4 / np.iinfo(x.dtype).max)
    gate = net.operator("LOGISTIC", [logits], net.tensor(means.shape, x.dtype.name, *quantization))
    return net.operator("MUL", [x, gate], rescaled(net, x))


def transpose(net, x, earlier):
    order = [0, *net.random.permutation([1, 2, 3])]
    return net.operator("TRANSPOSE", [x, net.constant(order)], net.like(x, np.array(x.shape)[order]))


def crop(net, x, earlier):
    begin, axis = np.zeros(4, int), between(net, 1, 3)
    begin[axis] = between(net, 0, x.shape[axis] // 2)
    return net.operator("SLICE", [x, net.constant(begin), net.constant([-1] * 4)], net.like(x, x.shape - begin))


def join(net, x, earlier):
    if x.size > _LARGE:
        return x
    other = pick(net, *(value for value in earlier if value.shape == x.shape))
    other, axis = net.operator("QUANTIZE", [other], net.like(x, x.shape)), between(net, 1, 3)
    shape = np.concatenate([np.zeros(x.shape)] * 2, axis).shape
    return net.operator("CONCATENATION", [x, other], net.like(x, shape), axis=axis)


def attend(net, x, earlier):
    output = product_output(net, (*x.shape[:3], x.shape[2]), x, x, x.shape[3])
    product = net.operator("BATCH_MATMUL", [x, x], output, adjY=True)
    # A view with an ordinary scale, so that scales do not square again and again.
    return net.operator("RESHAPE", [product, net.constant(output.shape)], net.tensor(output.shape, x.dtype.name))


def delay(net, x, earlier):
    """What the tensor held on the call before."""
    variable = net.variable(x)
    before = net.operator("READ_VARIABLE", [variable], net.like(x, x.shape))
    net.operator("ASSIGN_VARIABLE", [x], variable)
    return net.binary("ADD", before, x)


def branch(net, x, earlier):
    flags = [tensor for tensor in net.inputs if tensor.dtype == bool]

    def side():
        return [pick(net, combine, activate, excite, branch, lambda *_: x, lambda *_: x)(net, x, earlier)]

    return net.branch(pick(net, *flags), side, side)[0]


STEPS = (convolve, combine, activate, padded_pool, excite, transpose, crop, join, attend, delay, branch)


def grown(seed, dtype, steps):
    """Every value that no step took is an output."""
    net = Network(seed)
    values = [net.input((1, between(net, 1, 9), between(net, 1, 9), pick(net, 3, 4, 8)), dtype)]
    net.input((1,), "bool"), net.input((1,), "bool")
    taken = set()
    for step in steps:
        source = pick(net, values[-1], values[-1], pick(net, *values))
        if (result := step(net, source, values)) is not source:
            taken.add(source)
            values.append(result)
    return net.tflite([value for value in values if value not in taken])
