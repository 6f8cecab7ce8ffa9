"""gemmlowp's fixed-point functions, with its rounding at every step. TFLite's int8 tables are made of them."""

import math

import numpy as np

from claa_mcu.compiler.arithmetic import doubling_high_multiply as multiply
from claa_mcu.compiler.arithmetic import rounding_shift
from claa_mcu.graph.ir import Array

ONE = 2**31 - 1


def _fixed(real: float, integer_bits: int = 0) -> int:
    return round(real * 2 ** (31 - integer_bits))


def _saturating_shift(values: Array, bits: int) -> Array:
    return np.clip(values << bits, -ONE - 1, ONE)


def exp_of_negative(values: Array, integer_bits: int) -> Array:
    """exp() in Q0.31."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    fraction = (values & (quarter - 1)) - quarter
    # A fourth-order Taylor series round -1/8 covers the last quarter.
    x = (fraction << integer_bits) + _fixed(1 / 8)
    x2 = multiply(x, x)
    x3, x4 = multiply(x2, x), multiply(x2, x2)
    series = x + rounding_shift(multiply(rounding_shift(x4, 2) + x3, _fixed(1 / 3)) + x2, 1)
    result = _fixed(math.exp(-1 / 8)) + multiply(_fixed(math.exp(-1 / 8)), series)
    # Each bit of the whole quarters is one more factor.
    for power in range(-2, integer_bits):
        scaled = multiply(result, _fixed(math.exp(-(2.0**power))))
        result = np.where((fraction - values) >> (fraction_bits + power) & 1, scaled, result)
    return np.where(values == 0, ONE, result)


def _two_over_one_plus(x: Array) -> Array:
    """From Q0.31 to Q2.29, by Newton-Raphson."""
    half = (x + ONE + 1) >> 1
    estimate = _fixed(48 / 17, 2) + multiply(half, _fixed(-32 / 17, 2))
    for _ in range(3):
        estimate = estimate + _saturating_shift(multiply(estimate, _fixed(1, 2) - multiply(half, estimate)), 2)
    return estimate


def logistic(values: Array) -> Array:
    """From Q4.27 to Q0.31."""
    upper = _saturating_shift(_two_over_one_plus(exp_of_negative(-np.abs(values), 4)), 1)
    return np.select([values > 0, values < 0], [upper, ONE - upper], _fixed(1 / 2))


def tanh(values: Array) -> Array:
    """From Q4.27 to Q0.31."""
    # Read with one more integer bit, the input is doubled.
    ratio = _two_over_one_plus(exp_of_negative(-np.abs(values), 5)) - _fixed(1, 2)
    return np.sign(values) * _saturating_shift(ratio, 2)


def inverse_square_root(values: Array) -> tuple[Array, Array]:
    """The multipliers and shifts that stand for 1 / sqrt(value), for whole numbers below 2^29."""
    pairs = (29 - np.frexp(np.maximum(values, 2))[1].astype(np.int64)) // 2
    half_value = rounding_shift(np.maximum(values, 2) << 2 * pairs >> 1, 1)
    x = np.full(values.shape, _fixed(1, 3))
    for _ in range(5):
        cube = _saturating_shift(multiply(multiply(x, x), x), 6)
        x = _saturating_shift(multiply(_fixed(1.5, 3), x) - multiply(half_value, cube), 3)
    multipliers = multiply(x, _fixed(math.sqrt(1 / 2))) << np.maximum(pairs - 11, 0)
    return np.where(values > 1, multipliers, ONE), np.where(values > 1, np.minimum(pairs - 11, 0), 0)
