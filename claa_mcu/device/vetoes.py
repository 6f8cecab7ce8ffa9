"""A deadline for the reference kernels: the same model, with an input that can make each optional IF false."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from claa_mcu.compiler.branching import Outcome
from claa_mcu.compiler.conditions import branches_of, deciders
from claa_mcu.compiler.passes.rewrite import rewrite
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Graph, Operator, Tensor


def with_vetoes(graph: Graph, optional: Sequence[bool]) -> Graph:
    """The veto acts where the condition is computed, so every output that repeats the condition shows it."""
    branches, origins = branches_of(graph), deciders(graph)
    if len(branches) != len(optional):
        raise ClaaError("the model has an IF whose condition is constant; remove it to measure with a deadline")
    vetoed = [origins[branch.inputs[0]] for branch, may_skip in zip(branches, optional, strict=True) if may_skip]
    permits = {step: Tensor(f"{step.output.name}/permit", step.output.shape, np.dtype(bool)) for step in vetoed}

    def veto(operator: Operator) -> list[Operator]:
        if operator not in permits:
            return [operator]
        wish = replace(operator.output, name=f"{operator.output.name}/wish")
        both = Operator("LOGICAL_AND", (wish, permits[operator]), operator.outputs)
        return [replace(operator, outputs=(wish,)), both]

    return replace(rewrite(graph, veto), inputs=(*graph.inputs, *permits.values()))


def permits_for(path: bytes, optional: Sequence[bool]) -> list[Array]:
    """The further inputs that repeat the cuts of a run."""
    return [np.array(outcome != Outcome.CUT) for outcome, may_skip in zip(path, optional, strict=False) if may_skip]
