"""A deadline is kept with times taken on one input, so other inputs must not take longer."""

import numpy as np
import pytest

from claa_mcu.graph.reader import parse_model
from tests.support.running import assert_exact, compile_model, emulator, on_emulator, on_host
from tools.synthetic import transformer
from tools.synthetic.network import Network


def normalized(net, x):
    return net.operator("L2_NORMALIZATION", [x], net.tensor(x.shape, "int8", 1 / 128, 0))


@pytest.mark.parametrize("kernels", ["native", "portable"])
def test_flat_faint_and_saturated_data_take_the_same_time(kernels, tmp_path):
    net, shape = Network(), (4, 256)
    x, real, wide = net.input(shape, "int8", 0.2, 0), net.input(shape, "float32"), net.input(shape, "int16", 0.001)
    outputs = [
        normalized(net, x),
        transformer.layer_norm(net, x),
        net.operator("LOG_SOFTMAX", [x], net.tensor(shape, "int8", 1 / 16, 127)),
        net.operator("PRELU", [x, net.noise(net.tensor(shape[1:], scale=0.01))], net.tensor(shape)),
        net.operator("LEAKY_RELU", [wide], net.like(wide, shape), alpha=0.1),
        net.operator("SOFTMAX", [real], net.tensor(shape, "float32"), beta=1.0),
        net.operator("LOGISTIC", [real], net.tensor(shape, "float32")),
    ]
    model = net.tflite(outputs)
    graph, noise = parse_model(model), net.random.integers(-127, 128, shape)
    device = emulator(compile_model(model, kernels=kernels), graph, tmp_path, timed=True)
    patterns = noise, 0 * noise, noise // 40, 127 * np.sign(noise), abs(noise)
    cycles = np.array([device.run([each.astype(t.dtype) for t in graph.inputs]).layer_cycles for each in patterns])
    np.testing.assert_array_less(cycles.max(axis=0), cycles.min(axis=0) * (1 + 1 / 64))


@pytest.mark.parametrize(("run", "kernels"), [(on_emulator, "native"), (on_host, "portable")])
def test_normalization_is_exact_at_every_shift(run, kernels, tmp_path):
    """Depths 127 and 128 lie either side of 2^21 in squares. Each row is a little louder than the one before."""
    net, outputs, sample = Network(), [], []
    for rows, depth, zero_point in ((96, 127, 0), (96, 128, 0), (64, 700, 127), (4, 2**15, -128)):
        outputs.append(normalized(net, net.input((rows, depth), zero_point=zero_point)))
        loudness = np.geomspace(0.4 if depth < 2**15 else 60, 2000, rows)[:, None]
        values = np.rint(loudness * net.random.uniform(-1, 1, (rows, depth)) + zero_point)
        values[-1] = 127 if zero_point < 0 else -128
        values[-1, :255] = np.arange(-128, 127)[:depth] if depth > 255 else -128
        sample.append(values.clip(-128, 127).astype(np.int8))
    sample[0][0, 0] = 1
    assert_exact(net.tflite(outputs), tmp_path, run, samples=[sample], kernels=kernels, optimize="ram")
