"""Comparisons and CAST: how a gate's decision is reached."""

from claa_mcu.compiler.kernels import constraints as must
from claa_mcu.compiler.kernels.base import defines
from claa_mcu.compiler.kernels.portable.elementwise import Elementwise, broadcastable

_CASTS = [
    f"{source} -> {target}" for source in ("bool", "int8", "int16", "int32") for target in ("int8", "int16", "int32")
]


@defines("GREATER_EQUAL", must.types("int32, int32 -> bool"), broadcastable)
class Compare(Elementwise):
    name = "portable compare"
    template = "compare"


@defines("CAST", must.types(*_CASTS), must.same_size)
class Cast(Elementwise):
    name = "portable cast"
    template = "cast"
