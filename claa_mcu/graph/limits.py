"""How large a model may be. The limits lie well above real use, and bound the time that a hostile file can take."""

from dataclasses import dataclass

from claa_mcu.errors import ClaaError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise ClaaError(f"the model is past the limit of {self.most:,} {self.what}; use a smaller model")


FILE_BYTES = Limit(512 << 20, "bytes in the file")
OPERATORS = Limit(20_000, "operators, counting a branch once for each IF that calls it")
TENSORS = Limit(60_000, "tensors")
LIST_ENTRIES = Limit(1 << 24, "entries in names, shapes, scales and operand lists")
NESTING = Limit(32, "levels of nested IF")
RANK = Limit(8, "axes in a tensor")
TENSOR_ELEMENTS = Limit(1 << 24, "elements in one tensor that is compiled to C")
TOTAL_ELEMENTS = Limit(1 << 28, "elements in the operands of all operators that are compiled to C")

LIMITS = (FILE_BYTES, OPERATORS, TENSORS, LIST_ENTRIES, NESTING, RANK, TENSOR_ELEMENTS, TOTAL_ELEMENTS)
