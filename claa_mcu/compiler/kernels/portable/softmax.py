"""SOFTMAX and LOG_SOFTMAX. An int8 input lies at most 255 below its row's maximum, so a table has its exponential."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import numpy as np

from claa_mcu.compiler import gemmlowp
from claa_mcu.compiler.arithmetic import Scaling, quantize_multiplier, round_floats
from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import CONSTRAINTS, Kernel, offers
from claa_mcu.compiler.kernels.constraints import constraint
from claa_mcu.compiler.kernels.portable.rows import RowWise
from claa_mcu.graph.ir import Array, Operator

_INTEGER_BITS = 5
_FRACTION_BITS = 31 - _INTEGER_BITS
# The scale and zero point of the result, by operator, input type and output type.
_OUTPUTS = {
    ("SOFTMAX", "int8", "int8"): (2**-8, -128),
    ("SOFTMAX", "int8", "int16"): (2**-16, -32768),
    ("SOFTMAX", "int16", "int16"): (2**-15, 0),
    ("LOG_SOFTMAX", "int8", "int8"): (2**-4, 127),
}


def _beta(operator: Operator) -> float:
    return operator.options.get("beta", 1.0)


@constraint
def fixed_output(operator: Operator) -> bool:
    """An integer input has one scale. The output has the scale and zero point that the converter gives it."""
    source, output = operator.inputs[0], operator.output
    if source.dtype == np.float32:
        return True
    scale, zero_point = _OUTPUTS[operator.kind, source.dtype.name, output.dtype.name]
    if not must.is_quantized(source) or output.quantization is None:
        return False
    return output.zero_point == zero_point and math.isclose(output.scale, scale, rel_tol=1e-3)


@constraint
def usable_beta(operator: Operator) -> bool:
    """Beta is positive. Times the input's scale, it is above 2^-26 for int8, and below 2 for int16."""
    source, beta = operator.inputs[0], _beta(operator)
    if source.dtype == np.int8:
        return beta * source.scale > 2**-_FRACTION_BITS
    return 0 < beta < (2 / source.scale if source.dtype == np.int16 else math.inf)


for _kind in ("SOFTMAX", "LOG_SOFTMAX"):
    _types = must.types(*(f"{a} -> {b}" for kind, a, b in _OUTPUTS if kind == _kind), "float32 -> float32")
    CONSTRAINTS[_kind] = (_types, must.same_size, must.has_an_axis, fixed_output, usable_beta)


class _ForInput(RowWise):
    input_type = "int8"

    @classmethod
    def candidates(cls, operator: Operator) -> Iterable[Kernel]:
        return [cls(operator)] if operator.inputs[0].dtype == cls.input_type else []


@offers("portable", "SOFTMAX")
class Softmax(_ForInput):
    name = "table softmax"
    template = "softmax"

    @cached_property
    def exponentials(self) -> Array:
        """The Q0.31 weight of an input at each distance below the maximum."""
        distances = np.arange(256)
        in_range = distances <= self._radius
        exponents = self._scaling.scale(-distances * in_range)
        return (in_range * gemmlowp.exp_of_negative(exponents, _INTEGER_BITS)).astype(np.int32)

    def parameters(self) -> Mapping[str, object]:
        return {"exponentials": self.exponentials, "scaling": self._scaling, "radius": self._radius}

    @property
    def _scaling(self) -> Scaling:
        gain = _beta(self.operator) * self.operator.inputs[0].scale * 2**_FRACTION_BITS
        return Scaling.of(0, min(gain, gemmlowp.ONE))

    @property
    def _radius(self) -> int:
        return (31 << _FRACTION_BITS) >> self._scaling.shift


@offers("portable", "LOG_SOFTMAX")
class LogSoftmax(Softmax):
    name = "table log-softmax"
    template = "log_softmax"


def _interpolation_table(function: Callable[[Array], Array], span: float, zero_point: int) -> Array:
    """TFLite's 513 knots in Q0.15, each moved by half of the error midway to the next. It works in single precision."""

    def at(points: Array) -> Array:
        return function(points).astype(np.float32) * per_unit

    low, high = np.float32(span) / np.float32(65535) * (np.array([-32768, 32767], np.float32) - zero_point)
    least, most = np.float32(2) / np.float32(65535) * np.array([-32768, 32767], np.float32)
    step, per_unit = (high - low) / 512, 65536 / (most - least)
    points = low + np.arange(513, dtype=np.float32) * step
    knots = round_floats(at(points[:-1]))
    errors = round_floats((at(points[1:]) + knots.astype(np.float32)) / 2) - round_floats(at(points[:-1] + step / 2))
    return np.clip([*(knots - round_floats(errors / 2)), round_floats(at(high))], -32768, 32767).astype(np.int16)


@offers("portable", "SOFTMAX")
class WideSoftmax(_ForInput):
    name = "interpolated softmax"
    template = "wide_softmax"
    input_type = "int16"

    def parameters(self) -> Mapping[str, object]:
        multiplier, shift = quantize_multiplier(self.operator.inputs[0].scale * _beta(self.operator) / (10 / 65535))
        return {
            "exponentials": _interpolation_table(lambda x: np.exp(x, dtype=float), 10, 32767),
            "reciprocals": _interpolation_table(lambda x: 1 / (1 + x), 1, -32768),
            "multiplier": multiplier,
            "shift": shift,
        }


@offers("portable", "SOFTMAX", "LOG_SOFTMAX")
class FloatSoftmax(_ForInput):
    name = "float softmax"
    template = "float_softmax"
    input_type = "float32"

    def parameters(self) -> Mapping[str, object]:
        return {"beta": _beta(self.operator), "logarithmic": self.operator.kind == "LOG_SOFTMAX"}
