"""The residual ADD, in seven instructions an element.

The input of the larger scale is scaled by exactly one half, which is a shift. The other's rounded, scaled values
come from a table, together with both zero points.
"""

from collections.abc import Iterable

import numpy as np

from claa_mcu.compiler.arithmetic import ALL_INT8, Scaling, output_range, rescale
from claa_mcu.compiler.assembly.routine import Routine
from claa_mcu.compiler.code import Function, LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.portable.arithmetic import ADD_HEADROOM_BITS, add_scalings
from claa_mcu.graph.ir import Operator, Tensor

# SMMLAR needs a shift to round with, and the shifted zero point has to fit beside the sum.
_SHIFTS = range(1, 24)
_UNROLL, _TOGETHER = 4, 4


@offers("native", "ADD")
class TableAdd(Kernel):
    name = "table add"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        same_size = all(tensor.size == operator.output.size for tensor in operator.inputs)
        applies = same_size and operator.output.dtype == np.int8
        return [cls(operator)] if applies and -add_scalings(operator)[2].shift in _SHIFTS else []

    @property
    def cycles(self) -> float:
        return 5 * self.operator.output.size + 600

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 4 * 256 + 600

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        *scalings, out = add_scalings(self.operator)
        operands = sorted(zip(self.operator.inputs, scalings, strict=True), key=lambda operand: operand[0].scale)
        (fine, scaling), (coarse, _) = operands
        scaled = rescale((ALL_INT8 - fine.zero_point) << ADD_HEADROOM_BITS, scaling.multiplier, scaling.shift)
        # Sums are doubled, since SMMLAR keeps the top 32 bits of a product and not the top 33.
        table = 2 * scaled - (coarse.zero_point << ADD_HEADROOM_BITS)
        return code.render(
            "native/add",
            coarse=coarse,
            fine=fine,
            output=self.operator.output,
            table=table.astype(np.int32),
            add=self._routine(out),
            range=output_range(self.operator),
        )

    def _routine(self, out: Scaling) -> Function:
        size, shift = self.operator.output.size, -out.shift
        routine = Routine("add", f"Adds {size} int8 of two scales.", crowded=True)
        coarse, fine = routine.pointer("const int8_t *coarse"), routine.pointer("const int8_t *fine")
        output, table = routine.pointer("int8_t *output"), routine.argument("const int32_t *table")
        multiplier, addend = routine.constant(out.multiplier), routine.constant((2 * out.zero_point + 1) << (shift - 1))
        rounds_negatives = output_range(self.operator)[0] < out.zero_point
        for count in routine.sweep("elements", size, {coarse: 1, fine: 1, output: 1}, _TOGETHER, _UNROLL):
            sums = [routine.look_up(table, index) for index in [routine.load(fine, at, "ldrb") for at in range(count)]]
            for at, total in enumerate(sums):
                routine.op("add", total, routine.load(coarse, at, "ldrsb"), f"lsl #{ADD_HEADROOM_BITS}", into=total)
                adjusted = routine.op("add", addend, total, "asr #31") if rounds_negatives else addend
                routine.op("smmlar", total, multiplier, adjusted, into=total)
            for at, total in enumerate(sums):
                routine.store("strb", output, at, routine.op("ssat", "#8", total, f"asr #{shift}", into=total))
        return routine.finish()
