"""The arithmetic of loops whose counts are known."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stride:
    """A run of `count` things in memory, `step` bytes apart."""

    count: int
    step: int


ONCE = Stride(1, 0)


def merged(*nest: Stride) -> list[Stride]:
    """The same walk in as few loops as it can be."""
    loops: list[Stride] = []
    for inner in (stride for stride in nest if stride.count > 1):
        if loops and loops[-1].step == inner.count * inner.step:
            inner = Stride(loops.pop().count * inner.count, inner.step)
        loops.append(inner)
    return loops or [ONCE]


def split(count: int, size: int) -> dict[int, int]:
    """How many tiles of each size cover a count."""
    sizes = {size: count // size, count % size: 1}
    return {size: tiles for size, tiles in sizes.items() if size and tiles}


def balanced_unroll(count: int, most: int) -> int:
    """The unrolling with the fewest trips, such that the loop and what it leaves over are at most `most` copies."""
    sizes = [size for size in range(1, min(most, count) + 1) if size + count % size <= most]
    return min(sizes, key=lambda size: (count // size, count % size), default=1)
