"""The reference device: LiteRT's reference kernels, made to agree with TFLite Micro bit for bit."""

import struct
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from claa_mcu.device.base import Device, Inference
from claa_mcu.device.inputs import checked_inputs
from claa_mcu.device.micro_rounding import with_micro_rounding
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Tensor


class LiteRT(Device):
    """Runs a .tflite file on this computer. State lasts from one run to the next, as on a board."""

    def __init__(self, model_path: Path) -> None:
        self._path = model_path
        try:
            self._interpreter = self._load(Path(model_path).read_bytes())
            self._interpreter.allocate_tensors()
        except (OSError, RuntimeError, ValueError, TypeError, IndexError, struct.error) as error:
            raise self._failure(error) from error
        inputs = self._interpreter.get_input_details()
        self._inputs = [Tensor(one["name"], tuple(one["shape"].tolist()), np.dtype(one["dtype"])) for one in inputs]
        self._input_indices = [one["index"] for one in inputs]
        self._output_indices = [one["index"] for one in self._interpreter.get_output_details()]

    def run(self, inputs: Sequence[Array]) -> Inference:
        for index, array in zip(self._input_indices, checked_inputs(self._inputs, inputs), strict=True):
            self._interpreter.set_tensor(index, array)
        start = time.perf_counter()
        try:
            self._interpreter.invoke()
        except RuntimeError as error:
            raise self._failure(error) from error
        seconds = time.perf_counter() - start
        return Inference(tuple(map(self._interpreter.get_tensor, self._output_indices)), seconds=seconds)

    def _load(self, content: bytes) -> Interpreter:
        rewritten = with_micro_rounding(content)
        return Interpreter(model_content=rewritten, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)

    def _failure(self, error: Exception) -> ClaaError:
        cause = str(error).partition("\n")[0]
        return ClaaError(f"LiteRT cannot run {self._path} ({cause}); give a whole .tflite file of built-in operators")
