"""The LSTM, with four int8 products to a pair of SMLADs."""

from collections.abc import Iterable

import numpy as np

from claa_mcu.compiler.kernels.base import Kernel, offers
from claa_mcu.compiler.kernels.portable.lstm import Lstm
from claa_mcu.graph.ir import Operator


@offers("native", "UNIDIRECTIONAL_SEQUENCE_LSTM")
class SimdLstm(Lstm):
    name = "SIMD LSTM"
    simd = True

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if operator.output.dtype == np.int8 else []

    @property
    def cycles(self) -> float:
        return super().cycles / 2
