"""Input rows in scratch: widened, padded at the sides, and with each group's channels rounded up to whole quads."""

from dataclasses import dataclass
from functools import cached_property

from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.native import costs, widening
from claa_mcu.compiler.kernels.native.loops import ONCE, Stride, balanced_unroll, merged
from claa_mcu.compiler.kernels.native.product import Panel
from claa_mcu.compiler.kernels.native.widening import QUAD, QUAD_BYTES, quad_count
from claa_mcu.compiler.kernels.window import Axis
from claa_mcu.graph.ir import Array

_UNROLLED_QUADS = 8


def _skips_inputs(axis: Axis) -> bool:
    return axis.taps == 1 and not axis.is_padded


def _staged(axis: Axis) -> Axis:
    """The axis as it lies in scratch, without the inputs that no tap reads."""
    return Axis(axis.outputs, axis.outputs) if _skips_inputs(axis) else axis


@dataclass(frozen=True)
class WideRows:
    layer: Convolution
    packed: bool
    template = "direct_rows"

    @cached_property
    def rows(self) -> Axis:
        return _staged(self.layer.window.rows)

    @cached_property
    def columns(self) -> Axis:
        return _staged(self.layer.window.columns)

    @property
    def input_row_step(self) -> int:
        rows, columns = self.layer.window.rows, self.layer.window.columns
        return (rows.stride if _skips_inputs(rows) else 1) * columns.inputs * self.layer.channels * self._width

    @cached_property
    def pixel_bytes(self) -> int:
        return self.layer.groups * self._group_bytes

    @cached_property
    def row_bytes(self) -> int:
        return self.columns.span(self.columns.outputs) * self.pixel_bytes

    @property
    def padding_words(self) -> tuple[int, int]:
        return widening.widened_constant(self.layer.source.zero_point, self.packed)

    @property
    def weights(self) -> Array:
        """A row for each filter, in the order of the panel's window."""
        return widening.in_whole_quads(self.layer.weights).reshape(self.layer.filters, -1)

    def panel(self, height: int) -> Panel:
        rows, columns = self.rows, self.columns
        across = Stride(columns.outputs, columns.stride * self.pixel_bytes)
        *_, lines, pixels = ONCE, *merged(Stride(height, rows.stride * self.row_bytes), across)
        window = merged(
            Stride(rows.taps, rows.dilation * self.row_bytes),
            Stride(columns.taps, columns.dilation * self.pixel_bytes),
            Stride(quad_count(self._depth), QUAD_BYTES),
        )
        return Panel(lines, pixels, Stride(self.layer.groups, self._group_bytes), window)

    def size(self, height: int) -> int:
        return self.rows.span(height) * self.row_bytes

    def cycles(self, height: int) -> float:
        per_quad = widening.ALIGNED_QUAD_CYCLES if self._is_aligned else widening.GATHERED_QUAD_CYCLES
        per_row = self.row_bytes / QUAD_BYTES * per_quad + costs.LOOP_EXIT_CYCLES
        return self.rows.span(height) * per_row + 2 * costs.CALL_CYCLES

    def routine(self) -> Function:
        layer, columns = self.layer, self.layer.window.columns
        routine = Routine("widen_rows", f"Readies rows of {self.columns.inputs} x {layer.channels} inputs for SMLAD.")
        source, target = routine.pointer("const int8_t *input"), routine.pointer("int8_t *wide")
        left, right, inside = self.columns.margins
        by_pixel = {source: (columns.stride if _skips_inputs(columns) else 1) * layer.channels * self._width}
        by_pixel[target] = self.pixel_bytes
        pixel_unroll = max(_UNROLLED_QUADS * QUAD_BYTES // self.pixel_bytes // (1 if self._is_aligned else 2), 1)
        with routine.loop("each row", routine.argument("int rows")):
            self._pad(routine, target, left)
            for _ in routine.sweep("pixels", inside, by_pixel, unroll=pixel_unroll):
                self._copy_pixel(routine, source, target)
            target.ahead += inside * self.pixel_bytes
            self._pad(routine, target, right)
            source.ahead += self.input_row_step
        return routine.finish()

    @property
    def _width(self) -> int:
        return self.layer.source.dtype.itemsize

    @property
    def _depth(self) -> int:
        return self.layer.weights.shape[3]

    @property
    def _group_bytes(self) -> int:
        return quad_count(self._depth) * QUAD_BYTES

    @property
    def _is_aligned(self) -> bool:
        """Whether a whole quad is one aligned word."""
        return self._width == 1 and (self._depth % QUAD == 0 or self.layer.source.size == self._depth)

    def _copy_pixel(self, routine: Routine, source: Pointer, target: Pointer) -> None:
        unroll = balanced_unroll(self._depth // QUAD, _UNROLLED_QUADS)
        by_group = {source: self._depth * self._width, target: self._group_bytes}
        for _ in routine.sweep("groups", self.layer.groups, by_group):
            for size in routine.sweep("channels", self._depth, {source: self._width, target: 2}, QUAD, unroll):
                if self._width == 2:
                    words = widening.reorder_halfwords(routine, source, size)
                else:
                    whole = size == QUAD and self._is_aligned
                    word = routine.load(source) if whole else widening.gather(routine, source, range(size))
                    words = widening.widen(routine, word, self.packed)
                routine.store("strd", target, 0, *words)

    def _pad(self, routine: Routine, target: Pointer, pixels: int) -> None:
        words = [routine.constant(word) for word in self.padding_words if pixels]
        quads = pixels * self.pixel_bytes // QUAD_BYTES
        for _ in routine.sweep("quads of padding", quads, {target: QUAD_BYTES}, unroll=4):
            routine.store("strd", target, 0, *words)
        target.ahead += pixels * self.pixel_bytes
