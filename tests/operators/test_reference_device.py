"""The reference that users get agrees with TFLite Micro, and `measure` and the self-tests accept what is right."""

import subprocess

import numpy as np
import pytest

from claa_mcu.api.export import export
from claa_mcu.device.reference import beyond_litert, open_reference
from claa_mcu.graph.reader import parse_model
from tests.device.standins.fixtures import cli, measured
from tests.support import elementwise_layers, moving_layers, weighted_layers
from tests.support.oracle import micro_outputs, random_inputs
from tests.support.running import need
from tools.synthetic.network import Network

# LiteRT wants a version number on BROADCAST_TO, which the converter writes and the test networks do not.
MAKERS = [*elementwise_layers.IN_MICRO, *moving_layers.IN_MICRO, *weighted_layers.IN_MICRO]
MAKERS.remove(moving_layers.broadcast)


def test_litert_is_exact_wherever_it_is_chosen(tmp_path):
    chosen = 0
    for seed, make in enumerate(MAKERS * 8):
        net = Network(seed)
        model = net.tflite([make(net)])
        if not beyond_litert(graph := parse_model(model)):
            (tmp_path / "layer.tflite").write_bytes(model)
            reference, samples = open_reference(tmp_path / "layer.tflite", graph), random_inputs(graph, 2)
            for sample, (expected,) in zip(samples, micro_outputs(model, graph, samples), strict=True):
                np.testing.assert_array_equal(reference.run(sample).outputs[0].ravel(), expected.ravel(), make.__name__)
            chosen += 1
    assert chosen > 6 * len(MAKERS)


def float_tail(net):
    real = net.operator("DEQUANTIZE", [net.input((9, 30))], net.tensor((9, 30), "float32"))
    return net.operator("SOFTMAX", [real], net.like(real, real.shape), beta=1.0)


@pytest.mark.parametrize("make", [weighted_layers.lstm, float_tail])
def test_a_right_build_passes_measure_and_its_self_test(make, tmp_path):
    net, path = Network(), tmp_path / "given.tflite"
    path.write_bytes(net.tflite([make(net)]))
    cli("build", path, "-o", tmp_path / "build")
    assert measured(tmp_path / "build", "--emulate", "--samples", 5)["mismatches"] == 0
    sources = export(path, "cmake", output=tmp_path / "project") / "src"
    (tmp_path / "main.c").write_text("int model_self_test(void); int main(void) { return model_self_test(); }")
    files = [*sources.glob("*.c"), "main.c"]
    subprocess.run([need("gcc"), "-Wall", "-Wextra", "-Werror", *files], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"], check=False).returncode == 0
