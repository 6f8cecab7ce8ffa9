"""A layer's constants as one stream of 32-bit words, in the order that its routine reads them."""

import numpy as np

from claa_mcu.graph.ir import Array


def as_words(*parts: Array) -> Array:
    """Join arrays of integers, keeping the low 32 bits of each."""
    return np.concatenate([part.ravel().astype(np.uint32) for part in parts])


def halfword_pairs(values: Array) -> Array:
    """Pack neighbours along the last axis, the first in the low half."""
    return np.ascontiguousarray(values, "<i2").view("<u4")
