"""Tensors, operators and the regions that hold them. Nothing here changes after it is made."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claa_mcu.graph.metadata import Metadata

Array = NDArray[Any]


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), with one pair for the tensor or one for each index along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in the graph, compared by identity. `data` is set for constants."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    quantization: Quantization | None = None
    data: Array | None = field(default=None, repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def values(self) -> Array:
        assert self.data is not None, f"{self.name} is not a constant"
        return self.data

    @property
    def scale(self) -> float:
        assert self.quantization is not None, f"{self.name} is not quantized"
        return self.quantization.scales[0]

    @property
    def zero_point(self) -> int:
        assert self.quantization is not None, f"{self.name} is not quantized"
        return self.quantization.zero_points[0]

    def describe(self) -> str:
        return f"{self.dtype.name}[{', '.join(map(str, self.shape))}]"


@dataclass(frozen=True, eq=False)
class Operator:
    """One TFLite operator. `options` holds its option table under the schema's own field names.

    An IF has its condition as its only input and two `regions`, which use the enclosing tensors directly.
    """

    kind: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    regions: tuple["Region", ...] = ()

    @property
    def output(self) -> Tensor:
        return self.outputs[0]


@dataclass(frozen=True, eq=False)
class Region:
    """Operators in the order that they run, and the tensors that they hand back."""

    operators: tuple[Operator, ...]
    results: tuple[Tensor, ...]

    def walk(self) -> Iterator[Operator]:
        """Every operator, those of nested regions right after their owner."""
        for operator in self.operators:
            yield operator
            for region in operator.regions:
                yield from region.walk()


@dataclass(frozen=True, eq=False)
class Graph:
    """A whole model."""

    inputs: tuple[Tensor, ...]
    body: Region
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.body.results
