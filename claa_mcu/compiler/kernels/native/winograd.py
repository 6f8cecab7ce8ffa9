"""3 x 3 convolutions by integer Winograd F(2x2, 3x3): 16 products for a 2 x 2 block of outputs, not 36.

With the filter transform doubled along each axis, everything is an integer and the sums are exactly 4 times the
direct ones. Transformed inputs stay within 4 * 128 and weights within 9 * 128, so both fit a halfword. The 32-bit
sums may wrap on the way; only the final ones have to fit, which the requantizer proves from the real weights.
"""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function, LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.native import strips
from claa_mcu.compiler.kernels.native.requantizer import PARAMETER_WORDS, Requantizer, folded_bias
from claa_mcu.compiler.kernels.native.strips import StripKernel, as_words, balanced_unroll, halfword_pairs
from claa_mcu.compiler.kernels.native.tile import Tile, TileShape
from claa_mcu.compiler.kernels.native.widening import GROUP, WideRows
from claa_mcu.compiler.kernels.window import Axis
from claa_mcu.graph.ir import Array, Operator

_FILTER_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])
# Each transformed input, along one axis: the instruction and the two inputs that make it.
_INPUT_TRANSFORM = (("ssub16", 0, 2), ("sadd16", 1, 2), ("ssub16", 2, 1), ("ssub16", 1, 3))
_EXTRA_BITS, _POINTS, _FILTERS = 2, 16, 2
# A block's sums in scratch: a word for each point and each filter of the pair.
_BLOCK_SUM_BYTES = 4 * _POINTS * _FILTERS
_INPUT_CYCLES, _OUTPUT_CYCLES = 46, 24


def _whole_blocks(axis: Axis) -> Axis:
    return replace(axis, outputs=axis.outputs + axis.outputs % 2)


