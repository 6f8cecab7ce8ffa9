"""ADD, SUB and MUL of int8, where an input has the output's shape or repeats along its leading axes."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable

import numpy as np

from claa_mcu.compiler.arithmetic import ALL_INT8, Scaling, output_range
from claa_mcu.compiler.assembly.program import Register
from claa_mcu.compiler.assembly.routine import Pointer, Routine
from claa_mcu.compiler.code import Function, LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.native.costs import LOOP_EXIT_CYCLES
from claa_mcu.compiler.kernels.native.loops import balanced_unroll
from claa_mcu.compiler.kernels.portable.arithmetic import ADD_HEADROOM_BITS, add_scalings, product_scaling
from claa_mcu.graph.ir import Operator, Tensor

# SMMLAR needs a shift to round with, and the shifted zero point has to fit beside the result.
_SHIFTS = range(1, 24)
_TOGETHER, _MOST_UNROLLED = 4, 6
# Writes the instructions for the elements at these offsets, and returns twice the value of each before its scaling.
Combine = Callable[[Pointer, Pointer, range], list[Register]]


def _repeats_whole(tensor: Tensor, output: Tensor) -> bool:
    inner = tuple(itertools.dropwhile(lambda extent: extent == 1, tensor.shape))
    return inner == output.shape[len(output.shape) - len(inner) :]


class _Binary(Kernel):
    """Values are doubled, since SMMLAR keeps the top 32 bits of a product and not the top 33."""

    @property
    @abstractmethod
    def out(self) -> Scaling: ...

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        output, kernel = operator.output, cls(operator)
        applies = output.dtype == np.int8 and all(_repeats_whole(tensor, output) for tensor in operator.inputs)
        return [kernel] if applies and -kernel.out.shift in _SHIFTS else []

    @property
    def _period(self) -> int:
        return min(tensor.size for tensor in self.operator.inputs)

    @property
    def cycles(self) -> float:
        return self.operator.output.size * (5 + LOOP_EXIT_CYCLES / self._period) + self.flash_bytes / 2

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 48 * min(self._period, _TOGETHER * _MOST_UNROLLED)

    def lead(self, source: Tensor) -> int | None:
        return 0 if source.size == self.operator.output.size else None

    def _routine(self, operands: Iterable[Tensor], prepare: Callable[[Routine], Combine]) -> Function:
        size, period, out = self.operator.output.size, self._period, self.out
        routine = Routine(self.operator.kind.lower(), f"{self.operator.kind} of {size} int8.", crowded=True)
        a, b, output = (routine.pointer(name) for name in ("const int8_t *a", "const int8_t *b", "int8_t *output"))
        combine = prepare(routine)
        multiplier = routine.constant(out.multiplier)
        addend = routine.constant((2 * out.zero_point + 1) << (-out.shift - 1))
        rounds_negatives = output_range(self.operator)[0] < out.zero_point
        by_run = {at: period for at, tensor in zip((a, b), operands, strict=True) if tensor.size == size}
        unroll = balanced_unroll(math.ceil(period / _TOGETHER), _MOST_UNROLLED)
        for _ in routine.sweep("runs", size // period, by_run | {output: period}):
            for count in routine.sweep("elements", period, {a: 1, b: 1, output: 1}, _TOGETHER, unroll):
                values = combine(a, b, range(count))
                for value in values:
                    adjusted = routine.op("add", addend, value, "asr #31") if rounds_negatives else addend
                    routine.op("smmlar", value, multiplier, adjusted, into=value)
                for at, value in enumerate(values):
                    routine.store("strb", output, at, routine.op("ssat", "#8", value, f"asr #{-out.shift}", into=value))
        return routine.finish()

    def _render(
        self, code: LayerCode, a: Tensor, b: Tensor, prepare: Callable[[Routine], Combine], **more: object
    ) -> str:
        routine, limits = self._routine((a, b), prepare), output_range(self.operator)
        return code.render(
            "native/binary", a=a, b=b, output=self.operator.output, routine=routine, range=limits, **more
        )


@offers("native", "ADD", "SUB")
class TableAdd(_Binary):
    """The input of the larger scale is scaled by exactly one half, which is a shift.

    The other's rounded, scaled values come from a table, together with both zero points.
    """

    name = "table add"

    @property
    def out(self) -> Scaling:
        return add_scalings(self.operator)[2]

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 4 * 256

    def emit(self, code: LayerCode) -> str:
        signs = (1, -1 if self.operator.kind == "SUB" else 1)
        terms = zip(self.operator.inputs, add_scalings(self.operator), signs, strict=False)
        (fine, scaling, fine_sign), (coarse, _, coarse_sign) = sorted(terms, key=lambda term: term[0].scale)
        scaled = scaling.scale((ALL_INT8 - fine.zero_point) << ADD_HEADROOM_BITS)
        table = 2 * fine_sign * scaled - coarse_sign * (coarse.zero_point << ADD_HEADROOM_BITS)

        def prepare(routine: Routine) -> Combine:
            entries, mnemonic = routine.argument("const int32_t *table"), "add" if coarse_sign > 0 else "sub"

            def combine(a: Pointer, b: Pointer, offsets: range) -> list[Register]:
                sums = [routine.look_up(entries, index) for index in [routine.load(b, at, "ldrb") for at in offsets]]
                for at, total in zip(offsets, sums, strict=True):
                    routine.op(mnemonic, total, routine.load(a, at, "ldrsb"), f"lsl #{ADD_HEADROOM_BITS}", into=total)
                return sums

            return combine

        return self._render(code, coarse, fine, prepare, table=table.astype(np.int32))


@offers("native", "MUL")
class Multiply(_Binary):
    name = "scheduled multiply"

    @property
    def out(self) -> Scaling:
        return product_scaling(self.operator)

    def emit(self, code: LayerCode) -> str:
        first, second = self.operator.inputs

        def prepare(routine: Routine) -> Combine:
            doubled_offset = routine.constant(-2 * second.zero_point)
            centring = "sub" if first.zero_point > 0 else "add", f"#{abs(first.zero_point)}"

            def combine(a: Pointer, b: Pointer, offsets: range) -> list[Register]:
                products = [routine.load(a, at, "ldrsb") for at in offsets]
                for at, product in zip(offsets, products, strict=True):
                    doubled = routine.load(b, at, "ldrsb")
                    routine.op(centring[0], product, centring[1], into=product)
                    routine.op("add", doubled_offset, doubled, "lsl #1", into=doubled)
                    routine.op("mul", product, doubled, into=product)
                return products

            return combine

        return self._render(code, first, second, prepare)
