"""Pools and means that take four channels at a time."""

from collections.abc import Iterable

from claa_mcu.compiler.arithmetic import output_range
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.portable.pool import pool_taps, pool_window
from claa_mcu.compiler.kernels.portable.reduce import mean_scaling, reduced_axes
from claa_mcu.graph.ir import Operator


def _in_whole_words(operator: Operator) -> bool:
    source = operator.inputs[0]
    return source.dtype == "int8" and bool(source.shape) and source.shape[-1] % 4 == 0


def _covers_the_image(operator: Operator) -> bool:
    if operator.kind == "MEAN":
        return len(operator.inputs[0].shape) - 1 not in reduced_axes(operator)
    window = pool_window(operator)
    return window.batches == 1 and all(axis.taps - axis.pad >= axis.inputs for axis in (window.rows, window.columns))


@offers("native", "MEAN", "AVERAGE_POOL_2D")
class GlobalAverage(Kernel):
    """What each gate pays to look at a block's features."""

    name = "SIMD global average"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        applies = _in_whole_words(operator) and operator.output.size == operator.inputs[0].shape[-1]
        return [cls(operator)] if applies and _covers_the_image(operator) else []

    @property
    def cycles(self) -> float:
        return self.operator.inputs[0].size + 20 * self.operator.output.size

    @property
    def scratch_bytes(self) -> int:
        return 4 * self.operator.output.size

    def emit(self, code: LayerCode) -> str:
        operator = self.operator
        return code.render(
            "native/global_average",
            input=operator.inputs[0],
            output=operator.output,
            out=mean_scaling(operator) if operator.kind == "MEAN" else None,
            range=output_range(operator),
        )


@offers("native", "MAX_POOL_2D", "AVERAGE_POOL_2D")
class WordPool(Kernel):
    name = "SIMD pool"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        # A halfword holds the sum of 256 int8.
        fits = operator.kind == "MAX_POOL_2D" or pool_taps(operator) <= 256
        return [cls(operator)] if fits and _in_whole_words(operator) else []

    @property
    def cycles(self) -> float:
        return self.operator.output.size * (1.5 * pool_taps(self.operator) + 18)

    def emit(self, code: LayerCode) -> str:
        return code.render(
            "native/pool",
            input=self.operator.inputs[0],
            output=self.operator.output,
            window=pool_window(self.operator),
            average=self.operator.kind == "AVERAGE_POOL_2D",
            range=output_range(self.operator),
        )
