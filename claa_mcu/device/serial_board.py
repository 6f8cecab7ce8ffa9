"""A real board, running the bench firmware at the other end of a serial port."""

import struct
import time
import zlib
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from claa_mcu.device.base import Device, Inference
from claa_mcu.device.emulator.program import read_program
from claa_mcu.device.ina219 import READING_SECONDS, READINGS, Window, sensor_absent
from claa_mcu.device.inputs import checked_inputs
from claa_mcu.device.link import BoardResetError, Link
from claa_mcu.device.protocol import CHUNK_BYTES, VERSION, Frame, Kind, Refusal
from claa_mcu.errors import ClaaError
from claa_mcu.graph.ir import Array, Graph
from claa_mcu.toolchain.build_record import Build

T = TypeVar("T")

_ATTEMPTS = 4
_CLOCK_INTERNAL, _CLOCK_FAILED = 1, 2
_COUNTER_CYCLES = 1 << 32
# An inference that takes longer than this has hung: the slowest kernels need about 15 cycles a MAC.
_SPARE_SECONDS, _MOST_CYCLES_A_MAC = 3.0, 40
_REFUSALS: dict[int, str] = {
    Refusal.MODEL_FAILED: "the model returned an error on the board; build and flash it again",
    Refusal.BUS_STUCK: "the I2C bus is stuck; check SDA and SCL for a short, and that the INA219 has power",
    Refusal.NO_SPARE_RAM: "measuring energy needs free RAM for a copy of the input; build with --optimize ram",
}


