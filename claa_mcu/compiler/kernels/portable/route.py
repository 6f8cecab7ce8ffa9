"""The kernel of every operator that moves elements: nested loops round the longest runs that can be copied whole."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels.base import VIEWS, Kernel, offers
from claa_mcu.compiler.kernels.loops import index_sum
from claa_mcu.graph.ir import Array, Operator, Tensor

# Neither is a TFLite operator. A PART is its input from the byte `offset` on; a ROUTE does its `transfers`,
# and then maps each int8 through its `table`, if it has one.
PART, ROUTE = "PART", "ROUTE"
VIEWS.update(("RESHAPE", PART))
# The widest access that a kernel makes.
_VIEW_ALIGNMENT = 8
PADDING = np.array(-1)


@dataclass(frozen=True, eq=False)
class Transfer:
    """Copies from one source. `starts` and each loop's offsets have a row for the output and a row for the source."""

    starts: Array
    loops: tuple[Array, ...]
    run: int

    @classmethod
    def of(cls, places: Array) -> "Transfer":
        """Factor the two rows of element numbers into loops, from the innermost out."""
        loops: list[Array] = []
        run = 1
        while places.shape[1] > 1:
            period = _period(places)
            offsets = places[:, :period] - places[:, :1]
            if run == 1 and not loops and (offsets == np.arange(period)).all():
                run = period
            else:
                loops.insert(0, offsets)
            places = places[:, ::period]
        return cls(places[:, 0].copy(), tuple(loops), run)

    @property
    def places(self) -> Array:
        places = self.starts[:, None]
        for offsets in (*self.loops, np.arange(self.run)[None]):
            places = (places[:, :, None] + offsets[:, None]).reshape(2, -1)
        return places

    @property
    def is_even(self) -> bool:
        """Whether each loop has one step on each side."""
        return all(_is_even(offsets) for loop in self.loops for offsets in loop)


def _period(places: Array) -> int:
    """A length after which the steps from element to element repeat: that of even steps if there is one."""
    count, steps = places.shape[1], np.diff(places)
    breaks = np.flatnonzero((steps != steps[:, :1]).any(axis=0)) + 1
    if (even := int(np.gcd.reduce(breaks, initial=count))) > 1:
        return even

    def repeats(part: Array, period: int) -> bool:
        rows = part.reshape(2, -1, period)
        return bool((rows - rows[..., :1] == rows[:, :1] - rows[:, :1, :1]).all())

    small = [divisor for divisor in range(1, math.isqrt(count) + 1) if count % divisor == 0]
    divisors = sorted({*small, *(count // divisor for divisor in small)} - {1})
    return next(period for period in divisors if repeats(places[:, : 2 * period], period) and repeats(places, period))


def numbered(sources: Sequence[Tensor]) -> list[Array]:
    """The sources' elements, numbered on from one to the next."""
    ends = np.cumsum([tensor.size for tensor in sources])
    return [np.arange(end - t.size, end, dtype=np.int32).reshape(t.shape) for t, end in zip(sources, ends, strict=True)]


def routed(origin: str, sources: Sequence[Tensor], output: Tensor, numbers: Array, padding: Array) -> Operator:
    """The cheapest operator that fills the output with the elements that have these numbers, or with PADDING."""
    numbers, starts = numbers.ravel(), np.cumsum([0, *(tensor.size for tensor in sources)])
    owners = np.searchsorted(starts, numbers, "right") - 1
    order = np.argsort(owners, kind="stable")
    used, firsts = np.unique(owners[order], return_index=True)
    parts = [
        (sources[owner], Transfer.of(np.stack([places, numbers[places] - starts[owner]])))
        for owner, places in zip(used, np.split(order, firsts[1:]), strict=True)
        if owner != PADDING
    ]
    if len(parts) == 1 and parts[0][1].run == output.size:
        source, offset = parts[0][0], int(parts[0][1].starts[1]) * output.dtype.itemsize
        if source.size == output.size:
            return Operator("RESHAPE", (source,), (output,))
        if offset % _VIEW_ALIGNMENT == 0 and not source.is_constant:
            return Operator(PART, (source,), (output,), {"offset": offset})
    options = {"transfers": [transfer for _, transfer in parts], "padding": padding if PADDING in used else None}
    return Operator(ROUTE, tuple(source for source, _ in parts), (output,), options, origin=origin)


def _is_even(offsets: Array) -> bool:
    return np.array_equal(offsets, offsets[1] * np.arange(len(offsets)))


@offers("portable", ROUTE)
class Route(Kernel):
    name = "copy in runs"

    def _tables(self) -> Iterator[tuple[str, Array]]:
        """Any look-up table, and the offsets that do not grow evenly."""
        if "table" in self.operator.options:
            yield "table", self.operator.options["table"]
        for part, transfer in enumerate(self.operator.options["transfers"]):
            for depth, loop in enumerate(transfer.loops):
                for side, offsets in zip(("to", "from"), loop, strict=True):
                    if not _is_even(offsets):
                        narrow = np.abs(offsets).max() < 2**15
                        yield f"{side}_{part}_{depth}", offsets.astype(np.int16 if narrow else np.int32)

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 32 * len(self.operator.inputs) + sum(table.nbytes for _, table in self._tables())

    def emit(self, code: LayerCode) -> str:
        operator, tables = self.operator, dict(self._tables())

        def index(part: int, transfer: Transfer, row: int) -> str:
            names = [f"{('to', 'from')[row]}_{part}_{depth}" for depth in range(len(transfer.loops))]
            terms = [
                (f"{name}[i{depth}]", 1) if name in tables else (f"i{depth}", int(loop[row, 1]))
                for depth, (name, loop) in enumerate(zip(names, transfer.loops, strict=True))
            ]
            return index_sum(terms, int(transfer.starts[row]))

        padding = operator.options["padding"]
        padding_bytes = set() if padding is None else set(padding.tobytes())
        return code.render(
            "portable/route",
            **{f"input_{part}": tensor for part, tensor in enumerate(operator.inputs)},
            **tables,
            **{"padding": padding.reshape(1)} if len(padding_bytes) > 1 else {},
            output=operator.output,
            padding_bytes=list(padding_bytes),
            parts=[
                ([loop.shape[1] for loop in each.loops], index(part, each, 0), index(part, each, 1), each.run)
                for part, each in enumerate(operator.options["transfers"])
            ],
        )
