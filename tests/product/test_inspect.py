import re

from click.testing import CliRunner

import claa_mcu
from claa_mcu.cli import main
from tools.synthetic.network import Network


def test_each_layer_shows_its_kernel_macs_cycles_ram_and_flash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = Network()
    features = net.convolve(net.input((1, 8, 8, 4)), 8)
    (tmp_path / "net.tflite").write_bytes(net.tflite([net.convolve(features, 8, (3, 3), depthwise=True)]))
    result = CliRunner().invoke(main, ["inspect", "net.tflite"])
    assert result.exit_code == 0, result.output
    figures = r" +[\d,]+ +[\d.]+ +[\d,]+ +[\d,]+\n"
    assert re.search(r"0 +CONV_2D +int8\[1, 8, 8, 8\] +direct product +2,048" + figures, result.output)
    assert re.search(r"1 +DEPTHWISE_CONV_2D .* paired-row depthwise +4,608" + figures, result.output)
    assert "modelled" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["net.tflite"]


def test_both_branches_of_every_gate_are_timed():
    record = claa_mcu.inspect()
    # A copy that the memory plan puts in place compiles to nothing.
    timed = zip(record.layers, record.layer_cycles_modelled, strict=True)
    assert all(cycles or layer.operator == "COPY" for layer, cycles in timed)
    assert record.cycles_modelled_min < record.cycles_modelled_max
    assert 0.99 < sum(record.layer_cycles_modelled) / record.cycles_modelled_max < 1.05
