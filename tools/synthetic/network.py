"""A builder of integer networks with random weights, scaled so that outputs spread over their whole range."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import Padding
from numpy.typing import ArrayLike

from claa_mcu.graph.ir import Array, Graph, Operator, Quantization, Region, Tensor
from claa_mcu.graph.metadata import Metadata
from claa_mcu.graph.writer import serialize

Pair = tuple[int, int]


def quantization(scales: ArrayLike, zero_point: int = 0, axis: int = 0) -> Quantization:
    stored = np.asarray(scales, np.float32).ravel().tolist()
    return Quantization(tuple(stored), (zero_point,) * len(stored), axis)


class Network:
    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.inputs: list[Tensor] = []
        self._operators: list[Operator] = []
        self._count = 0

    def tensor(
        self, shape: Sequence[int], dtype: str = "int8", scale: float | None = None, zero_point: int | None = None
    ) -> Tensor:
        """A new tensor. An int8 or int16 one gets a random scale and zero point unless they are given."""
        self._count += 1
        quantized = None
        if dtype in ("int8", "int16") or scale:
            if zero_point is None:
                zero_point = int(self.random.integers(-128, 128)) if dtype == "int8" else 0
            quantized = quantization(scale or self.random.uniform(0.02, 0.1), zero_point)
        return Tensor(f"t{self._count}", tuple(map(int, shape)), np.dtype(dtype), quantized)

    def like(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return Tensor(self.tensor(()).name, tuple(map(int, shape)), tensor.dtype, tensor.quantization)

    def input(
        self, shape: Sequence[int], dtype: str = "int8", scale: float | None = None, zero_point: int | None = None
    ) -> Tensor:
        self.inputs.append(self.tensor(shape, dtype, scale, zero_point))
        return self.inputs[-1]

    def constant(self, values: ArrayLike, dtype: str = "int32", quantized: Quantization | None = None) -> Tensor:
        data = np.asarray(values, dtype)
        return Tensor(self.tensor(()).name, data.shape, data.dtype, quantized, data)

    def operator(self, kind: str, inputs: Sequence[Tensor], output: Tensor, **options: Any) -> Tensor:
        self._operators.append(Operator(kind, tuple(inputs), (output,), options))
        return output

    def split(self, kind: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], **options: Any) -> list[Tensor]:
        """An operator with several outputs."""
        self._operators.append(Operator(kind, tuple(inputs), tuple(outputs), options))
        return list(outputs)

    def noise(self, like: Tensor) -> Tensor:
        """A constant of random values, with a tensor's shape, type and quantization."""
        limits = np.iinfo(like.dtype)
        return like.holding(self.random.integers(limits.min, limits.max, like.shape, endpoint=True))

    def variable(self, like: Tensor) -> Tensor:
        return replace(self.like(like, like.shape), is_variable=True)

    def call_once(self, build: Callable[[], object]) -> None:
        """Add a CALL_ONCE of the operators that the function adds."""
        outer, self._operators = self._operators, []
        build()
        self._operators = [*outer, Operator("CALL_ONCE", (), (), regions=(Region(tuple(self._operators), ()),))]

    def branch(self, condition: Tensor, *branches: Callable[[], Sequence[Tensor]]) -> tuple[Tensor, ...]:
        """An IF. Each function adds the operators of one branch, and returns its results."""
        outer, regions = self._operators, []
        for build in branches:
            self._operators = []
            results = tuple(build())
            regions.append(Region(tuple(self._operators), results))
        outputs = tuple(self.like(result, result.shape) for result in regions[0].results)
        self._operators = [*outer, Operator("IF", (condition,), outputs, regions=tuple(regions))]
        return outputs

    def convolve(
        self,
        source: Tensor,
        filters: int,
        kernel: Pair = (1, 1),
        *,
        stride: Pair = (1, 1),
        dilation: Pair = (1, 1),
        padding: int = Padding.SAME,
        groups: int = 1,
        depthwise: bool = False,
        **weighting: Any,
    ) -> Tensor:
        channels = source.shape[3]
        spans = [(taps - 1) * gap + 1 for taps, gap in zip(kernel, dilation, strict=True)]
        shape = (source.shape[0], *_slid(source, spans, stride, padding), filters)
        options = {"padding": padding, "strideH": stride[0], "strideW": stride[1]}
        options |= {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
        if depthwise:
            options["depthMultiplier"] = filters // channels
            return self._weighted("DEPTHWISE_CONV_2D", source, (1, *kernel, filters), shape, options, **weighting)
        return self._weighted("CONV_2D", source, (filters, *kernel, channels // groups), shape, options, **weighting)

    def dense(self, source: Tensor, units: int, **weighting: Any) -> Tensor:
        depth = source.shape[-1]
        return self._weighted("FULLY_CONNECTED", source, (units, depth), (source.size // depth, units), {}, **weighting)

    def _weighted(
        self,
        kind: str,
        source: Tensor,
        weight_shape: tuple[int, ...],
        shape: tuple[int, ...],
        options: dict[str, int],
        activation: int = Activation.NONE,
        scale: float | None = None,
        zero_point: int | None = None,
        per_channel: bool = True,
        weights: Array | None = None,
        bias: ArrayLike | None = None,
        has_bias: bool = True,
        gains: ArrayLike | None = None,
        bias_type: str | None = None,
    ) -> Tensor:
        """`gains` are the factors from sums to outputs."""
        filters, axis = shape[-1], 3 * (kind == "DEPTHWISE_CONV_2D")
        if weights is None:
            weights = np.clip(self.random.normal(0, 45, weight_shape).round(), -127, 127)
        if zero_point is None and activation == Activation.RELU and source.dtype == "int8":
            zero_point = -128
        output = self.tensor(shape, source.dtype.name, scale, zero_point)
        by_filter = np.moveaxis(weights, axis, 0).reshape(filters, -1).astype(np.int64)
        spread = 74 * max(math.sqrt((by_filter**2).sum() / filters), 1)
        if gains is None:
            gains = self.random.uniform(30, 90, filters if per_channel else 1) / spread
        scales = np.asarray(gains) * output.scale / source.scale
        inputs = [source, self.constant(weights, "int8", quantization(scales, axis=axis))]
        if bias is None:
            bias = by_filter.sum(axis=1) * source.zero_point + self.random.normal(0, spread / 2, filters)
        if has_bias:
            bias_type = bias_type or ("int64" if source.dtype == "int16" else "int32")
            inputs.append(self.constant(bias, bias_type, quantization(scales * source.scale)))
        return self.operator(kind, inputs, output, fusedActivationFunction=activation, **options)

    def pool(
        self, kind: str, source: Tensor, size: Pair, stride: Pair, padding: int = Padding.VALID, **options: int
    ) -> Tensor:
        output = self.like(source, (source.shape[0], *_slid(source, size, stride, padding), source.shape[3]))
        window = {"filterHeight": size[0], "filterWidth": size[1], "strideH": stride[0], "strideW": stride[1]}
        return self.operator(kind, [source], output, padding=padding, **window, **options)

    def binary(
        self, kind: str, a: Tensor, b: Tensor, activation: int = Activation.NONE, zero_point: int | None = None
    ) -> Tensor:
        typical = a.scale * b.scale * 100 if kind == "MUL" else a.scale + b.scale
        scale = typical * self.random.uniform(0.5, 1.5)
        output = self.tensor(np.broadcast_shapes(a.shape, b.shape), a.dtype.name, scale, zero_point)
        return self.operator(kind, [a, b], output, fusedActivationFunction=activation)

    def reshape(self, source: Tensor, shape: Sequence[int]) -> Tensor:
        return self.operator("RESHAPE", [source, self.constant(shape)], self.like(source, shape))

    def pad(self, source: Tensor, paddings: Sequence[Pair]) -> Tensor:
        shape = np.sum(paddings, axis=1) + source.shape
        return self.operator("PAD", [source, self.constant(paddings)], self.like(source, shape))

    def tflite(self, outputs: Sequence[Tensor], metadata: Metadata | None = None) -> bytes:
        body = Region(tuple(self._operators), tuple(outputs))
        return serialize(Graph(tuple(self.inputs), body, metadata or Metadata()))


def _slid(source: Tensor, spans: Sequence[int], stride: Pair, padding: int) -> list[int]:
    axes = zip(source.shape[1:3], spans, stride, strict=True)
    return [math.ceil((size if padding == Padding.SAME else size - span + 1) / step) for size, span, step in axes]
