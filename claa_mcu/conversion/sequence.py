"""A list of operators under construction, with the small steps that every part of the lowering needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from claa_mcu.graph.ir import Operator, Region, Tensor

_MOST_CONCATENATED = 10  # TFLite Micro's limit


class OperatorSequence:
    def __init__(self) -> None:
        self._operators: list[Operator] = []

    def append(self, operator: Operator) -> Tensor:
        self._operators.append(operator)
        return operator.output

    def add(self, kind: str, inputs: Sequence[Tensor], output: Tensor, **options: object) -> Tensor:
        return self.append(Operator(kind, tuple(inputs), (output,), options))

    def region(self, *results: Tensor) -> Region:
        return Region(tuple(self._operators), results)

    def reshaped(self, source: Tensor, shape: tuple[int, ...], name: str | None = None) -> Tensor:
        return self.append(reshape(source, replace(source, name=name or f"{source.name}_view", shape=shape)))

    def as_int32(self, source: Tensor) -> Tensor:
        """The stored values, not the real ones."""
        return self.add("CAST", [source], plain(f"{source.name}_int32", source.shape, np.int32))

    def with_constant(self, kind: str, source: Tensor, values: ArrayLike) -> Tensor:
        """ADD or MUL of int32."""
        name = f"{source.name}_{kind.lower()}"
        return self.add(kind, [source, indices(f"{name}_operand", values)], replace(source, name=name))

    def joined(self, parts: Sequence[Tensor], name: str) -> Tensor:
        """Vectors of shape (1, 1, 1, n), end to end."""
        while len(parts) > 1:
            group = parts[:_MOST_CONCATENATED]
            whole = replace(group[0], name=name, shape=(1, 1, 1, sum(part.size for part in group)), data=None)
            parts = [self.add("CONCATENATION", group, whole, axis=3), *parts[_MOST_CONCATENATED:]]
        return parts[0]

    def row(self, parts: Sequence[Tensor], name: str) -> Tensor:
        """Such vectors as one tensor of shape (1, n)."""
        whole = self.joined(parts, f"{name}_joined")
        return self.reshaped(whole, (1, whole.size), name)


def plain(name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Tensor:
    return Tensor(name, shape, np.dtype(dtype))


def indices(name: str, values: ArrayLike) -> Tensor:
    data = np.array(values, np.int32)
    return Tensor(name, data.shape, data.dtype, data=data)


def reshape(source: Tensor, output: Tensor) -> Operator:
    return Operator("RESHAPE", (source, indices("shape", output.shape)), (output,))
