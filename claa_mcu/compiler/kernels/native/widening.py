"""Turning int8 inputs into the halfword pairs that SMLAD multiplies.

Four inputs x0..x3 become two words. In the plain form they are (x0, x2) and (x1, x3), and four int8 weights need
two SXTB16 to match. The packed form needs only one. Its words are (x0, x2) and (256 x1 + 127 - x0, ...), which is
the loaded word with two bytes flipped. The weights are stored as halfwords 256 w0 + w1, so that

    (256 w0 + w1) x0 + w1 (256 x1 + 127 - x0) = 256 (w0 x0 + w1 x1) + 127 w1.

The last term goes into the bias. The sum comes out 256 times too large, which the requantizer absorbs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.native.strips import CALL_CYCLES, LOOP_EXIT_CYCLES, balanced_unroll
from claa_mcu.compiler.kernels.window import Axis

GROUP, GROUP_BYTES = 4, 8
PACKED_BITS, PACKED_OFFSET = 8, 127
WORD_GROUP_CYCLES, BYTE_GROUP_CYCLES = 3, 6.5
_UNROLLED_GROUPS = 8


def group_count(values: int) -> int:
    return -(-values // GROUP)


def gather(routine: Routine, source: Pointer, offsets: Sequence[int]) -> Register:
    """Up to four bytes as one word. Bytes are read singly: an unaligned word is no faster, and may fault."""
    word, *others = (routine.load(source, offset, "ldrb") for offset in offsets)
    for position, byte in enumerate(others, 1):
        word = routine.op("orr", word, byte, f"lsl #{8 * position}")
    return word


def widen(routine: Routine, word: Register, packed: bool) -> tuple[Register, Register]:
    even = routine.op("sxtb16", word)
    return even, routine.op("eor", word, "#0x007f007f") if packed else routine.op("sxtb16", word, "ror #8")


def _staged(axis: Axis) -> tuple[Axis, int]:
    """The axis as it lies in scratch, and the step between the inputs that get there: unread ones are left out."""
    if axis.taps == 1 and not axis.is_padded:
        return Axis(axis.outputs, axis.outputs), axis.stride
    return axis, 1


@dataclass(frozen=True)
class WideRows:
    """Input rows in scratch: widened, padded at the sides, and with channels rounded up to whole groups."""

    rows: Axis
    columns: Axis
    channels: int
    input_row_step: int
    input_pixel_step: int
    zero_point: int
    packed: bool

    @classmethod
    def of(cls, layer: Convolution, packed: bool) -> "WideRows":
        (rows, row_step), (columns, column_step) = _staged(layer.window.rows), _staged(layer.window.columns)
        row_bytes = layer.window.columns.inputs * layer.channels
        steps = row_step * row_bytes, column_step * layer.channels
        return cls(rows, columns, layer.channels, *steps, layer.source.zero_point, packed)

    @property
    def pixel_bytes(self) -> int:
        return group_count(self.channels) * GROUP_BYTES

    @property
    def row_bytes(self) -> int:
        return self.columns.span(self.columns.outputs) * self.pixel_bytes

    @property
    def padding_words(self) -> tuple[int, int]:
        point = self.zero_point
        halves = point, 256 * point + PACKED_OFFSET - point if self.packed else point
        return halves[0] % 2**16 * 0x10001, halves[1] % 2**16 * 0x10001

    @property
    def _is_aligned(self) -> bool:
        return self.channels % GROUP == 0 or self.rows.inputs == self.columns.inputs == 1

    def size(self, height: int) -> int:
        return self.rows.span(height) * self.row_bytes

    def cycles(self, height: int) -> float:
        per_group = WORD_GROUP_CYCLES if self._is_aligned else BYTE_GROUP_CYCLES
        return self.size(height) / GROUP_BYTES * per_group + self.rows.span(height) * LOOP_EXIT_CYCLES + 2 * CALL_CYCLES

    def routine(self) -> Function:
        routine = Routine("widen_rows", f"Widens rows of {self.columns.inputs} x {self.channels} int8 to halfwords.")
        source, target = routine.pointer("const int8_t *input"), routine.pointer("int8_t *wide")
        count = routine.argument("int rows")
        left, right, inside = self.columns.margins
        whole, rest = divmod(self.channels, GROUP)
        unroll = balanced_unroll(whole, _UNROLLED_GROUPS) if whole else 1

        def copy(size: int) -> None:
            word = routine.load(source) if size == GROUP and self._is_aligned else gather(routine, source, range(size))
            routine.store("strd", target, 0, *widen(routine, word, self.packed))

        def pad(pixels: int) -> None:
            words = [routine.constant(word) for word in self.padding_words if pixels]
            groups = pixels * self.pixel_bytes // GROUP_BYTES
            for _ in routine.sweep("padding groups", groups, {target: GROUP_BYTES}, unroll=4):
                routine.store("strd", target, 0, *words)
            target.ahead += pixels * self.pixel_bytes

        with routine.loop("each row", count):
            pad(left)
            steps = {source: self.input_pixel_step, target: self.pixel_bytes}
            for _ in routine.sweep("pixels", inside, steps, unroll=max(_UNROLLED_GROUPS // (whole + 2 * rest), 1)):
                for size in routine.sweep("channels", self.channels, {source: 1, target: 2}, GROUP, unroll):
                    copy(size)
            target.ahead += inside * self.pixel_bytes
            pad(right)
            source.ahead += self.input_row_step
        return routine.finish()
