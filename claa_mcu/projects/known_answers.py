"""The cases of an export's self-test."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from claa_mcu.device.feeding import extreme_thresholds
from claa_mcu.device.reference import FLOAT_TOLERANCE, inexact_outputs, open_reference
from claa_mcu.graph.ir import Array, Graph


@dataclass(frozen=True)
class Case:
    """Each tensor as an index into the arrays."""

    inputs: list[int]
    outputs: list[int]


@dataclass(frozen=True)
class KnownAnswers:
    arrays: list[bytes]
    cases: list[Case]
    inexact_outputs: list[int]
    tolerance: float = FLOAT_TOLERANCE


def known_answers(model_path: Path, graph: Graph) -> KnownAnswers:
    """The reference's outputs at the two ends of the threshold, which take each gate that it governs both ways."""
    arrays: dict[bytes, int] = {}

    def indices(tensors: Sequence[Array]) -> list[int]:
        return [arrays.setdefault(tensor.tobytes(), len(arrays)) for tensor in tensors]

    cases = []
    for inputs in extreme_thresholds(graph):
        with open_reference(model_path, graph) as reference:
            cases.append(Case(indices(inputs), indices(reference.run(inputs).outputs)))
    return KnownAnswers(list(arrays), cases, inexact_outputs(graph))
