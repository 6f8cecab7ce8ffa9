"""What a build's outputs are compared with, on a computer that need not have TFLite Micro."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from claa_mcu.boards import load_board
from claa_mcu.compiler.driver import compile_graph
from claa_mcu.compiler.kernels.convolution import has_fixed_weights
from claa_mcu.compiler.options import CompileOptions
from claa_mcu.device.base import Device
from claa_mcu.device.emulator import Emulator
from claa_mcu.device.litert import LiteRT
from claa_mcu.graph.ir import Array, Graph, Operator
from claa_mcu.graph.writer import serialize
from claa_mcu.toolchain.firmware import link_firmware, room_for_model

FLOAT_TOLERANCE = 1e-5
_ROOMY_BYTES = 32 << 20


def _litert_differs(operator: Operator) -> bool:
    """Whether LiteRT's reference kernel rounds otherwise than Micro's, or is missing."""
    match operator.kind:
        case "UNIDIRECTIONAL_SEQUENCE_LSTM" | "SVDF":
            return any(tensor.dtype != np.float32 for tensor in operator.outputs)
        case "RSQRT" | "SOFTMAX" | "SQUARED_DIFFERENCE":
            return any(tensor.dtype == np.int16 for tensor in operator.outputs)
        case "FULLY_CONNECTED":
            return len(operator.inputs) > 1 and operator.inputs[1].dtype == np.int8 and not has_fixed_weights(operator)
        case "CONV_2D":
            return len(operator.inputs) == 2 and operator.inputs[0].dtype != np.float32
    return False


def beyond_litert(graph: Graph) -> list[str]:
    """The kinds of the model's operators for which LiteRT cannot stand in for TFLite Micro."""
    return sorted({operator.kind for operator in graph.body.walk() if _litert_differs(operator)})


@contextmanager
def as_file(graph: Graph) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        path.write_bytes(serialize(graph))
        yield path


def open_reference(model_path: Path, graph: Graph) -> Device:
    """LiteRT where it can be. Otherwise the portable kernels, which tests hold to Micro, on a roomy emulated chip."""
    if not beyond_litert(graph):
        return LiteRT(model_path)
    board = load_board()
    board = replace(board, memory=replace(board.banks, ram_bytes=_ROOMY_BYTES, flash_bytes=_ROOMY_BYTES))
    options = CompileOptions(kernels="portable", remove_constant_channels=False)
    library = compile_graph(graph, room_for_model(board), options)
    with tempfile.TemporaryDirectory() as folder:
        return Emulator(link_firmware(library, board, Path(folder)), graph, board, timed=False)


def agrees(graph: Graph, outputs: Sequence[Array], expected: Sequence[Array]) -> bool:
    """Whether a run gave the reference's outputs."""
    inexact = inexact_outputs(graph)
    return all(
        np.allclose(ours, theirs, 0, FLOAT_TOLERANCE) if index in inexact else ours.tobytes() == theirs.tobytes()
        for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True))
    )


def inexact_outputs(graph: Graph) -> list[int]:
    """The float outputs of a model that computes in float. They need only be within FLOAT_TOLERANCE."""
    curves = (operator for operator in graph.body.walk() if operator.kind in ("SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"))
    has_float_tail = any(tensor.dtype == np.float32 for operator in curves for tensor in operator.outputs)
    return [index for index, tensor in enumerate(graph.outputs) if has_float_tail and tensor.dtype == np.float32]
