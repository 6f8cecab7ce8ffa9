"""The register tile of a matrix product: a sum for each of a few pixels and a few filters."""

from collections.abc import Sequence
from dataclasses import dataclass

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine


@dataclass(frozen=True)
class TileShape:
    pixels: int
    filters: int

    @property
    def sums(self) -> int:
        return self.pixels * self.filters

    def instructions(self, per_weight_word: float = 1) -> float:
        """For one word of each pixel: its load, whatever readies a word of weights, and the products."""
        return self.pixels + per_weight_word * self.filters + self.sums

    def cycles(self, per_weight_word: float = 1) -> float:
        """One product issues a cycle, and one other instruction beside it."""
        return max(self.sums, self.instructions(per_weight_word) / 2)


# Six sums leave just enough registers to load each operand a cycle before it is needed.
MATRIX_SHAPES = (TileShape(3, 2), TileShape(2, 2))


class Tile:
    """`sums[pixel][filter]`. A sum's first product adds to its filter's seed, so starting a tile costs nothing."""

    def __init__(self, routine: Routine, pixels: int, seeds: Sequence[Register | None]) -> None:
        self._routine = routine
        self._addends = [list(seeds) for _ in range(pixels)]
        self.sums = [[Register() for _ in seeds] for _ in range(pixels)]

    def settle(self) -> None:
        """Put the seeds in the sums now, as a loop needs that adds to them on every trip."""
        for addends, sums in zip(self._addends, self.sums, strict=True):
            for index, addend in enumerate(addends):
                if addend is not sums[index]:
                    addends[index] = self._routine.op("mov", addend or "#0", into=sums[index])

    def multiply(self, inputs: Pointer, offsets: Sequence[int], weights: Sequence[Register]) -> None:
        """Add the products of a word of each pixel with a word of each filter."""
        for pixel, offset in enumerate(offsets):
            word = self._routine.load(inputs, offset)
            for index, weight in enumerate(weights):
                self.add(pixel, index, word, weight)

    def add(self, pixel: int, index: int, word: Register, weight: Register, mnemonic: str = "smlad") -> None:
        total, addend = self.sums[pixel][index], self._addends[pixel][index]
        if addend is None:
            self._routine.op("smuad", word, weight, into=total)
        else:
            self._routine.op(mnemonic, word, weight, addend, into=total)
        self._addends[pixel][index] = total
