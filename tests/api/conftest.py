import pytest

from claa_mcu.api.build import build
from claa_mcu.compiler.options import CompileOptions
from tests.device.standins.fixtures import *  # noqa: F403
from tests.support.ladder import ladder_tflite


@pytest.fixture(scope="session")
def ladder(tmp_path_factory):
    """The early-exit network's build, with portable kernels so that the host can run its firmware too."""
    folder = tmp_path_factory.mktemp("ladder")
    (folder / "ladder.tflite").write_bytes(ladder_tflite(validation=(7, 0.25)))
    return build(folder / "ladder.tflite", output=folder / "build", options=CompileOptions("portable"))
