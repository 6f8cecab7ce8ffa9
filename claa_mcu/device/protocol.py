"""The serial protocol's frames. `firmware/bench/frame.h` and `protocol.h` are the other side."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum

VERSION = 1
CHUNK_BYTES = 512
_SYNC = b"\xc1\xaa"
_HEADER = struct.Struct("<BBHI")
_CRC_BYTES = 4


class Kind(IntEnum):
    HELLO = 0x01
    WRITE_INPUT = 0x02
    RUN = 0x03
    READ_OUTPUT = 0x04
    READ_PROFILE = 0x05
    WRITE_SENSOR = 0x06
    READ_SENSOR = 0x07
    IDLE_WINDOW = 0x08
    ACTIVE_WINDOW = 0x09
    READ_PATH = 0x0A
    SET_DEADLINE = 0x0B
    DONE = 0x80
    STARTED = 0x81
    REFUSED = 0x82
    DAMAGED = 0x83
    BOOTED = 0x84
    FAULT = 0x85


class Refusal(IntEnum):
    BAD_REQUEST = 1
    MODEL_FAILED = 2
    SENSOR_ABSENT = 3
    BUS_STUCK = 4
    NO_SPARE_RAM = 5


@dataclass(frozen=True)
class Frame:
    kind: int
    sequence: int = 0
    argument: int = 0
    payload: bytes = b""

    def encode(self) -> bytes:
        header = _HEADER.pack(self.kind, self.sequence, len(self.payload), self.argument)
        return _SYNC + _checked(header) + _checked(self.payload)


def _checked(block: bytes) -> bytes:
    return block + zlib.crc32(block).to_bytes(_CRC_BYTES, "little")


class FrameReader:
    """Finds the whole, undamaged frames in a stream of bytes."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[Frame]:
        self._pending += data
        frames: list[Frame] = []
        while (start := self._pending.find(_SYNC)) >= 0:
            self._pending = self._pending[start:]
            body = len(_SYNC) + _HEADER.size + _CRC_BYTES
            if len(self._pending) < body:
                return frames
            header = self._pending[len(_SYNC) : body - _CRC_BYTES]
            kind, sequence, length, argument = _HEADER.unpack(header)
            end = body + length + _CRC_BYTES
            is_header = self._pending[len(_SYNC) : body] == _checked(header)
            if is_header and len(self._pending) < end:
                return frames
            payload = self._pending[body : end - _CRC_BYTES]
            if is_header and self._pending[body:end] == _checked(payload):
                frames.append(Frame(kind, sequence, argument, payload))
                self._pending = self._pending[end:]
            else:
                self._pending = self._pending[1:]
        self._pending = self._pending[-1:]
        return frames
