"""The base of kernels that copy a strip of input rows into scratch, then compute its outputs from there.

The copy puts the inputs in the form that SMLAD wants and holds the padding, so inner loops have no edge cases.
It also frees the input early, so the output can overwrite it.
"""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from claa_mcu.compiler.code import Function, LayerCode
from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.window import Axis, Window
from claa_mcu.graph.ir import Array, Operator, Tensor

# Instructions in a routine's hot loops: the most that the 4 KB instruction cache holds, and a size that saves flash.
ROOMY_CODE, COMPACT_CODE = 840, 160
# Cycles to read a byte from flash through the ART accelerator, and how many of them it keeps.
STREAMED_BYTE_CYCLES, ART_BYTES = 0.25, 1900
CALL_CYCLES, LOOP_EXIT_CYCLES = 35, 8
_CACHE_LINES, _LINE_BYTES, _MISS_CYCLES = 128, 32, 16


def single_image(operator: Operator) -> Convolution | None:
    """The layer as an int8 convolution of one image, with as many rows as the same memory can be read as."""
    layer = Convolution.of(operator)
    window, unit = layer.window, Axis(1, 1)
    if layer.source.dtype != np.int8:
        return None
    if window.rows.is_pointwise and window.columns.is_pointwise:
        return replace(layer, window=Window(1, Axis(window.pixels, window.pixels), unit))
    if window.batches > 1:
        return None
    if window.rows.is_pointwise and window.rows.inputs == 1:
        return replace(layer, window=Window(1, window.columns, unit), weights=layer.weights.swapaxes(1, 2))
    return layer


def strip_heights(rows: int, multiple: int = 1) -> list[int]:
    """A spread of heights in multiples of `multiple`, with all the rows at once as the last."""
    even_splits = {-(-rows // (strips * multiple)) * multiple for strips in (2, 3, 4, 6, 8, 12, 16)}
    spread = {multiple * count for count in (1, 2, 3, 4, 6, 12, 18, 24, 36, 48, 96)}
    return [*sorted(height for height in even_splits | spread if height < rows), rows]


def balanced_unroll(count: int, most: int) -> int:
    """An unrolling of at most `most` that leaves little over after the loop."""
    most = max(most, 1)
    return min(range(1, min(most, count) + 1), key=lambda n: (n + count % n > most, count // n + count % n / most))


def as_words(*parts: Array) -> Array:
    """Join arrays of integers into one stream of 32-bit words."""
    return np.concatenate([part.ravel().astype(np.uint32) for part in parts])


def halfword_pairs(values: Array) -> Array:
    """Pack neighbours along the last axis, the first in the low half."""
    return np.ascontiguousarray(values, "<i2").view("<u4")


class StripKernel(Kernel):
    def __init__(self, operator: Operator, layer: Convolution, height: int) -> None:
        super().__init__(operator)
        self.layer, self.height = layer, height
        self.rows, self.columns = layer.window.rows, layer.window.columns

    @abstractmethod
    def strip_routine(self, height: int) -> Function:
        """The routine that computes this many output rows from the scratch."""

    @property
    def macs(self) -> int:
        return self.layer.macs

    @cached_property
    def strips(self) -> dict[int, int]:
        """How many strips there are of each height."""
        full, rest = divmod(self.rows.outputs, self.height)
        return {self.height: full, rest: 1} if rest else {self.height: full}

    @property
    def input_row_bytes(self) -> int:
        return self.columns.inputs * self.layer.channels

    @property
    def output_row_bytes(self) -> int:
        return self.columns.outputs * self.layer.filters

    def lead(self, source: Tensor) -> int | None:
        # What one strip writes must end before the first row that the next one reads.
        starts = np.arange(self.height, self.rows.outputs, self.height)
        first_read = np.maximum(starts * self.rows.stride - self.rows.pad, 0)
        return int(np.max(starts * self.output_row_bytes - first_read * self.input_row_bytes, initial=-source.nbytes))

    def cache_stalls(self, tensor: Tensor) -> float:
        # A strip's outputs are written a filter or two at a time, so all its lines have to stay in the cache.
        filters = self.layer.filters
        lines = self.height * self.columns.outputs * min(filters / _LINE_BYTES, 1)
        usable = _CACHE_LINES // max(math.gcd(filters, 1024) // _LINE_BYTES, 1)
        thrashes = tensor is self.layer.output and lines > 0.8 * usable
        return tensor.size * _MISS_CYCLES / 2 if thrashes else super().cache_stalls(tensor)

    def render(self, code: LayerCode, template: str, **values: object) -> str:
        full, *short = map(self.strip_routine, self.strips)
        return code.render(
            f"native/{template}",
            input=self.layer.source,
            output=self.layer.output,
            kernel=self,
            full_strip=full,
            last_strip=short[0] if short else None,
            **values,
        )
