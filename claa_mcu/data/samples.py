"""One split of a data set, in memory."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from claa_mcu.errors import ClaaError

Split = Literal["train", "test"]


@dataclass(frozen=True, eq=False)
class Samples:
    """`inputs` has the sample axis first; images are uint8 NHWC. `labels` are class indices, where there are any.

    `more_inputs` are for the further inputs of a model that has several.
    """

    inputs: NDArray[Any]
    labels: NDArray[np.int64] | None = None
    class_names: tuple[str, ...] = ()
    more_inputs: tuple[NDArray[Any], ...] = ()

    def __post_init__(self) -> None:
        if any(len(more) != len(self.inputs) for more in self.more_inputs):
            raise ClaaError("its inputs differ in their number of samples; give each sample every input")
        if self.class_names and self.labels is not None and (self.labels >= len(self.class_names)).any():
            raise ClaaError(
                f"there is a label {self.labels.max()} but {len(self.class_names)} class names; name them all"
            )

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, which: slice | NDArray[np.integer]) -> "Samples":
        labels = None if self.labels is None else self.labels[which]
        more_inputs = tuple(more[which] for more in self.more_inputs)
        return replace(self, inputs=self.inputs[which], labels=labels, more_inputs=more_inputs)
