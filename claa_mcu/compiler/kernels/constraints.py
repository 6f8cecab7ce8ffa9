"""Conditions that operators must meet. Each one's text is both the error message and the documentation.

An operator's constraints are checked in order, so each may rely on those before it.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass

from claa_mcu.compiler.arithmetic import ACTIVATION_RANGES, type_range
from claa_mcu.graph.ir import Operator, Tensor


@dataclass(frozen=True)
class Constraint:
    text: str
    holds: Callable[[Operator], bool]


def constraint(check: Callable[[Operator], bool]) -> Constraint:
    """Make a constraint of a function whose docstring states it."""
    return Constraint(" ".join((inspect.getdoc(check) or check.__name__).split()), check)


def signature(operator: Operator) -> str:
    inputs, outputs = (", ".join(t.dtype.name for t in tensors) for tensors in (operator.inputs, operator.outputs))
    return f"{inputs} -> {outputs}"


def types(*signatures: str) -> Constraint:
    """Allow only these types, each written as `int8, int8 -> int8`."""
    listed = " or ".join(f"`{allowed}`" for allowed in signatures)
    return Constraint(f"The types are {listed}.", lambda operator: signature(operator) in signatures)


def options(*names: str) -> Constraint:
    return Constraint("The options table is present.", lambda operator: all(n in operator.options for n in names))


def is_quantized(tensor: Tensor) -> bool:
    """Whether a tensor has one usable scale and zero point."""
    if tensor.quantization is None or len(tensor.quantization.scales) != 1:
        return False
    low, high = type_range(tensor)
    return 0 < tensor.scale < math.inf and low <= tensor.zero_point <= high


def quantized(input_count: int = 1) -> Constraint:
    def holds(operator: Operator) -> bool:
        return all(map(is_quantized, (*operator.inputs[:input_count], *operator.outputs)))

    return Constraint("Activations have one positive scale and a zero point within their type.", holds)


@constraint
def same_size(operator: Operator) -> bool:
    """The output has as many elements as the input."""
    return operator.inputs[0].size == operator.output.size


@constraint
def constant_parameters(operator: Operator) -> bool:
    """Every input but the first is a constant."""
    return all(tensor.is_constant for tensor in operator.inputs[1:])


@constraint
def clamping_activation(operator: Operator) -> bool:
    """The fused activation is none, RELU, RELU6 or RELU_N1_TO_1."""
    return operator.options.get("fusedActivationFunction", 0) in ACTIVATION_RANGES
