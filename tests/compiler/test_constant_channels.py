import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.compiler.passes.constant_channels import remove_constant_channels
from claa_mcu.graph.reader import parse_model
from tests.support.layers import pick
from tests.support.running import assert_exact
from tools.synthetic.network import Network


def half_dead(net, source, filters, kernel=(1, 1), bias=None, **options):
    """A convolution whose odd filters are all zero."""
    weights = net.random.integers(-100, 100, (filters, *kernel, source.shape[3]))
    weights[1::2] = 0
    return net.convolve(source, filters, kernel, weights=weights, bias=bias, **options)


def depths(model):
    return [operator.output.shape[-1] for operator in remove_constant_channels(parse_model(model)).body.walk()]


def test_constant_channels_leave_a_whole_chain(tmp_path):
    net = Network()
    x = half_dead(net, net.input((1, 8, 8, 4)), 16)
    x = net.convolve(x, 16, (3, 3), depthwise=True, padding=Padding.VALID)
    x = net.reshape(net.pool("AVERAGE_POOL_2D", x, (6, 6), (1, 1)), (1, 16))
    model = net.tflite([net.dense(x, 5)])
    assert depths(model) == [8, 8, 8, 8, 5]
    assert_exact(model, tmp_path)


@pytest.mark.parametrize(("bias", "depth"), [(-(10**5), 8), (10**4, 16)])
def test_before_padding_only_a_channel_at_the_zero_point_is_constant(bias, depth, tmp_path):
    net = Network()
    x = half_dead(net, net.input((1, 5, 5, 4), zero_point=0), 16, bias=[0, bias] * 8, activation=Activation.RELU)
    model = net.tflite([net.convolve(x, 4, (3, 3))])
    assert depths(model) == [depth, 4]
    assert_exact(model, tmp_path)


def test_a_tensor_with_another_reader_keeps_its_channels():
    net = Network()
    x = half_dead(net, net.input((1, 5, 5, 4)), 16)
    assert depths(net.tflite([net.convolve(x, 4), x])) == [16, 4]


def test_channels_that_no_filter_reads_are_not_computed(tmp_path):
    net = Network()
    weights = net.random.integers(-100, 100, (4, 3, 3, 16))
    weights[..., 3:] = 0
    model = net.tflite([net.convolve(net.convolve(net.input((1, 5, 5, 4)), 16), 4, (3, 3), weights=weights)])
    assert depths(model) == [4, 4]
    assert_exact(model, tmp_path)


def test_random_pruned_chains_are_exact(tmp_path):
    net, outputs = Network(), []
    for _ in range(12):
        x = net.input((1, 9, 9, 3))
        for _ in range(3):
            padding, activation = pick(net, Padding.SAME, Padding.VALID), pick(net, Activation.NONE, Activation.RELU)
            x = half_dead(
                net, x, pick(net, 9, 12, 16), pick(net, (1, 1), (2, 2)), padding=padding, activation=activation
            )
            if pick(net, True, False):
                x = net.convolve(x, x.shape[3], (2, 2), depthwise=True, padding=padding, activation=activation)
        outputs.append(x)
    model = net.tflite(outputs)
    assert sum(depths(model)) < np.sum([operator.output.shape[-1] for operator in parse_model(model).body.walk()])
    assert_exact(model, tmp_path)
