"""Walking a run of int8 four at a time, as the element-wise and row-wise kernels do."""

from collections.abc import Iterable, Iterator, Mapping

from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.kernels.native.loops import balanced_unroll
from claa_mcu.compiler.kernels.native.widening import QUAD, quad_count

# The routines that take turns on a row have to fit one way of the instruction cache together, as their caller may lie
# anywhere. So many quads are written out when each takes few instructions, and when it takes many.
LIGHT_QUADS, HEAVY_QUADS = 17, 6


def each_quad(routine: Routine, count: int, steps: Mapping[Pointer, int], most: int = HEAVY_QUADS) -> Iterator[int]:
    """Yields each quad's size. At most `most` of them are written out."""
    return routine.sweep("elements", count, steps, QUAD, balanced_unroll(quad_count(count), most))


def written_out(count: int, most: int = HEAVY_QUADS) -> int:
    """About how many elements `each_quad` writes code for."""
    return min(count, QUAD * most)


def store_bytes(routine: Routine, output: Pointer, values: Iterable[Register]) -> None:
    for at, value in enumerate(values):
        routine.store("strb", output, at, value)
