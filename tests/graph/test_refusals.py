"""Each refusal names the layer, the reason and the way out."""

import numpy as np
import pytest

from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import OPAQUE, Tensor
from claa_mcu.graph.reader import read_model
from tests.support.running import compile_model
from tools.synthetic.network import Network, quantization


def dense(net, activations, weights):
    scale = 0.1 if activations == "uint8" else None
    matrix = net.constant(np.ones((3, 4)), weights, quantization(0.1))
    source, output = net.input((1, 4), activations, scale, 0), net.tensor((1, 3), activations, scale, 0)
    return net.operator("FULLY_CONNECTED", [source, matrix], output)


def unary(net, kind, dtype="int8"):
    return net.operator(kind, [net.input((1, 4), dtype)], net.tensor((1, 4), dtype))


def half_weights(net):
    return net.operator("DEQUANTIZE", [net.constant([1], "float16")], net.tensor((1,), "float32"))


def wrong_shape(net):
    return net.operator("TRANSPOSE", [net.input((2, 3)), net.constant([0, 0])], net.tensor((3, 2)))


FAULTS = {
    "float weights. Convert the float model with calibration data": lambda net: dense(net, "float32", "float32"),
    "hybrid: int8 weights, but float activations. Convert the float": lambda net: dense(net, "float32", "int8"),
    "uint8, as TensorFlow 1 quantized them. Convert the float": lambda net: dense(net, "uint8", "uint8"),
    "float16 weights. Convert the float": half_weights,
    "needs TensorFlow to run. Replace the layer": lambda net: unary(net, "CUSTOM FlexErf"),
    "custom operator, and the file does not say what it computes. Convert": lambda net: unary(net, "CUSTOM Mine"),
    "Ethos-U NPU. Build the .tflite file that was given to Vela": lambda net: unary(net, "CUSTOM ethos-u"),
    "not supported. Build the network from the operators in docs/operators.md": lambda net: unary(net, "CUMSUM"),
    "`unroll=True`": lambda net: unary(net, "WHILE"),
    "The types are `int8 -> int8`. Change the layer": lambda net: unary(net, "HARD_SWISH", "int16"),
    "parameters suit the input": wrong_shape,
}


def refusal_of(model, **options):
    with pytest.raises(ClaaError) as refusal:
        compile_model(model, **options)
    return str(refusal.value)


def test_every_problem_is_listed_at_once_above_its_layers():
    net = Network()
    layers = {words: [make(net) for _ in range(3)] for words, make in FAULTS.items()}
    lines = refusal_of(net.tflite([tensor for tensors in layers.values() for tensor in tensors])).splitlines()
    assert len(lines) == 1 + 4 * len(FAULTS)
    for words, tensors in layers.items():
        (at,) = [index for index, line in enumerate(lines) if words in line]
        assert [line.split(", ")[1] for line in lines[at + 1 : at + 4]] == [repr(tensor.name) for tensor in tensors]


def test_problems_inside_branches_and_at_the_interface_are_listed():
    net = Network()
    x, handle = net.input((1, 4)), Tensor("handle", (1,), OPAQUE)
    net.inputs.append(handle)
    inner = net.tensor((1, 4))
    results = net.branch(net.input((1,), "bool"), lambda: [x], lambda: [net.operator("CUMSUM", [x], inner)])
    message = refusal_of(net.tflite(results))
    assert f"layer 1, {inner.name!r}" in message
    assert "input 1, 'handle'" in message


def test_a_late_call_once_is_refused():
    net = Network()
    x = net.input((4,))
    variable = net.variable(x)
    before = net.operator("READ_VARIABLE", [variable], net.like(x, x.shape))
    net.call_once(lambda: net.operator("ASSIGN_VARIABLE", [net.noise(x)], variable))
    assert "comes before every other use of state" in refusal_of(net.tflite([before]))


def test_a_lack_of_ram_and_of_flash_is_told_at_once():
    net = Network()
    model = net.tflite([net.convolve(net.input((1, 24, 24, 32)), 32, (3, 3))])
    message = refusal_of(model, room={"ram_bytes": 9000, "flash_bytes": 9000})
    assert "bytes of RAM" in message
    assert "bytes of flash" in message
    assert message.count("CONV_2D") == 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty; copy or export it again"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer.*git lfs pull"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), r"Keras \.h5 model.*claa-mcu convert"),
        (b"PK\x03\x04" + bytes(99), r"\.keras model.*claa-mcu convert"),
        (b"\n\n<!DOCTYPE html>", "web page.*raw file"),
        (b"\x89PNG" * 9, "not a TensorFlow Lite model; convert"),
        (b"\x1c\0\0\0TFL3", "cut short or damaged; copy"),
        (None, "cannot read.*name a .tflite file"),
    ],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(content, words, tmp_path):
    if content is not None:
        (tmp_path / "given.tflite").write_bytes(content)
    with pytest.raises(ClaaError, match=words) as refusal:
        read_model(tmp_path / "given.tflite")
    assert "given.tflite" in str(refusal.value)
    assert "\n" not in str(refusal.value)
