"""The base of kernels that work on each row of the last axis by itself."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from claa_mcu.compiler.code import LayerCode, c_type
from claa_mcu.compiler.kernels.base import Kernel
from claa_mcu.graph.ir import Tensor


class RowWise(Kernel):
    """`rows/<template>.c.j2` turns the `depth` elements at `row` into those at `result`, in their order."""

    template: ClassVar[str]

    @property
    def depth(self) -> int:
        return self.operator.inputs[0].shape[-1]

    def parameters(self) -> Mapping[str, object]:
        return {}

    @property
    def flash_bytes(self) -> int:
        return super().flash_bytes + sum(v.nbytes for v in self.parameters().values() if isinstance(v, np.ndarray))

    def lead(self, source: Tensor) -> int | None:
        return 0 if source.dtype == self.operator.output.dtype else None

    def emit(self, code: LayerCode) -> str:
        return self.render(code, self.template, **self.parameters())

    def render(self, code: LayerCode, template: str, **values: object) -> str:
        source, output = self.operator.inputs[0], self.operator.output
        return code.render(
            "portable/rows",
            input=source,
            output=output,
            input_type=c_type(source.dtype),
            element=c_type(output.dtype),
            depth=self.depth,
            body=template,
            **values,
        )
