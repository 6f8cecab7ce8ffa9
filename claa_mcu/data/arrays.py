"""NumPy's own files. Pickles stay switched off, so a file cannot run code."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claa_mcu.data.samples import Samples, Split
from claa_mcu.errors import ClaaError


def read_arrays(path: Path, split: Split) -> Samples:
    """Read `x_<split>` and `y_<split>`, or else `x` and `y`, of an `.npz`; an `.npy` is inputs with no labels."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            return _samples({"x": stored} if isinstance(stored, np.ndarray) else stored, split, path)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ClaaError(
            f"{path} is damaged or holds pickled objects; write plain numeric arrays with numpy.savez"
        ) from error


def _samples(arrays: Mapping[str, NDArray[Any]], split: Split, path: Path) -> Samples:
    suffix = f"_{split}" if f"x_{split}" in arrays else ""
    if f"x{suffix}" not in arrays:
        raise ClaaError(
            f"{path} has no array x_{split} or x (it has {', '.join(arrays) or 'none'}); "
            "name the arrays x_train, y_train, x_test and y_test"
        )
    inputs = arrays[f"x{suffix}"]
    if inputs.dtype.kind not in "buif" or inputs.ndim == 0 or inputs.size == 0 or not np.isfinite(inputs).all():
        raise ClaaError(f"{path} holds no usable samples; save finite numbers with the sample axis first")
    if inputs.dtype == np.uint8 and inputs.ndim == 3:
        inputs = inputs[..., np.newaxis]
    names = tuple(map(str, arrays["class_names"].ravel())) if "class_names" in arrays else ()
    if f"y{suffix}" not in arrays:
        return Samples(inputs, None, names)
    labels = _class_indices(arrays[f"y{suffix}"], len(inputs), path)
    if names and labels.max() >= len(names):
        raise ClaaError(f"{path} has the label {labels.max()} but {len(names)} class_names; name every class")
    return Samples(inputs, labels, names)


def _class_indices(labels: NDArray[Any], count: int, path: Path) -> NDArray[np.int64]:
    if labels.shape[:1] != (count,):
        raise ClaaError(f"{path} has {count} samples but labels of shape {labels.shape}; give each sample one label")
    if labels.dtype.kind in "buif" and labels.ndim <= 2 and labels.size and np.isfinite(labels).all():
        rows = labels.reshape(count, -1)
        indices = rows[:, 0] if rows.shape[1] == 1 else rows.argmax(axis=1)
        if indices.min() >= 0 and (indices == indices.astype(np.int64)).all():
            return indices.astype(np.int64)
    raise ClaaError(f"the labels in {path} are not classes; save whole numbers from 0, or one-hot rows")
