"""Attention's layers alone, whole transformer blocks, and the price of the channel shuffle."""

from collections.abc import Iterator
from pathlib import Path

from claa_mcu.compiler.options import CompileOptions
from tools.benchmark.metering import Meter, Reading
from tools.benchmark.tables import heading, over, row
from tools.synthetic import transformer
from tools.synthetic.network import Network

_MOST_CYCLES_PER_MAC, _MOST_OTHER_SHARE, _MOST_SHUFFLE_COST = 0.9, 0.3, 0.05
_HEADS = 2
# Tokens and the depth of a head. With an odd count, most rows do not start on a word.
_ATTENTION = ((32, 16), (37, 18), (48, 32), (64, 16), (64, 32), (65, 24), (96, 16), (96, 32))
# Tokens, width and heads, and whether the block is as TensorFlow's converter writes it.
_BLOCKS = ((64, 64, 2, False), (96, 64, 4, False), (48, 96, 3, False), (64, 64, 4, True), (49, 48, 3, True))


def attention(meter: Meter) -> Iterator[str]:
    heading("Tokens", "Head depth", "Q.K^T, cycles a MAC", "P.V, cycles a MAC", "SOFTMAX, cycles an element")
    for tokens, depth in _ATTENTION:
        scores, mixed, softmax = (meter.read_content(model) for model in _attention_layers(tokens, depth))
        first, second = (reading.cycles / reading.macs for reading in (scores, mixed))
        row(tokens, depth, f"{first:.2f}", f"{second:.2f}", f"{softmax.cycles / (_HEADS * tokens**2):.1f}")
        yield from over(f"{tokens} x {depth}", cycles_a_mac=(max(first, second), _MOST_CYCLES_PER_MAC))


def _attention_layers(tokens: int, depth: int) -> list[bytes]:
    """The two products, each with the transposes round it, and the softmax."""
    nets, square = [Network(seed) for seed in range(3)], (1, _HEADS, tokens, tokens)
    q, k, v = (transformer.swap_heads(net, net.input((1, tokens, _HEADS, depth))) for net in (nets[0], *nets[:2]))
    outputs = (
        transformer.product(nets[0], q, k, adjoint_b=True),
        transformer.swap_heads(nets[1], transformer.product(nets[1], nets[1].input(square), v)),
        transformer.softmax(nets[2], nets[2].input(square)),
    )
    return [net.tflite([output]) for net, output in zip(nets, outputs, strict=True)]


def _other_share(reading: Reading, start: int = 0) -> float:
    """Of the cycles from the layer `start` on, the share that is in neither matrix products nor convolutions."""
    layers = list(zip(reading.layers, reading.layer_estimates, strict=True))[start:]
    return sum(cycles for layer, cycles in layers if not layer.macs) / sum(cycles for _, cycles in layers)


def blocks(meter: Meter) -> Iterator[str]:
    heading("Block", "Tokens", "Width", "Heads", "Cycles", "Cycles a MAC", "Other layers")
    for tokens, width, heads, handwritten in _BLOCKS:
        net, name = Network(), "TensorFlow's form" if handwritten else "Our export's form"
        source = net.input((1, 1, tokens, width))
        reading = meter.read_content(net.tflite([transformer.block(net, source, heads, handwritten=handwritten)]))
        share = _other_share(reading)
        row(name, tokens, width, heads, reading.cycles, f"{reading.cycles / reading.macs:.2f}", f"{share:.1%}")
        yield from over(f"{name}, {tokens} x {width}", other_share=(share, _MOST_OTHER_SHARE))


def networks(meter: Meter, plain: Path, shuffled: Path) -> Iterator[str]:
    heading("Network", "Cycles", "Over plain", "Other layers, after the stem", "RAM", "Flash")
    readings = [meter.read(path, CompileOptions()) for path in (plain, shuffled)]
    for path, reading in zip((plain, shuffled), readings, strict=True):
        first_norm = next((index for index, layer in enumerate(reading.layers) if "MEAN" in layer.operator), 0)
        cost, share = reading.cycles / readings[0].cycles - 1, _other_share(reading, first_norm)
        row(path.stem, reading.cycles, f"{cost:.1%}", f"{share:.1%}", reading.ram_bytes, reading.flash_bytes)
        yield from over(path.stem, shuffle_cost=(cost, _MOST_SHUFFLE_COST), other_share=(share, _MOST_OTHER_SHARE))
