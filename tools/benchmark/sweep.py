"""Single layers of random shape, such as small networks have. Nothing in the compiler is tuned to them."""

from collections.abc import Iterator
from typing import Any

from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.graph.ir import Tensor
from tools.synthetic.network import Network

_KINDS = ("convolution", "first layer", "pointwise", "depthwise", "1-D convolution", "dense")
_LEAST_MACS, _MOST_MACS, _MOST_BYTES = 30_000, 4_000_000, 100_000


def random_layers(seed: int, count: int) -> Iterator[tuple[str, bytes]]:
    """A description and a `.tflite` file for each, with the kinds in turn."""
    for index in range(count):
        kind, net = _KINDS[index % len(_KINDS)], Network(seed * 1000 + index)
        while True:
            net = Network(int(net.random.integers(2**32)))
            description, source, output, taps = _layer(net, kind)
            fits = source.size + output.size <= _MOST_BYTES and taps * output.shape[-1] <= 4 * _MOST_BYTES
            if fits and _LEAST_MACS <= taps * output.size <= _MOST_MACS:
                break
        shapes = " to ".join("x".join(map(str, tensor.shape[1:])) for tensor in (source, output))
        yield f"{description}, {shapes}", net.tflite([output])


def _layer(net: Network, kind: str) -> tuple[str, Tensor, Tensor, int]:
    def pick(*choices: Any) -> Any:
        return choices[net.random.integers(len(choices))]

    def size(low: int, high: int) -> int:
        return round(low * (high / low) ** net.random.random())

    def channels() -> int:
        return pick(8 * size(1, 24), size(4, 100))

    activation = pick(Activation.NONE, Activation.RELU)
    if kind == "dense":
        source = net.input((1, size(32, 4096)))
        return kind, source, net.dense(source, size(4, 512), activation=activation, per_channel=False), source.size
    depth = pick(1, 3) if kind == "first layer" else channels()
    taps = 1 if kind == "pointwise" else pick(2, 3, 3, 3, 5, 7)
    side, step = size(7, 96), 1 if kind == "pointwise" else pick(1, 1, 2)
    if kind == "1-D convolution":
        source, kernel, stride = net.input((1, 1, 4 * side, depth)), (1, taps), (1, step)
    else:
        source, kernel, stride = net.input((1, side, pick(side, size(7, 96)), depth)), (taps, taps), (step, step)
    depthwise, padding = kind == "depthwise", pick(Padding.SAME, Padding.SAME, Padding.VALID)
    filters = depth if depthwise else channels()
    output = net.convolve(
        source, filters, kernel, stride=stride, padding=padding, depthwise=depthwise, activation=activation
    )
    return f"{kind} {kernel[0]}x{kernel[1]}/{step}", source, output, kernel[0] * kernel[1] * (1 if depthwise else depth)
