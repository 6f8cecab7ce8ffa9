"""Convolutions and dense layers as a direct matrix product, at one SMLAD a cycle."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function, LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.convolution import CONVOLUTIONS, Convolution
from claa_mcu.compiler.kernels.native import strips
from claa_mcu.compiler.kernels.native.patches import LARGEST_PATCH, Patches
from claa_mcu.compiler.kernels.native.requantizer import LEAST_EXTRA_BITS, PARAMETER_WORDS, Requantizer, folded_bias
from claa_mcu.compiler.kernels.native.strips import StripKernel, as_words, balanced_unroll, halfword_pairs
from claa_mcu.compiler.kernels.native.tile import Tile, TileShape, split
from claa_mcu.compiler.kernels.native.widening import (
    GROUP,
    GROUP_BYTES,
    PACKED_BITS,
    PACKED_OFFSET,
    WideRows,
    group_count,
)
from claa_mcu.graph.ir import Array, Operator

_SHAPES = (TileShape(3, 2), TileShape(2, 2), TileShape(1, 6))
_DATA_CACHE_BYTES, _CACHED_FLASH_BYTE_CYCLES = 3500, 0.44


@dataclass(frozen=True)
class Stride:
    """A run of `count` things in scratch, `step` bytes apart."""

    count: int
    step: int


def _merged(*nest: Stride) -> list[Stride]:
    """The same walk in as few loops as it can be."""
    loops: list[Stride] = []
    for inner in (stride for stride in nest if stride.count > 1):
        if loops and loops[-1].step == inner.count * inner.step:
            inner = Stride(loops.pop().count * inner.count, inner.step)
        loops.append(inner)
    return loops or [nest[-1]]


def _requantizer(layer: Convolution) -> Requantizer | None:
    """For packed inputs if the weights allow them, else for plain ones."""
    packed = Requantizer.of(layer, PACKED_BITS) if layer.weights.min() > -128 else None
    return packed or Requantizer.of(layer, min(LEAST_EXTRA_BITS + max(int(layer.shifts.max()), 0), PACKED_BITS - 1))


@offers("native", *CONVOLUTIONS)
class DirectConvolution(StripKernel):
    """For each pair of filters, sweeps the strip's pixels; so those weights are fetched from flash once a strip."""

    name = "direct product"

    def __init__(
        self,
        operator: Operator,
        layer: Convolution,
        requantizer: Requantizer,
        staging: WideRows | Patches,
        height: int,
        shape: TileShape,
        code_budget: int,
    ) -> None:
        super().__init__(operator, layer, height)
        self.requantizer, self.staging, self.shape, self.code_budget = requantizer, staging, shape, code_budget
        self.depth = self._depth_loops()
        self.groups = math.prod(loop.count for loop in self.depth)
        self.filter_bytes = 4 * (1 + self.groups + PARAMETER_WORDS)
        # A word of four weights serves two words of inputs, and takes a load and one or two SXTB16.
        self._per_weight_word = 1 if staging.packed else 1.5

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        layer = strips.single_image(operator)
        if layer is None or layer.groups > 1 or (requantizer := _requantizer(layer)) is None:
            return []
        packed = requantizer.extra_bits == PACKED_BITS
        stagings: list[WideRows | Patches] = [WideRows.of(layer, packed)]
        if layer.channels % GROUP and layer.channels < layer.weights[0].size <= LARGEST_PATCH:
            stagings.append(Patches(layer, packed))
        shapes = _SHAPES[-1:] if layer.window.pixels == 1 else _SHAPES[:-1]
        heights, budgets = strips.strip_heights(layer.window.rows.outputs), (strips.ROOMY_CODE, strips.COMPACT_CODE)
        return [
            cls(operator, layer, requantizer, *plan) for plan in itertools.product(stagings, heights, shapes, budgets)
        ]

    def _depth_loops(self) -> list[Stride]:
        """The walk over the groups of one pixel's window."""
        staging = self.staging
        if isinstance(staging, Patches):
            return [Stride(staging.patch_bytes // GROUP_BYTES, GROUP_BYTES)]
        return _merged(
            Stride(self.rows.taps, self.rows.dilation * staging.row_bytes),
            Stride(self.columns.taps, self.columns.dilation * staging.pixel_bytes),
            Stride(group_count(self.layer.channels), GROUP_BYTES),
        )

    def _pixel_loops(self, height: int) -> tuple[Stride, Stride]:
        """The walk over a strip's pixels, as lines and the pixels in a line."""
        staging = self.staging
        if isinstance(staging, Patches):
            return Stride(1, 0), Stride(height * self.columns.outputs, staging.patch_bytes)
        *outer, line = _merged(
            Stride(height, staging.rows.stride * staging.row_bytes),
            Stride(self.columns.outputs, staging.columns.stride * staging.pixel_bytes),
        )
        return outer[0] if outer else Stride(1, 0), line

    def _tiles(self, height: int) -> Iterator[tuple[TileShape, int]]:
        lines, line = self._pixel_loops(height)
        for pixels, across in split(line.count, self.shape.pixels).items():
            for filters, down in split(self.layer.filters, self.shape.filters).items():
                yield TileShape(pixels, filters), lines.count * across * down

    def _unrolled_groups(self, height: int) -> int:
        sizes = split(self._pixel_loops(height)[1].count, self.shape.pixels)
        per_group = sum(2 * TileShape(size, self.shape.filters).instructions(self._per_weight_word) for size in sizes)
        return max(min(int(self.code_budget / per_group) - 2, self.groups), 1)

    @property
    def reads_through_art(self) -> bool:
        """The ART fills a line faster than the data cache does, but holds half as much."""
        reused = self.height * self.columns.outputs > self.shape.pixels
        return not (reused and strips.ART_BYTES < self.shape.filters * self.filter_bytes <= _DATA_CACHE_BYTES)

    def _strip_cycles(self, height: int) -> float:
        trips = self.groups / self._unrolled_groups(height)
        overhead = 5 if trips == 1 else 8 + strips.LOOP_EXIT_CYCLES + 2 * trips
        lines, line = self._pixel_loops(height)
        cycles = (
            self.staging.cycles(height)
            + lines.count * strips.LOOP_EXIT_CYCLES * self.layer.filters / self.shape.filters
        )
        for tile, count in self._tiles(height):
            products = 2 * self.groups * tile.cycles(self._per_weight_word)
            cycles += count * (products + tile.sums * self.requantizer.cycles_per_output + overhead)
        kept = self.shape.filters * self.filter_bytes <= _DATA_CACHE_BYTES
        fetches = 1 if kept else lines.count * -(-line.count // self.shape.pixels)
        per_byte = strips.STREAMED_BYTE_CYCLES if self.reads_through_art else _CACHED_FLASH_BYTE_CYCLES
        return cycles + fetches * per_byte * self.layer.filters * self.filter_bytes

    @property
    def cycles(self) -> float:
        return sum(count * self._strip_cycles(height) for height, count in self.strips.items()) + self._code_bytes / 2

    @property
    def _code_bytes(self) -> int:
        instructions = sum(
            2 * tile.instructions(self._per_weight_word) * self._unrolled_groups(height) + 10 * tile.sums
            for height in self.strips
            for tile, _ in self._tiles(height)
        )
        return 600 + int(4 * instructions)

    @property
    def flash_bytes(self) -> int:
        return self.layer.filters * self.filter_bytes + self._code_bytes

    @property
    def scratch_bytes(self) -> int:
        return self.staging.size(self.height)

    def emit(self, code: LayerCode) -> str:
        template = "direct_patches" if isinstance(self.staging, Patches) else "direct_rows"
        return self.render(code, template, weights=self._stream(), stage=self.staging.routine())

    def _stream(self) -> Array:
        """For each tile of filters: their biases, their weights a group at a time, and their requantization."""
        layer = self.layer
        runs = layer.weights.reshape(
            layer.filters, -1, layer.weights[0].size if isinstance(self.staging, Patches) else layer.channels
        )
        weights = np.pad(runs, ((0, 0), (0, 0), (0, -runs.shape[2] % GROUP))).reshape(layer.filters, -1)
        bias = folded_bias(layer)
        if self.staging.packed:
            even, odd = weights[:, 0::2].astype(np.int16), weights[:, 1::2]
            words = halfword_pairs(256 * even + odd)
            bias = (bias << PACKED_BITS) - PACKED_OFFSET * odd.sum(axis=1, dtype=np.int64)
        else:
            words = np.ascontiguousarray(weights).view("<u4")
        tiles = (slice(start, start + self.shape.filters) for start in range(0, layer.filters, self.shape.filters))
        return as_words(*(part for at in tiles for part in (bias[at], words[at].T, self.requantizer.words[at])))

    def strip_routine(self, height: int) -> Function:
        layer, (lines, line) = self.layer, self._pixel_loops(height)
        purpose = f"{lines.count * line.count} pixels x {layer.filters} filters x {GROUP * self.groups} inputs."
        routine = Routine("multiply", purpose, crowded=True)
        inputs, weights = routine.pointer("const int8_t *wide"), routine.pointer("const uint32_t *weights")
        output = routine.pointer("int8_t *output")
        unrolled = self._unrolled_groups(height)
        for filters in routine.sweep(
            "filters", layer.filters, {weights: self.filter_bytes, output: 1}, self.shape.filters
        ):
            for _ in routine.sweep("rows", lines.count, {inputs: lines.step, output: line.count * layer.filters}):
                for pixels in routine.sweep(
                    "pixels", line.count, {inputs: line.step, output: layer.filters}, self.shape.pixels
                ):
                    tile = Tile(routine, pixels, [routine.load(weights, 4 * index) for index in range(filters)])
                    if unrolled < self.groups:
                        tile.settle()
                    offsets = [pixel * line.step for pixel in range(pixels)]
                    for _ in _walk(routine, self.depth, inputs, weights, 4 * filters, unrolled):
                        self._multiply_group(routine, tile, inputs, offsets, weights, filters)
                    self._store(routine, tile, weights, output, filters)
        return routine.finish()

    def _multiply_group(
        self, routine: Routine, tile: Tile, inputs: Pointer, offsets: list[int], weights: Pointer, filters: int
    ) -> None:
        packed = self.staging.packed
        if len(offsets) == 1:
            # One pixel's two words stay in registers while many filters pass by.
            even, odd = routine.load(inputs), routine.load(inputs, 4)
            for index in range(filters):
                word = routine.load(weights, 4 * (filters + index))
                tile.add(0, index, even, word if packed else routine.op("sxtb16", word))
                tile.add(0, index, odd, routine.op("sxtb16", word, *([] if packed else ["ror #8"]), into=word))
            return
        words = [routine.load(weights, 4 * (filters + index)) for index in range(filters)]
        tile.multiply(inputs, offsets, words if packed else [routine.op("sxtb16", word) for word in words])
        odd_weights = [routine.op("sxtb16", word, *([] if packed else ["ror #8"])) for word in words]
        tile.multiply(inputs, [offset + 4 for offset in offsets], odd_weights)

    def _store(self, routine: Routine, tile: Tile, weights: Pointer, output: Pointer, filters: int) -> None:
        for index in range(filters):
            sums = [(row[index], pixel * self.layer.filters + index) for pixel, row in enumerate(tile.sums)]
            if not self.staging.packed:
                for total, _ in sums:
                    routine.op("lsl", total, f"#{self.requantizer.extra_bits}", into=total)
            at = 4 * (filters * (1 + self.groups) + index * PARAMETER_WORDS)
            self.requantizer.store(routine, sums, weights, at, output)


def _walk(
    routine: Routine, loops: list[Stride], inputs: Pointer, weights: Pointer, weight_step: int, unrolled: int
) -> Iterator[None]:
    """Visit each group of a window, with at most `unrolled` of them written out."""
    if not loops:
        yield
        return
    outer, *inner = loops
    inner_groups = math.prod(loop.count for loop in inner)
    steps = {inputs: outer.step, weights: weight_step * inner_groups}
    for _ in routine.sweep(
        "runs of inputs", outer.count, steps, unroll=balanced_unroll(outer.count, unrolled // inner_groups)
    ):
        yield from _walk(routine, inner, inputs, weights, weight_step, unrolled)
