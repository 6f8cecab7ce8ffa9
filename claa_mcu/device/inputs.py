"""Checks what a device is given against what its model takes."""

from collections.abc import Sequence

import numpy as np

from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Tensor


def checked_inputs(declared: Sequence[Tensor], given: Sequence[Array]) -> list[Array]:
    """The arrays in the declared shapes. Only their types and sizes have to match."""
    arrays = [np.asarray(array) for array in given]
    if [(array.dtype, array.size) for array in arrays] != [(tensor.dtype, tensor.size) for tensor in declared]:
        wanted = ", ".join(tensor.describe() for tensor in declared)
        found = ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays) or "nothing"
        raise ClaaError(f"the model takes {wanted} but was given {found}; convert the data to match")
    return [array.reshape(tensor.shape) for array, tensor in zip(arrays, declared, strict=True)]
