"""TFLite Micro's double rounding in three instructions.

TFLite Micro rounds x * M / 2^31 to an integer, then divides by 2^n and rounds halves away from zero. For x >= 0
the two roundings are together one floor of (x * M + 2^30 + 2^(30 + n)) / 2^(31 + n). With the sum kept as
x * 2^k for k >= 2, the two constants and the zero point are a whole multiple of 2^32, which SMMLA adds for free.
A negative x needs one less after the first rounding; a ReLU clamps those outputs anyway, and is spared the work.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.graph.ir import Array

LEAST_EXTRA_BITS = 2
PARAMETER_WORDS = 3
# The product takes 31 bits, which leaves the shifted zero point and the rounding 30.
_LONGEST_SHIFT = 22


@dataclass(frozen=True)
class Requantizer:
    """Turns sums with `extra_bits` into int8.

    A filter's words are M, the addend, and the step for negative sums above a byte that holds the shift.
    """

    extra_bits: int
    words: Array
    rounds_negatives: bool

    @classmethod
    def of(cls, layer: Convolution, extra_bits: int) -> "Requantizer | None":
        """None unless it is exact for every sum that the layer's real weights can give."""
        least, most = layer.sum_range(-128, 127)
        varies = (layer.requantize(least) != layer.requantize(most)) | ~layer.never_wraps(least, most)
        bits, right = extra_bits - np.maximum(layer.shifts, 0), np.maximum(-layer.shifts, 0)
        shift = right + bits - 1
        fits = (
            (np.maximum(-least, most) < 2 ** (31 - extra_bits)) & (bits >= LEAST_EXTRA_BITS) & (shift <= _LONGEST_SHIFT)
        )
        if not fits[varies].all():
            return None
        step = 1 << np.maximum(bits - 1, 0)
        addend = step // 2 + (step << right) // 2 * (right > 0) + (layer.output.zero_point << shift)
        words = np.stack([layer.multipliers, addend, (step * (right > 0)) << 8 | shift], axis=1)
        # A filter that can give only one value may have any bias and scale; it needs neither.
        words[~varies] = np.outer(layer.requantize(least), [0, 1, 0])[~varies]
        return cls(extra_bits, words, layer.low < layer.output.zero_point)

    @property
    def cycles_per_output(self) -> float:
        return 4.5 if self.rounds_negatives else 3

    @property
    def instructions_per_output(self) -> int:
        return 6 if self.rounds_negatives else 4

    def store(
        self, routine: Routine, sums: Sequence[tuple[Register, int]], words: Pointer, at: int, output: Pointer
    ) -> None:
        """Requantize one filter's sums with its words at `at`, and store each at its offset in the output."""
        multiplier, addend, shift = (routine.load(words, at + 4 * index) for index in range(PARAMETER_WORDS))
        for total, _ in sums:
            adjusted = addend
            if self.rounds_negatives:
                adjusted = routine.op("and", shift, total, "asr #31")
                routine.op("sub", addend, adjusted, "lsr #8", into=adjusted)
            routine.op("smmla", total, multiplier, adjusted, into=total)
        for total, offset in sums:
            routine.op("asr", total, shift, into=total)
            routine.store("strb", output, offset, routine.op("ssat", "#8", total, into=total))


def folded_bias(layer: Convolution) -> Array:
    """The bias for sums over raw inputs, with the input's zero point taken out."""
    return layer.bias - layer.source.zero_point * layer.weights.sum(axis=(1, 2, 3), dtype=np.int64)
