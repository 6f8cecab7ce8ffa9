import shutil

import pytest

from claa_mcu.errors import ClaaError
from tests.support.running import compile_model
from tools.synthetic.network import Network


def small_model():
    net = Network()
    x = net.convolve(net.input((1, 8, 8, 4)), 4, (3, 3))
    return net.tflite([net.binary("ADD", x, net.inputs[0])])


def test_convolutions_call_cmsis_nn_and_the_rest_is_ours(cmsis_nn):
    library = compile_model(small_model(), kernels="cmsis-nn", cmsis_nn=cmsis_nn)
    assert [layer.kernel for layer in library.layers] == ["CMSIS-NN", "table add"]
    names = {path.name for path in library.external_sources}
    assert "arm_convolve_s8.c" in names
    assert "arm_avgpool_s8.c" not in names


def test_a_missing_or_wrong_folder_is_named(tmp_path):
    with pytest.raises(ClaaError, match="--cmsis-nn or CMSIS_NN_PATH"):
        compile_model(small_model(), kernels="cmsis-nn")
    with pytest.raises(ClaaError, match="not a usable CMSIS-NN folder"):
        compile_model(small_model(), kernels="cmsis-nn", cmsis_nn=tmp_path)


def test_a_folder_without_sources_is_named(cmsis_nn, tmp_path):
    shutil.copytree(cmsis_nn / "Include", tmp_path / "Include")
    with pytest.raises(ClaaError, match="no source for arm_convolve_wrapper_s8"):
        compile_model(small_model(), kernels="cmsis-nn", cmsis_nn=tmp_path)
