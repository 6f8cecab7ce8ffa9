"""Random layers with weights or state, beyond the int8 convolutions, each on inputs of its own."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.graph.ir import ABSENT
from tests.support.elementwise_layers import spread, width
from tests.support.layers import ACTIVATIONS, between, pick
from tools.synthetic.network import quantization


def typical(tensor):
    """The root mean square of uniform noise, in steps."""
    return 0.6 * np.iinfo(tensor.dtype).max


def product_output(net, shape, a, b, depth):
    return net.tensor(shape, a.dtype.name, a.scale * b.scale * typical(b) * math.sqrt(depth) * spread(net, 0, 0.6))


def bias(net, count, dtype, scale, size=3000):
    return net.constant(net.random.normal(0, size, count), dtype, quantization(scale))


def wide_layer(net):
    """Each way in which TFLite Micro sums int16: in 64 bits, or in 32 with an int32 bias."""
    source = net.input((1, between(net, 1, 5), between(net, 1, 5), between(net, 1, 9)), "int16")
    bias_options = pick(net, {}, {"bias_type": "int32"}, {"has_bias": False})
    weighting = {"activation": pick(net, *ACTIVATIONS), "per_channel": pick(net, False, True), "scale": 2e-4}
    return pick(
        net,
        lambda: net.dense(source, between(net, 1, 9), **weighting, **bias_options),
        lambda: net.convolve(source, between(net, 1, 9), (3, 2), **weighting, **bias_options),
        lambda: net.convolve(source, source.shape[3] * pick(net, 1, 2), (3, 3), depthwise=True, **weighting),
    )()


def wide_pool(net):
    source = net.input((1, between(net, 3, 7), between(net, 3, 7), between(net, 1, 8)), "int16")
    kind, padding = pick(net, "MAX_POOL_2D", "AVERAGE_POOL_2D"), pick(net, Padding.SAME, Padding.VALID)
    return net.pool(kind, source, (between(net, 1, 3), 3), (2, between(net, 1, 3)), padding)


def transposed_convolution(net, kernel=None, stride=None, padding=None):
    kernel = kernel or (between(net, 1, 5), between(net, 1, 5))
    stride = stride or (between(net, 1, 4), between(net, 1, 4))
    padding = pick(net, Padding.SAME, Padding.VALID) if padding is None else padding
    source = net.input((pick(net, 1, 1, 2), between(net, 1, 5), between(net, 1, 5), between(net, 1, 9)), width(net))
    extents = [
        (size - 1) * step + (1 if padding == Padding.SAME else taps) + between(net, 0, step - 1)
        for size, step, taps in zip(source.shape[1:3], stride, kernel, strict=True)
    ]
    filters = between(net, 1, 6)
    scales = net.random.uniform(0.005, 0.01, pick(net, 1, filters))
    values = net.random.integers(-127, 128, (filters, *kernel, source.shape[3]))
    weights, shape = net.constant(values, "int8", quantization(scales)), (source.shape[0], *extents, filters)
    biases = [bias(net, filters, "int32" if source.dtype == "int8" else "int64", scales * source.scale)]
    return net.operator(
        "TRANSPOSE_CONV",
        [net.constant(shape), weights, source, *pick(net, biases, [])],
        product_output(net, shape, source, weights, 2 * source.shape[3]),
        padding=padding,
        strideH=stride[0],
        strideW=stride[1],
        fusedActivationFunction=pick(net, Activation.NONE, Activation.RELU),
    )


def batch_matmul(net):
    dtype, (rows, depth, columns) = width(net), (between(net, 1, 11) for _ in range(3))
    depth = pick(net, depth, 4 * depth)
    adjoint_x, adjoint_y = pick(net, False, True), pick(net, False, True)
    left, right = pick(net, ((), ()), ((3,), ()), ((2,), (2,)), ((2, 1), (1, 3)), ((1,), (2, 2)))
    a = net.input((*left, *((depth, rows) if adjoint_x else (rows, depth))), dtype)
    b = net.tensor((*right, *((columns, depth) if adjoint_y else (depth, columns))), dtype, None, pick(net, 0, None))
    if pick(net, False, True):
        b = net.noise(b)
    else:
        net.inputs.append(b)
    output = product_output(net, (*np.broadcast_shapes(left, right), rows, columns), a, b, depth)
    return net.operator("BATCH_MATMUL", [a, b], output, adjX=adjoint_x, adjY=adjoint_y)


def dense_with_free_weights(net):
    """Weights that are computed, or have a zero point."""
    source, units = net.input((between(net, 1, 4), between(net, 1, 20)), width(net)), between(net, 1, 9)
    shape = (units, source.shape[1])
    weights = net.input(shape) if pick(net, False, True) else net.noise(net.tensor(shape))
    biases = [bias(net, units, "int32" if source.dtype == "int8" else "int64", source.scale * weights.scale)]
    output = product_output(net, (source.shape[0], units), source, weights, shape[1])
    inputs = [source, weights, pick(net, *biases, ABSENT)]
    return net.operator("FULLY_CONNECTED", inputs, output, fusedActivationFunction=pick(net, *ACTIVATIONS[:3]))


def lstm(net):
    dtype, time_major = width(net), pick(net, False, True)
    batches, steps, depth, units = pick(net, 1, 1, 2), between(net, 1, 5), between(net, 1, 12), between(net, 1, 9)
    outer, most = (steps, batches) if time_major else (batches, steps), np.iinfo(dtype).max
    source = net.input((*outer, depth), dtype, spread(net, -0.3, 0.3) / most)
    hidden = net.variable(net.tensor((batches, units), dtype, 1 / most, pick(net, 0, -3) if dtype == "int8" else 0))
    cell = net.variable(net.tensor((batches, units), "int16", 2.0 ** between(net, -15, -9)))
    matrices = [
        net.noise(net.tensor((units, n), "int8", spread(net, -2.3, -1.7), 0)) for n in [depth] * 4 + [units] * 4
    ]
    biases = [bias(net, units, "int32" if dtype == "int8" else "int64", source.scale * m.scale) for m in matrices[:4]]
    return net.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [source, *matrices, *[ABSENT] * 3, *biases, ABSENT, ABSENT, hidden, cell, *[ABSENT] * 4],
        net.like(hidden, (*outer, units)),
        fusedActivationFunction=Activation.TANH,
        cellClip=pick(net, 0.0, 10.0, 0.7),
        timeMajor=time_major,
    )


def svdf(net):
    rank, units, memory = between(net, 1, 3), between(net, 1, 6), between(net, 1, 6)
    source, dtype = net.input((pick(net, 1, 2), between(net, 1, 12))), pick(net, "int8", "int16")
    features = net.noise(net.tensor((rank * units, source.shape[1]), zero_point=0))
    times = net.noise(net.tensor((rank * units, memory), dtype, 1e-3, 0))
    scale = source.scale * features.scale * (400 if dtype == "int8" else 20)
    state = net.variable(net.tensor((source.shape[0], rank * units * memory), dtype, scale))
    output = net.tensor((source.shape[0], units), scale=scale * times.scale * (200 if dtype == "int8" else 1e6))
    inputs = [source, features, times, bias(net, units, "int32", state.scale * times.scale), state]
    return net.operator("SVDF", inputs, output, rank=rank, fusedActivationFunction=Activation.RELU)


IN_MICRO = (wide_layer, wide_pool, transposed_convolution, batch_matmul, dense_with_free_weights, lstm, svdf)
