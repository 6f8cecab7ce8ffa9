"""IF: results, nesting, and the memory of both ways through."""

import itertools

import numpy as np
import pytest

from claa_mcu.graph.metadata import Metadata
from claa_mcu.graph.reader import parse_model
from tests.support.oracle import random_inputs
from tests.support.running import assert_exact, compile_model, emulator, on_host
from tools.synthetic.network import Network


def nested_network():
    net = Network()
    image, first, second = net.input((1, 6, 6, 8)), net.input((1,), "bool"), net.input((1,), "bool")
    features = net.convolve(image, 8, (3, 3))
    fixed = net.constant(net.random.integers(-128, 128, features.shape), "int8", features.quantization)

    def residual():
        return net.binary("ADD", net.convolve(features, 8, (3, 3)), features)

    def inner():
        computed, outer = net.branch(second, lambda: [residual(), features], lambda: [fixed, residual()])
        return [net.reshape(computed, features.shape), outer]

    chosen, other = net.branch(first, inner, lambda: [residual()] * 2)
    model = net.tflite([net.binary("ADD", chosen, features), other, chosen])
    flags = itertools.product(np.array([[True], [False]]), repeat=2)
    samples = [[pixels, *pair] for pair in flags for pixels, *_ in random_inputs(parse_model(model), 1)[:2]]
    return model, samples


def test_nested_branches_may_return_outer_tensors_constants_views_and_repeats(kernel_set, tmp_path):
    model, samples = nested_network()
    assert_exact(model, tmp_path, samples=samples, **kernel_set)


def test_branches_are_clean_under_sanitizers(tmp_path):
    model, samples = nested_network()
    assert_exact(model, tmp_path, on_host, samples=samples, kernels="portable")


@pytest.mark.parametrize(
    ("route", "is_output", "is_optional"),
    [("direct", True, True), ("sliced", True, False), ("negated", True, False), ("negated", False, True)],
)
def test_an_if_is_optional_only_if_a_cut_leaves_no_flag_that_says_it_ran(route, is_output, is_optional):
    net, count = Network(), 3 if route == "sliced" else 1
    x, threshold, scores = net.input((8,)), net.input((1,), "int16", 1 / 256), net.input((count,), "int32")
    level = net.operator("CAST", [threshold], net.tensor((1,), "int32"))
    condition = flags = net.operator("GREATER_EQUAL", [scores, level], net.tensor((count,), "bool"))
    for at in range(count):
        if route == "sliced":
            condition = net.operator("SLICE", [flags, net.constant([at]), net.constant([1])], net.tensor((1,), "bool"))
        elif route == "negated":
            condition = net.operator("LOGICAL_NOT", [flags], net.tensor((1,), "bool"))
        (x,) = net.branch(condition, *[lambda x=x: [x]] * 2)
    model = net.tflite([x, flags] if is_output else [x], Metadata(tau=0.0))
    assert compile_model(model).branching.optional == (is_optional,) * count


def test_a_skipped_block_costs_only_its_gate_and_the_pass_through(tmp_path):
    net = Network()
    image, threshold = net.input((1, 16, 16, 16)), net.input((1,), "int16", 1 / 256)
    level = net.operator("CAST", [threshold], net.tensor((1,), "int32"))
    gate = net.operator("GREATER_EQUAL", [net.constant([128]), level], net.tensor((1,), "bool"))
    (result,) = net.branch(
        gate,
        lambda: [net.binary("ADD", net.convolve(image, 16, (3, 3)), image)],
        lambda: [net.operator("QUANTIZE", [image], net.tensor(image.shape))],
    )
    model = net.tflite([result], Metadata(tau=0.5))
    library = compile_model(model)
    device = emulator(library, parse_model(model), tmp_path, timed=True)

    def ran(tau):
        cycles = device.run([np.zeros(image.shape, np.int8), np.array([tau], np.int16)]).layer_cycles
        return [layer.operator for layer, spent in zip(library.layers, cycles, strict=True) if spent]

    assert ran(128) == ["CAST", "GREATER_EQUAL", "CONV_2D", "ADD"]
    assert ran(129) == ["CAST", "GREATER_EQUAL", "QUANTIZE"]
    # The sum overwrites the block's input, although the other branch reads that too.
    assert library.layers[3].ram_bytes < 3 * image.nbytes
