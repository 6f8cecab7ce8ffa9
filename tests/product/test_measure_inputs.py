import numpy as np
import pytest
from PIL import Image

import claa_mcu
from tools.synthetic.network import Network


def test_measure_feeds_each_input_its_own_array(tmp_path):
    net = Network()
    a, b = (net.input((1, 4), scale=0.1, zero_point=0) for _ in range(2))
    difference = net.operator("SUB", [a, b], net.like(a, a.shape), fusedActivationFunction=0)
    (tmp_path / "net.tflite").write_bytes(net.tflite([difference]))
    folder, data = claa_mcu.build(tmp_path / "net.tflite", output=tmp_path / "build").folder, tmp_path / "data.npz"
    # The class is right only if the second array, which holds floats, is taken from the first.
    first, second = np.zeros((4, 4), np.int8), -np.eye(4)

    np.savez(data, x0=first, x1=second, y=np.arange(4))
    summary = claa_mcu.measure(folder, 3, data, emulate=True).summary()
    assert (summary["samples"], summary["accuracy"], summary["mismatches"]) == (3, 1, 0)

    for arrays, problem in (({"x": first}, "x0, x1"), ({"x0": first, "x1": second[:2]}, "number of samples")):
        np.savez(data, **arrays)
        with pytest.raises(claa_mcu.ClaaError, match=problem):
            claa_mcu.measure(folder, 3, data, emulate=True)


def test_random_inputs_stay_within_an_embedding(tmp_path):
    net = Network()
    table = net.constant(np.arange(12).reshape(3, 4), "int8", net.tensor(()).quantization)
    rows = net.operator("GATHER", [table, net.input((1, 5), "int32")], net.like(table, (1, 5, 4)), axis=0)
    (tmp_path / "net.tflite").write_bytes(net.tflite([rows]))
    folder = claa_mcu.build(tmp_path / "net.tflite", output=tmp_path / "build").folder
    assert claa_mcu.measure(folder, 3, emulate=True).mismatches == 0


def test_image_files_are_fitted_to_the_models_input(tmp_path):
    net = Network()
    image = net.input((1, 6, 10, 3), scale=1 / 255, zero_point=-128)
    (tmp_path / "net.tflite").write_bytes(net.tflite([net.pool("MAX_POOL_2D", image, (6, 10), (1, 1))]))
    for label, colour in enumerate(("red", "green", "blue")):
        (folder := tmp_path / "photos" / str(label)).mkdir(parents=True)
        Image.new("RGB", (40, 30), colour).save(folder / "photo.png")
    folder = claa_mcu.build(tmp_path / "net.tflite", output=tmp_path / "build").folder
    assert claa_mcu.measure(folder, 3, tmp_path / "photos", emulate=True).summary()["accuracy"] == 1
