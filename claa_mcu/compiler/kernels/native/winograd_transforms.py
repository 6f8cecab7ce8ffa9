"""The three transforms of integer Winograd F(2x2, 3x3).

With the filter transform doubled along each axis, everything is an integer and the sums are exactly 4 times the
direct ones. Transformed inputs stay within 4 * 128 and weights within 9 * 128, so both fit a halfword. The 32-bit
sums may wrap on the way; only the final ones have to fit, which the requantizer proves from the real weights.
"""

import itertools
from collections.abc import Callable

import numpy as np

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Routine
from claa_mcu.graph.ir import Array

POINTS, EXTRA_BITS = 16, 2
_FILTER_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])
# Each transformed input, along one axis: the instruction and the two inputs that make it.
_INPUT_TRANSFORM = (("ssub16", 0, 2), ("sadd16", 1, 2), ("ssub16", 2, 1), ("ssub16", 1, 3))
# The outputs along one axis are m0 + m1 + m2 and m1 - m2 - m3. This order needs the fewest registers.
_OUTPUT_ORDER = (1, 2, 0, 3)


def transform_filters(weights: Array) -> Array:
    """From [filter, 3, 3, channel] to [filter, 4, 4, channel]."""
    return np.einsum("iy,fyxc,jx->fijc", _FILTER_TRANSFORM, weights, _FILTER_TRANSFORM, optimize=True)


def transform_inputs(
    routine: Routine, load: Callable[[int, int], Register], store: Callable[[int, Register], None]
) -> None:
    """From a word of each of 4 x 4 pixels, by row and column, to a word of each point."""
    # Rows 1 and 2 are made of the same inputs, so they share their loads.
    for rows in ((0,), (1, 2), (3,)):
        lines: dict[int, list[Register]] = {row: [] for row in rows}
        for x in range(4):
            column = {y: load(y, x) for y in _INPUT_TRANSFORM[rows[0]][1:]}
            for row in rows:
                mnemonic, a, b = _INPUT_TRANSFORM[row]
                lines[row].append(routine.op(mnemonic, column[a], column[b]))
        for row, (index, (mnemonic, a, b)) in itertools.product(rows, enumerate(_INPUT_TRANSFORM)):
            store(4 * row + index, routine.op(mnemonic, lines[row][a], lines[row][b]))


def transform_sums(
    routine: Routine, load: Callable[[int], Register], seed: Register, rows: int, columns: int
) -> list[list[Register]]:
    """From the sum of each point to those of a block's outputs; at the image's edge, of fewer than 2 x 2."""

    def fold(index: int, value: Register, pair: list[Register], count: int) -> None:
        if index == 1:
            pair[:] = [value] * count
        if index in (2, 0):
            pair[0] = routine.op("add", pair[0], value)
        if index in (2, 3) and count == 2:
            pair[1] = routine.op("sub", pair[1], value)

    results: list[list[Register]] = [[] for _ in range(rows)]
    for x in _OUTPUT_ORDER[: 2 + columns]:
        column: list[Register] = []
        for y in _OUTPUT_ORDER[: 2 + rows]:
            value = load(4 * y + x)
            # This point adds once to all four outputs, so it carries the seed.
            fold(y, routine.op("add", value, seed) if x == y == 1 else value, column, rows)
        for result, value in zip(results, column, strict=True):
            fold(x, value, result, columns)
    return results
