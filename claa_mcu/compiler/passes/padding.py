"""Fold a PAD into the convolution after it, as models from PyTorch and Keras' ZeroPadding2D have them."""

from dataclasses import replace

from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.compiler.kernels.window import EXPLICIT_PADDING
from claa_mcu.compiler.passes.rewrite import readers, rewrite
from claa_mcu.graph.ir import Graph, Operator, Region


def fold_padding(graph: Graph) -> Graph:
    read_by = readers(graph)
    pads = {
        operator.output: operator
        for operator in graph.body.walk()
        if _pads_an_image(operator) and all(map(_is_unpadded_convolution, read_by[operator.output]))
    }

    def fold(operator: Operator) -> list[Operator]:
        if operator.output in pads:
            return []
        if (pad := pads.get(operator.inputs[0])) is None:
            return [operator]
        before = tuple(pad.inputs[1].values.reshape(4, 2)[1:3, 0].tolist())
        inputs = (pad.inputs[0], *operator.inputs[1:])
        return [replace(operator, inputs=inputs, options={**operator.options, EXPLICIT_PADDING: before})]

    return rewrite(graph, fold)


def _pads_an_image(operator: Operator) -> bool:
    if operator.kind != "PAD" or len(operator.output.shape) != 4:
        return False
    source, paddings = operator.inputs
    return source.quantization == operator.output.quantization and not paddings.values.reshape(4, 2)[[0, 3]].any()


def _is_unpadded_convolution(reader: Operator | Region) -> bool:
    if isinstance(reader, Region) or reader.kind not in ("CONV_2D", "DEPTHWISE_CONV_2D"):
        return False
    return reader.options["padding"] == Padding.VALID
