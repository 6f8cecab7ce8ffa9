"""Read the pickles of CIFAR's Python version without calling anything that they name."""

import io
import pickle
from typing import Any

from claa_mcu.errors import ClaaError

_ARRAY_PARTS = ("_reconstruct", "ndarray", "dtype")


class ArrayBytes:
    """Stands in for NumPy's array and dtype, and keeps only the array's bytes, the last item of its state."""

    content = b""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.content = state[-1]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module.partition(".")[0] == "numpy" and name in _ARRAY_PARTS:
            return ArrayBytes
        raise ClaaError(f"it holds a pickle that would run {module}.{name}; use the official files")


def load_inert(content: bytes) -> Any:
    return _Unpickler(io.BytesIO(content), encoding="bytes").load()
