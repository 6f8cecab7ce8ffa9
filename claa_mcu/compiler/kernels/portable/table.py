"""The base of kernels that map each int8 value through a table made at compile time."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from claa_mcu.compiler.arithmetic import ALL_INT8
from claa_mcu.compiler.code import LayerCode
from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.graph.ir import Array, Operator, Tensor


class LookUp(Kernel):
    name = "look-up table"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if operator.inputs[0].dtype == operator.output.dtype == np.int8 else []

    @abstractmethod
    def evaluate(self, values: Array) -> Array:
        """The operator's outputs for these stored inputs."""

    @property
    def cycles(self) -> float:
        return 2 * self.operator.output.size

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + 256

    def lead(self, source: Tensor) -> int | None:
        return 0

    def emit(self, code: LayerCode) -> str:
        source, output = self.operator.inputs[0], self.operator.output
        table = self.evaluate(ALL_INT8).astype(np.int8)
        if np.array_equal(table, ALL_INT8):
            return code.render("portable/copy", input=source, output=output)
        return code.render("portable/look_up", input=source, output=output, table=table)
