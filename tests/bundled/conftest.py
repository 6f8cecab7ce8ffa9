import runpy

import pytest

from claa_mcu.data import Samples, load_split
from claa_mcu.data.named import PUBLICATIONS


@pytest.fixture(scope="session")
def fashion_mnist():
    if not PUBLICATIONS["fashion-mnist"].installed.is_dir():
        pytest.skip("needs Debian's dataset-fashion-mnist")
    return load_split("fashion-mnist", "test")


@pytest.fixture(scope="session")
def cifar10(shared):
    sheets = runpy.run_path(shared / "data" / "unpack_cifar10.py")
    return Samples(sheets["images"]("test"), sheets["labels"]("test").ravel())


@pytest.fixture(scope="session")
def tiny_imagenet():
    return load_split("tiny-imagenet", "test")
