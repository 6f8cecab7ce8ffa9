"""Running maxima of four int8 to a word."""

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Routine


class Maxima:
    def __init__(self, routine: Routine, words: int = 1) -> None:
        self._routine, self._difference = routine, Register()
        self.words = [routine.constant(0x80808080) for _ in range(words)]

    def include(self, lanes: Register, index: int = 0) -> None:
        self._routine.op("ssub8", lanes, self.words[index], into=self._difference)
        self._routine.op("sel", lanes, self.words[index], into=self.words[index])