class SerialBoard(Device):
    def __init__(self, port: str, build: Build, graph: Graph, timeout: float | None = None) -> None:
        """`timeout` is the longest that one inference may take, in seconds."""
        assert build.board.firmware is not None
        self._build, self._graph = build, graph
        self._clock_hz = build.board.clock_hz
        macs = sum(layer.macs for layer in build.record.layers)
        self._timeout = timeout or _SPARE_SECONDS + _MOST_CYCLES_A_MAC * macs / self._clock_hz
        self._restarts = self._deadline = self._least_deadline = 0
        self._is_greeted = self._has_internal_clock = False
        self._link = Link(port, build.board.firmware.baud, lambda pc: read_program(build.elf_path).locate(pc))
        try:
            self._surviving_resets(lambda: None)
        except BaseException:
            self.close()
            raise
        self._restarts = self._link.retries = 0  # a board that was still booting is no trouble

    def close(self) -> None:
        self._link.close()

    def warnings(self) -> list[str]:
        found = {
            "The external clock did not start, so times may be 1% off.": self._has_internal_clock,
            f"Requests sent again because of line noise: {self._link.retries}.": self._link.retries,
            f"Samples started again because the board reset or lost its input: {self._restarts}.": self._restarts,
        }
        return [text for text, applies in found.items() if applies]

    def run(self, inputs: Sequence[Array]) -> Inference:
        return self._surviving_resets(lambda: self._run(inputs))

    def set_deadline(self, cycles: int) -> int:
        """Have the board time the model and keep to a deadline. Returns the least deadline that it can keep."""
        self._deadline, self._is_greeted = cycles, False
        self._surviving_resets(lambda: None)
        return self._least_deadline

    def write_sensor(self, address: int, index: int, value: int) -> None:
        self._surviving_resets(lambda: self._request(Kind.WRITE_SENSOR, address << 24 | index << 16 | value))

    def read_sensor(self, address: int, index: int) -> int:
        return self._surviving_resets(lambda: self._request(Kind.READ_SENSOR, address << 24 | index << 16)).argument

    def watch_sensor(self, address: int, inputs: Sequence[Array] | None) -> Window:
        return self._surviving_resets(lambda: self._watch(address, inputs))

    def _surviving_resets(self, job: Callable[[], T]) -> T:
        for _ in range(_ATTEMPTS):
            try:
                if not self._is_greeted:
                    self._greet()
                return job()
            except BoardResetError:
                self._is_greeted = False
                self._restarts += 1
        raise ClaaError(
            f"the board on {self._link.port} keeps resetting or losing its data; check its supply and its USB cable"
        )

    def _greet(self) -> None:
        hello = self._request(Kind.HELLO)
        way_out = "run `claa-mcu flash`, or use --emulate to do without"
        if hello.argument != VERSION:
            raise ClaaError(f"the board's firmware speaks protocol {hello.argument}, not {VERSION}; {way_out}")
        if hello.payload[:-1].hex() != self._build.record.build_id:
            raise ClaaError(f"the board holds another build than the one in {self._build.folder}; {way_out}")
        if hello.payload[-1] == _CLOCK_FAILED:
            raise ClaaError(
                f"the board could not reach {self._clock_hz // 10**6} MHz; "
                "check its supply, and the oscillator in its board file"
            )
        self._has_internal_clock |= hello.payload[-1] == _CLOCK_INTERNAL
        if self._deadline:
            seconds = self._timeout * (1 + self._build.record.branch_count)
            self._least_deadline = self._request(Kind.SET_DEADLINE, self._deadline, work_seconds=seconds).argument
        self._is_greeted = True

    def _request(self, kind: Kind, argument: int = 0, payload: bytes = b"", work_seconds: float = 0) -> Frame:
        answer = self._link.request(kind, argument, payload, work_seconds)
        if answer.kind == Kind.DONE:
            return answer
        if answer.argument == Refusal.SENSOR_ABSENT:
            raise sensor_absent(argument >> 24)
        raise ClaaError(_REFUSALS.get(answer.argument, f"the board refused {kind.name}; run `claa-mcu flash` again"))

    def _send(self, inputs: Sequence[Array]) -> int:
        """Returns the checksum that the board must find."""
        tensors = [array.tobytes() for array in checked_inputs(self._graph.inputs, inputs)]
        for index, content in enumerate(tensors):
            for offset in range(0, len(content), CHUNK_BYTES):
                self._request(Kind.WRITE_INPUT, index << 24 | offset, content[offset : offset + CHUNK_BYTES])
        return zlib.crc32(b"".join(tensors))

    def _receive(self, kind: Kind, index: int, size: int) -> bytes:
        return b"".join(self._request(kind, index << 24 | offset).payload for offset in range(0, size, CHUNK_BYTES))

    def _run(self, inputs: Sequence[Array]) -> Inference:
        sent_crc = self._send(inputs)
        start = time.monotonic()
        answer = self._request(Kind.RUN, work_seconds=self._timeout)
        seconds = time.monotonic() - start
        # Read before the outputs, whose checksum shows a reset.
        path = self._receive(Kind.READ_PATH, 0, self._build.record.branch_count)
        tensors = self._graph.outputs
        contents = [self._receive(Kind.READ_OUTPUT, index, tensor.nbytes) for index, tensor in enumerate(tensors)]
        if struct.unpack("<II", answer.payload) != (sent_crc, zlib.crc32(b"".join(contents))):
            raise BoardResetError
        if seconds * self._clock_hz > _COUNTER_CYCLES:
            raise ClaaError(
                f"one inference took {seconds:.0f} s, more than the 32-bit cycle counter can time; use a smaller model"
            )
        layer_cycles = None
        if self._build.record.profile:
            profile = self._receive(Kind.READ_PROFILE, 0, 4 * len(self._build.record.layers))
            layer_cycles = tuple(np.frombuffer(profile, "<u4").tolist())
        outputs = tuple(
            np.frombuffer(content, tensor.dtype).reshape(tensor.shape)
            for content, tensor in zip(contents, tensors, strict=True)
        )
        return Inference(outputs, cycles=answer.argument, layer_cycles=layer_cycles, path=path)

    def _watch(self, address: int, inputs: Sequence[Array] | None) -> Window:
        sent_crc = None if inputs is None else self._send(inputs)
        kind = Kind.IDLE_WINDOW if inputs is None else Kind.ACTIVE_WINDOW
        seconds = READINGS * READING_SECONDS
        answer = self._request(kind, address << 24, work_seconds=2 * seconds + self._timeout)
        if sent_crc not in (None, answer.argument):
            raise BoardResetError
        reading_cycles, *words = struct.unpack(f"<I{2 * READINGS}H", answer.payload)
        return Window(tuple(words[::2]), tuple(words[1::2]), reading_cycles / self._clock_hz / seconds)
