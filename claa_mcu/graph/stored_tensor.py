"""One tensor of a `.tflite` file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.graph import limits
from claa_mcu.graph.ir import OPAQUE, Array, Quantization, Tensor

_TYPE_NAMES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_NUMERIC_TYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint32"}


def read_tensor(stored: Any, name: str, content: Array, items: Callable[[Any], list[Any]]) -> Tensor:
    """`content` is the bytes of the tensor's buffer, and `items` makes a list of one of the file's vectors."""
    limits.RANK.check(stored.ShapeLength())
    shape, type_name = tuple(items(stored.ShapeAsNumpy())), _TYPE_NAMES.get(stored.Type())
    if any(extent < 0 for extent in shape):
        raise ValueError("a negative extent")
    if type_name not in (*_NUMERIC_TYPES, "int4") or stored.Sparsity():
        return Tensor(name, shape, OPAQUE, data=np.broadcast_to(np.empty((), OPAQUE), shape) if len(content) else None)
    if type_name == "int4":
        type_name, content = "int8", _unpacked_nibbles(content, math.prod(shape))
    dtype, is_dynamic = np.dtype(type_name), -1 in items(stored.ShapeSignatureAsNumpy())
    data = content.view(dtype).reshape(shape) if len(content) and not stored.IsVariable() else None
    return Tensor(
        name, shape, dtype, _quantization(stored.Quantization(), items), data, is_dynamic, stored.IsVariable()
    )


def _unpacked_nibbles(content: Array, count: int) -> Array:
    limits.TENSOR_ELEMENTS.check(2 * len(content))
    return (np.stack([content << 4, content], axis=1).view(np.int8) >> 4).ravel()[:count]


def _quantization(stored: Any, items: Callable[[Any], list[Any]]) -> Quantization | None:
    scales = items(stored.ScaleAsNumpy()) if stored else []
    if not scales:
        return None
    return Quantization(tuple(scales), tuple(items(stored.ZeroPointAsNumpy()) or [0]), stored.QuantizedDimension())
