"""The routine at the heart of a direct convolution: widened pixels times a stream of filters, at one SMLAD a cycle."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.native import costs
from claa_mcu.compiler.kernels.native.loops import Stride, balanced_unroll, split
from claa_mcu.compiler.kernels.native.requantizer import Requantizer
from claa_mcu.compiler.kernels.native.streams import as_words, halfword_pairs
from claa_mcu.compiler.kernels.native.tile import Tile, TileShape
from claa_mcu.compiler.kernels.native.widening import PACKED_BITS, PACKED_OFFSET, QUAD
from claa_mcu.graph.ir import Array


@dataclass(frozen=True)
class Panel:
    """Where a strip's widened inputs lie: its lines, the pixels in a line, the groups, and the quads of a window."""

    lines: Stride
    pixels: Stride
    groups: Stride
    window: Sequence[Stride]

    @cached_property
    def quads(self) -> int:
        return math.prod(loop.count for loop in self.window)


@dataclass(frozen=True)
class Product:
    """For each tile of filters, sweeps the panel's pixels; so those weights are fetched from flash only once."""

    layer: Convolution
    requantizer: Requantizer
    panel: Panel
    shape: TileShape
    code_budget: int

    @property
    def filter_bytes(self) -> int:
        return 4 + 4 * self.panel.quads + self.requantizer.filter_bytes

    @property
    def reads_through_art(self) -> bool:
        """The ART fills a line faster than the data cache does, but holds half as much."""
        return not (self._passes > 1 and costs.ART_BYTES < self._tile_bytes <= costs.DATA_CACHE_BYTES)

    @property
    def cycles(self) -> float:
        trips = self.panel.quads / self._unrolled_quads
        overhead = 5 if trips == 1 else 8 + costs.LOOP_EXIT_CYCLES + 3 * trips
        cycles = self.panel.lines.count * costs.LOOP_EXIT_CYCLES * self.layer.filters / self.shape.filters
        for tile, count in self._tiles():
            products = 2 * self.panel.quads * tile.cycles(self._per_weight_word)
            cycles += count * (products + tile.sums * self.requantizer.cycles_per_output + overhead)
        fetches = 1 if self._tile_bytes <= costs.DATA_CACHE_BYTES else self._passes
        per_byte = costs.STREAMED_BYTE_CYCLES if self.reads_through_art else costs.CACHED_FLASH_BYTE_CYCLES
        return cycles + fetches * per_byte * self.layer.filters * self.filter_bytes

    @property
    def code_bytes(self) -> int:
        return int(4 * sum(self._instructions(tile, self._unrolled_quads) for tile, _ in self._tiles()))

    def stream(self, weights: Array) -> Array:
        """From a row of whole quads for each filter: for each tile, its seeds, its quads, and its requantization."""
        seeds = self.requantizer.seeds
        if self._is_packed:
            even, odd = weights[:, 0::2].astype(np.int16), weights[:, 1::2]
            words = halfword_pairs(256 * even + odd)
            seeds = (seeds << PACKED_BITS) - PACKED_OFFSET * odd.sum(axis=1, dtype=np.int64)
        else:
            words = np.ascontiguousarray(weights).view("<u4")
        edges = range(self.shape.filters, self._group_filters, self.shape.filters)
        groups = np.arange(self.layer.filters).reshape(self.panel.groups.count, -1)
        tiles = (tile for group in groups for tile in np.split(group, edges))
        return as_words(*(part for at in tiles for part in (seeds[at], words[at].T, self.requantizer.words[at])))

    def routine(self) -> Function:
        panel, filters, width = self.panel, self.layer.filters, self.layer.output.dtype.itemsize
        purpose = f"{panel.lines.count * panel.pixels.count} pixels x {filters} filters x {QUAD * panel.quads} inputs."
        routine = Routine("multiply", purpose, crowded=True)
        inputs, weights = routine.pointer("const int8_t *wide"), routine.pointer("const uint32_t *weights")
        output = routine.pointer("int8_t *output")
        by_filter = {weights: self.filter_bytes, output: width}
        by_group = {inputs: panel.groups.step} | {at: step * self._group_filters for at, step in by_filter.items()}
        by_pixel = {inputs: panel.pixels.step, output: filters * width}
        by_line = {inputs: panel.lines.step, output: panel.pixels.count * filters * width}
        for _ in routine.sweep("groups", panel.groups.count, by_group):
            for down in routine.sweep("filters", self._group_filters, by_filter, self.shape.filters):
                for _ in routine.sweep("rows", panel.lines.count, by_line):
                    for across in routine.sweep("pixels", panel.pixels.count, by_pixel, self.shape.pixels):
                        self._write_tile(routine, TileShape(across, down), inputs, weights, output)
        return routine.finish()

    @property
    def _is_packed(self) -> bool:
        return self.requantizer.extra_bits == PACKED_BITS

    @property
    def _per_weight_word(self) -> float:
        """A word of four weights serves two words of inputs, and takes a load and one or two SXTB16."""
        return 1 if self._is_packed else 1.5

    @property
    def _group_filters(self) -> int:
        return self.layer.filters // self.panel.groups.count

    @property
    def _tile_bytes(self) -> int:
        return self.shape.filters * self.filter_bytes

    @property
    def _passes(self) -> int:
        """How often a tile's weights are read."""
        return self.panel.lines.count * math.ceil(self.panel.pixels.count / self.shape.pixels)

    def _tiles(self) -> Iterator[tuple[TileShape, int]]:
        for pixels, across in split(self.panel.pixels.count, self.shape.pixels).items():
            for filters, down in split(self._group_filters, self.shape.filters).items():
                yield TileShape(pixels, filters), self.panel.lines.count * self.panel.groups.count * across * down

    def _instructions(self, tile: TileShape, quads: int) -> float:
        return 2 * tile.instructions(self._per_weight_word) * quads + 10 * tile.sums

    @cached_property
    def _unrolled_quads(self) -> int:
        """As many as keep the tiles that take turns in a line within the budget."""
        tiles = [TileShape(size, self.shape.filters) for size in split(self.panel.pixels.count, self.shape.pixels)]
        fixed, with_one = (sum(self._instructions(tile, quads) for tile in tiles) for quads in (0, 1))
        return max(min(int((self.code_budget - fixed) / (with_one - fixed)), self.panel.quads), 1)

    def _write_tile(
        self, routine: Routine, shape: TileShape, inputs: Pointer, weights: Pointer, output: Pointer
    ) -> None:
        tile = Tile(routine, shape.pixels, [routine.load(weights, 4 * index) for index in range(shape.filters)])
        if self._unrolled_quads < self.panel.quads:
            tile.settle()
        for _ in self._walk(routine, self.panel.window, inputs, weights, 4 * shape.filters):
            self._multiply_quad(routine, tile, shape, inputs, weights)
        width, extra_bits = self.layer.output.dtype.itemsize, self.requantizer.extra_bits
        for index in range(shape.filters):
            sums = [(row[index], (pixel * self.layer.filters + index) * width) for pixel, row in enumerate(tile.sums)]
            if extra_bits and not self._is_packed:
                for total, _ in sums:
                    routine.op("lsl", total, f"#{extra_bits}", into=total)
            at = 4 * shape.filters * (1 + self.panel.quads) + index * self.requantizer.filter_bytes
            self.requantizer.store(routine, sums, weights, at, output)

    def _walk(
        self, routine: Routine, loops: Sequence[Stride], inputs: Pointer, weights: Pointer, quad_step: int
    ) -> Iterator[None]:
        """Visit each quad of a window, with no more of them written out than the budget allows."""
        if not loops:
            yield
            return
        outer, *inner = loops
        inner_quads = math.prod(loop.count for loop in inner)
        steps = {inputs: outer.step, weights: quad_step * inner_quads}
        unroll = balanced_unroll(outer.count, self._unrolled_quads // inner_quads)
        for _ in routine.sweep("runs of inputs", outer.count, steps, unroll=unroll):
            yield from self._walk(routine, inner, inputs, weights, quad_step)

    def _multiply_quad(self, routine: Routine, tile: Tile, shape: TileShape, inputs: Pointer, weights: Pointer) -> None:
        def even(word: Register) -> Register:
            return word if self._is_packed else routine.op("sxtb16", word)

        def odd(word: Register) -> Register:
            return routine.op("sxtb16", word) if self._is_packed else routine.op("sxtb16", word, "ror #8")

        words = (routine.load(weights, 4 * (shape.filters + index)) for index in range(shape.filters))
        if shape.pixels == 1:
            # One pixel's two words stay in registers while many filters pass by.
            pixel = routine.load(inputs), routine.load(inputs, 4)
            for index, word in enumerate(words):
                tile.add(0, index, pixel[0], even(word))
                tile.add(0, index, pixel[1], odd(word))
            return
        held = list(words)
        for half, lanes in ((0, even), (4, odd)):
            offsets = [pixel * self.panel.pixels.step + half for pixel in range(shape.pixels)]
            tile.multiply(inputs, offsets, [lanes(word) for word in held])
