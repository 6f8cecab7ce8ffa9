"""Decide what a `--data` value names, and read it."""

import gzip
from pathlib import Path

import numpy as np

from claa_mcu.data.arrays import read_arrays
from claa_mcu.data.samples import Samples, Split
from claa_mcu.errors import ClaaError

_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
_FASHION_CLASSES = (
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
)  # fmt: skip


def load_split(source: str | Path, split: Split) -> Samples:
    """Read one split of a named data set, or of a NumPy file."""
    if source == "fashion-mnist":
        stem = "train" if split == "train" else "t10k"
        images = gzip.decompress((_FASHION_MNIST / f"{stem}-images-idx3-ubyte.gz").read_bytes())
        labels = gzip.decompress((_FASHION_MNIST / f"{stem}-labels-idx1-ubyte.gz").read_bytes())
        return Samples(
            np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28, 1),
            np.frombuffer(labels, np.uint8, offset=8).astype(np.int64),
            _FASHION_CLASSES,
        )
    path = Path(source)
    if not path.is_file():
        raise ClaaError(f"there is no data at {source}; give fashion-mnist, an .npz or an .npy")
    return read_arrays(path, split)
