"""`--io int8`."""

import numpy as np
import pytest

from claa_mcu.graph.boundary import opened_model
from claa_mcu.graph.reader import parse_model, read_model
from tests.device.standins.fixtures import cli, measured
from tests.support.oracle import micro_outputs, random_inputs
from tools.synthetic.network import Network


def wrapped(outer):
    """A dense layer between conversions, and the same layer bare."""
    models = []
    for is_wrapped in (True, False):
        net = Network()
        inner = net.tensor((1, 9))
        source, result = (
            net.tensor(shape, outer, None if outer == "float32" else 0.01, 0) for shape in ((1, 9), (1, 4))
        )
        net.inputs.append(source if is_wrapped else inner)
        scores = net.dense(net.operator("QUANTIZE", [source], inner) if is_wrapped else inner, 4)
        kind = "DEQUANTIZE" if outer == "float32" else "QUANTIZE"
        models.append(net.tflite([net.operator(kind, [scores], result) if is_wrapped else scores]))
    return models


@pytest.mark.parametrize("outer", ["float32", "uint8", "int16"])
def test_what_is_left_is_the_network_inside(outer, tmp_path):
    model, bare = wrapped(outer)
    (tmp_path / "wrapped.tflite").write_bytes(model)
    with opened_model(tmp_path / "wrapped.tflite", "int8") as (path, graph):
        assert [operator.kind for operator in graph.body.walk()] == ["FULLY_CONNECTED"]
        samples = random_inputs(graph)
        expected = micro_outputs(bare, parse_model(bare), samples)
        np.testing.assert_array_equal(micro_outputs(path.read_bytes(), graph, samples), expected)


def test_a_conversion_whose_float_side_is_used_stays(tmp_path):
    net = Network()
    real = net.operator("DEQUANTIZE", [net.input((1, 4))], net.tensor((1, 4), "float32"))
    (tmp_path / "tail.tflite").write_bytes(net.tflite([real, net.operator("LOGISTIC", [real], net.like(real, (1, 4)))]))
    with opened_model(tmp_path / "tail.tflite", "int8") as (path, _):
        assert path == tmp_path / "tail.tflite"


def test_build_measure_and_export_agree_on_the_int8_interface(tmp_path):
    (tmp_path / "wrapped.tflite").write_bytes(wrapped("float32")[0])
    assert cli("build", tmp_path / "wrapped.tflite", "--io", "int8", "-o", tmp_path / "build").exit_code == 0
    graph = read_model(tmp_path / "build/model.tflite")
    assert [tensor.dtype for tensor in (*graph.inputs, *graph.outputs)] == [np.int8, np.int8]
    assert measured(tmp_path / "build", "--emulate", "--samples", 3)["mismatches"] == 0
    cli("export", tmp_path / "wrapped.tflite", "--io", "int8", "--format", "cmake", "-o", tmp_path / "project")
    assert "Input 0: int8[1, 9]" in (tmp_path / "project/src/dsp/model.h").read_text()