@offers("native", "CONV_2D")
class WinogradConvolution(StripKernel):
    """Scratch holds the transformed blocks, then the widened rows, whose place the sums of a filter pair take."""

    name = "Winograd 3x3"

    def __init__(
        self, operator: Operator, layer: Convolution, requantizer: Requantizer, height: int, batch: int
    ) -> None:
        super().__init__(operator, layer, height)
        self.requantizer, self.shape = requantizer, TileShape(batch, _FILTERS)
        window = replace(layer.window, rows=_whole_blocks(self.rows), columns=_whole_blocks(self.columns))
        self.staging = WideRows.of(replace(layer, window=window), packed=False)
        self.blocks_across = window.columns.outputs // 2
        self.words = self.staging.pixel_bytes // 4
        # The blocks of a batch are interleaved word by word, so a tile reads them as one stream.
        self.point_bytes = 4 * self.words * batch
        self.batch_bytes = _POINTS * self.point_bytes
        self._filter_bytes = 4 * (_POINTS * self.words + 1 + PARAMETER_WORDS)

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        layer = strips.single_image(operator)
        if layer is None or layer.groups > 1:
            return []
        if any(
            (axis.taps, axis.stride, axis.dilation) != (3, 1, 1) for axis in (layer.window.rows, layer.window.columns)
        ):
            return []
        if (requantizer := Requantizer.of(layer, _EXTRA_BITS)) is None:
            return []
        heights = strips.strip_heights(layer.window.rows.outputs, multiple=2)
        return [cls(operator, layer, requantizer, height, batch) for height in heights for batch in (2, 3)]

    def _blocks(self, height: int) -> int:
        return -(-height // 2) * self.blocks_across

    def _batches(self, height: int) -> int:
        return -(-self._blocks(height) // self.shape.pixels)

    @property
    def transformed_bytes(self) -> int:
        return self._batches(self.height) * self.batch_bytes

    @property
    def scratch_bytes(self) -> int:
        sums = self._blocks(self.height) * _BLOCK_SUM_BYTES
        return self.transformed_bytes + max(self.staging.size(self.height + self.height % 2), sums)

    @property
    def _pairs(self) -> int:
        return -(-self.layer.filters // _FILTERS)

    @property
    def flash_bytes(self) -> int:
        return self._pairs * _FILTERS * self._filter_bytes + 1200 + 3600 * len(self.strips)

    def _strip_cycles(self, height: int) -> float:
        blocks = self._blocks(height)
        whole, rest = divmod(blocks, self.shape.pixels)
        per_word = whole * self.shape.cycles() + (TileShape(rest, _FILTERS).cycles() if rest else 0)
        products = _POINTS * (self.words * per_word + blocks + 3 * self._batches(height) + strips.LOOP_EXIT_CYCLES)
        outputs = _FILTERS * blocks * (_OUTPUT_CYCLES + 4 * self.requantizer.cycles_per_output)
        weights = _FILTERS * self._filter_bytes * strips.STREAMED_BYTE_CYCLES
        inputs = self.staging.cycles(height) + blocks * (self.words * _INPUT_CYCLES + strips.CALL_CYCLES)
        return inputs + self._pairs * (products + outputs + weights)

    @property
    def cycles(self) -> float:
        return sum(count * self._strip_cycles(height) + 1800 for height, count in self.strips.items())

    def emit(self, code: LayerCode) -> str:
        return self.render(
            code, "winograd", weights=self._stream(), stage=self.staging.routine(), transform=self._transform()
        )

    def _stream(self) -> Array:
        """For each pair of filters: their weights point by point, then each one's bias and requantization."""
        layer = self.layer
        padding = (0, -layer.filters % _FILTERS)
        weights = np.pad(layer.weights, (padding, (0, 0), (0, 0), (0, -layer.channels % GROUP)))
        points = np.einsum("iy,fyxc,jx->fijc", _FILTER_TRANSFORM, weights, _FILTER_TRANSFORM, optimize=True)
        # Widening leaves each four channels in the order 0, 2, 1, 3.
        words = halfword_pairs(points.reshape(-1, 2, 2).swapaxes(1, 2)).reshape(self._pairs, _FILTERS, -1)
        constants = np.column_stack([folded_bias(layer) << _EXTRA_BITS, self.requantizer.words])
        tails = np.pad(constants, (padding, (0, 0))).reshape(self._pairs, -1)
        return as_words(np.hstack([words.swapaxes(1, 2).reshape(self._pairs, -1), tails]))

    def _transform(self) -> Function:
        routine = Routine(
            "transform_block", f"The Winograd transform of 4 x 4 pixels of {self.layer.channels} channels."
        )
        source, target = routine.pointer("const int8_t *wide"), routine.pointer("int8_t *points")

        def pixel(y: int, x: int) -> Register:
            return routine.load(source, y * self.staging.row_bytes + x * self.staging.pixel_bytes)

        for _ in routine.sweep("channel pairs", self.words, {source: 4, target: 4 * self.shape.pixels}):
            # Rows 1 and 2 are made of the same inputs, so they share their loads.
            for rows in ((0,), (1, 2), (3,)):
                lines: dict[int, list[Register]] = {row: [] for row in rows}
                for x in range(4):
                    column = {y: pixel(y, x) for y in _INPUT_TRANSFORM[rows[0]][1:]}
                    for row in rows:
                        mnemonic, a, b = _INPUT_TRANSFORM[row]
                        lines[row].append(routine.op(mnemonic, column[a], column[b]))
                for row, (index, (mnemonic, a, b)) in itertools.product(rows, enumerate(_INPUT_TRANSFORM)):
                    point = routine.op(mnemonic, lines[row][a], lines[row][b])
                    routine.store("str", target, (4 * row + index) * self.point_bytes, point)
        return routine.finish()

    def strip_routine(self, height: int) -> Function:
        filters = self.layer.filters
        purpose = f"{height} x {self.columns.outputs} pixels x {filters} filters, from their transformed blocks."
        routine = Routine("winograd", purpose, crowded=True)
        points, weights = routine.pointer("const int8_t *points"), routine.pointer("const uint32_t *weights")
        output = routine.pointer("int8_t *output")
        sums = routine.pointer("int8_t *sums")
        for count in routine.sweep("filters", filters, {weights: self._filter_bytes, output: 1}, _FILTERS):
            self._multiply(routine, self._blocks(height), points, weights, sums)
            routine.barrier()
            weights.ahead += (tail := 4 * _FILTERS * _POINTS * self.words)
            for _ in routine.sweep("filters", count, {weights: 4 * (1 + PARAMETER_WORDS), sums: 4, output: 1}):
                row_steps = {sums: self.blocks_across * _BLOCK_SUM_BYTES // 2, output: self.output_row_bytes}
                for rows in routine.sweep("rows", height, row_steps, tile=2):
                    for columns in routine.sweep(
                        "columns", self.columns.outputs, {sums: _BLOCK_SUM_BYTES // 2, output: filters}, tile=2
                    ):
                        self._store_block(routine, sums, weights, output, rows, columns)
            weights.ahead -= tail
        return routine.finish()

    def _multiply(self, routine: Routine, blocks: int, points: Pointer, weights: Pointer, sums: Pointer) -> None:
        batch = self.shape.pixels
        # Half of the instruction cache is left for the transforms.
        words_in_budget = int(strips.ROOMY_CODE / 2 / self.shape.instructions() / (1.7 if blocks % batch else 1))
        point_steps = {points: self.point_bytes, weights: 4 * _FILTERS * self.words, sums: 4 * _FILTERS}
        block_steps = {points: self.batch_bytes // batch, sums: _BLOCK_SUM_BYTES}
        unroll = balanced_unroll(max(blocks // batch, 1), words_in_budget // self.words)
        for _ in routine.sweep("points", _POINTS, point_steps):
            for size in routine.sweep("blocks", blocks, block_steps, batch, unroll):
                tile = Tile(routine, size, [None] * _FILTERS)
                if self.words > words_in_budget:
                    tile.settle()
                steps = {points: 4 * batch, weights: 4 * _FILTERS}
                for _ in routine.sweep(
                    "channel pairs", self.words, steps, unroll=balanced_unroll(self.words, words_in_budget)
                ):
                    pair = [routine.load(weights, 4 * index) for index in range(_FILTERS)]
                    tile.multiply(points, range(0, 4 * size, 4), pair)
                for block, totals in enumerate(tile.sums):
                    routine.store("strd", sums, block * _BLOCK_SUM_BYTES, *totals)

    def _store_block(
        self, routine: Routine, sums: Pointer, weights: Pointer, output: Pointer, rows: int, columns: int
    ) -> None:
        def fold(index: int, value: Register, pair: list[Register], count: int) -> None:
            """One step of the output transform, (m0 + m1 + m2, m1 - m2 - m3), taken in the order 1, 2, 0, 3."""
            if index == 1:
                pair[:] = [value] * count
            if index in (2, 0):
                pair[0] = routine.op("add", pair[0], value)
            if index in (2, 3) and count == 2:
                pair[1] = routine.op("sub", pair[1], value)

        results: list[list[Register]] = [[] for _ in range(rows)]
        for x in (1, 2, 0, 3)[: 2 + columns]:
            column: list[Register] = []
            for y in (1, 2, 0, 3)[: 2 + rows]:
                value = routine.load(sums, (4 * y + x) * 4 * _FILTERS)
                # This point adds once to all four outputs, so it carries the bias.
                fold(y, routine.op("add", value, routine.load(weights)) if x == y == 1 else value, column, rows)
            for result, value in zip(results, column, strict=True):
                fold(x, value, result, columns)
        places = [
            (results[y][x], y * self.output_row_bytes + x * self.layer.filters)
            for y in range(rows)
            for x in range(columns)
        ]
        self.requantizer.store(routine, places, weights, 4, output)
