"""`measure --report`."""

import csv
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

from claa_mcu.api.build import build
from claa_mcu.device.activations import activations
from claa_mcu.device.feeding import data_inputs, with_threshold
from claa_mcu.device.litert import LiteRT
from claa_mcu.graph.reader import read_model
from tests.device.standins.fixtures import measured
from tests.support.ladder import SHAPE, ladder_images, ladder_tflite
from tools.synthetic.network import Network

AWKWARD_NAMES = ("<script>x</script>", r"$\frac{$ & $x$", "=1+1", "猫\x00")


def report(model, tmp_path, classes):
    """For the Raspberry Pi, which needs no compiling."""
    (tmp_path / "model.tflite").write_bytes(model)
    np.savez(tmp_path / "data.npz", x=ladder_images(400), y=np.arange(400) % classes)
    build(tmp_path / "model.tflite", "rpi4b", tmp_path / "build")
    files = ["--csv", tmp_path / "rows.csv", "--report", tmp_path / "page.html"]
    measured(tmp_path / "build", "--samples", 400, "--data", tmp_path / "data.npz", *files)
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def figure_texts(page):
    figures = map(ElementTree.fromstring, re.findall(r"<svg.*?</svg>", page, re.DOTALL))
    return [text.text for figure in figures for text in figure.iterfind(".//{*}text")]


def test_an_early_exit_model_gets_every_figure_and_its_class_names_stay_text(tmp_path):
    page = report(ladder_tflite(AWKWARD_NAMES), tmp_path, 4)
    assert re.findall("<h2>(.*)</h2>", page) == [
        *("Latency", "Skipped layers", "Routes and exit depths", "Gates by class"),
        *("Confusion matrix", "Activations", "Cost by layer"),
    ]
    assert {*AWKWARD_NAMES[:3], "猫?", "block 3"} <= set(figure_texts(page))
    assert "<script" not in page and not re.search(r'(href|src)="(?!#|data:)', page)
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        assert [row["label_name"] for row in csv.DictReader(file)][:4] == [*AWKWARD_NAMES[:2], "'=1+1", "猫?"]


def test_a_plain_model_with_200_classes_gets_a_small_page(tmp_path):
    net = Network()
    features = net.convolve(net.input((1, *SHAPE), scale=1 / 255, zero_point=-128), 4, (3, 3))
    page = report(net.tflite([net.dense(net.reshape(features, (1, features.size)), 200)]), tmp_path, 200)
    assert re.findall("<h2>(.*)</h2>", page) == ["Latency", "Confusion matrix", "Activations", "Cost by layer"]
    assert len(figure_texts(page)) < 150 and len(page) < 500_000 and "<td>199</td>" in page


def test_a_layer_has_activations_just_when_it_ran(ladder):
    graph = read_model(ladder.model_path)
    samples = [with_threshold(graph, each, 0.25) for each in data_inputs(graph, ladder_images(20))]
    flags = np.concatenate([LiteRT(ladder.model_path).run(inputs).outputs[1] for inputs in samples])
    _stem, *gated, _scores = activations(graph, samples)
    np.testing.assert_array_equal(np.transpose([layer.maps.any(axis=(1, 2)) for layer in gated]), flags[:, 1:])


def test_the_help_loads_neither_matplotlib_nor_the_compiler():
    code = "import sys; from claa_mcu.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "claa_mcu.cli.calibrate" in loaded and not {"matplotlib", "claa_mcu.compiler.kernels"} & set(loaded)
