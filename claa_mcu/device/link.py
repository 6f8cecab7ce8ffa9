"""Requests and answers over a serial port that may be noisy, silent or gone."""

import errno
import struct
import time
from collections.abc import Callable

import serial

from claa_mcu.device.protocol import CHUNK_BYTES, Frame, FrameReader, Kind
from claa_mcu.errors import ClaaError

_ANSWER_SECONDS = 0.4
_GIVE_UP_SECONDS = 3.0
_POLL_SECONDS = 0.02
_BITS_A_BYTE = 10

# The bits of the Armv7-M CFSR.
_FAULT_CAUSES = {
    0x0000_0101: "a fetch from memory that holds no code",
    0x0000_0602: "a bad memory access",
    0x0000_3838: "a stack overflow",
    0x0009_0000: "an undefined instruction",
    0x0006_0000: "a jump to a bad address",
    0x0100_0000: "an unaligned access",
}
_FAULT_ADDRESS_IS_VALID = 0x8080


class BoardResetError(ClaaError):
    """The board lost what it had been sent."""


class Link:
    def __init__(self, port: str, baud: int, locate: Callable[[int], str]) -> None:
        """`locate` names the function at a code address."""
        self.port = port
        self.retries = 0
        self._locate = locate
        self._sequence = 0
        self._answer_seconds = _ANSWER_SECONDS + 2 * CHUNK_BYTES * _BITS_A_BYTE / baud
        try:
            self._serial = serial.Serial(
                port, baud, timeout=_POLL_SECONDS, write_timeout=_GIVE_UP_SECONDS, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise ClaaError(f"cannot open {port}: {_why_not_open(error)}") from error

    def close(self) -> None:
        self._serial.close()

    def request(self, kind: Kind, argument: int = 0, payload: bytes = b"", work_seconds: float = 0) -> Frame:
        """Send a request until it is done or refused. Once the board has started on it, wait `work_seconds`."""
        self._sequence = (self._sequence + 1) % 256
        request = Frame(kind, self._sequence, argument, payload)
        patience, give_up = self._answer_seconds, None
        while give_up is None or time.monotonic() < give_up:
            try:
                answer = self._exchange(request, patience, work_seconds)
            except OSError as error:
                raise ClaaError(
                    f"lost {self.port} ({error}); plug the board in again and repeat the command"
                ) from error
            if answer:
                return answer
            self.retries += 1
            patience = min(2 * patience, _GIVE_UP_SECONDS / 2)  # a slow line must not fill up with repeats
            give_up = give_up or time.monotonic() + _GIVE_UP_SECONDS
        if kind == Kind.HELLO:
            raise ClaaError(
                f"no claa-mcu firmware answers on {self.port}; run `claa-mcu flash`, or use --emulate to do without"
            )
        raise ClaaError(
            f"the board on {self.port} stopped answering; check its cable and press its reset button"
            + (f", or raise --timeout if the model needs over {work_seconds:.0f} s" if work_seconds else "")
        )

    def _exchange(self, request: Frame, patience: float, work_seconds: float) -> Frame | None:
        reader = FrameReader()
        self._serial.write(request.encode())
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            for frame in reader.feed(self._serial.read(self._serial.in_waiting or 1)):
                if frame.kind == Kind.FAULT:
                    raise self._fault(frame)
                if frame.kind == Kind.BOOTED:
                    raise BoardResetError(f"the board on {self.port} reset")
                if frame.kind == Kind.DAMAGED:
                    return None
                if frame.sequence != request.sequence:
                    continue  # a late answer to an earlier request
                if frame.kind in (Kind.DONE, Kind.REFUSED):
                    return frame
                if frame.kind == Kind.STARTED:
                    deadline = time.monotonic() + work_seconds
        return None

    def _fault(self, frame: Frame) -> ClaaError:
        status, address = struct.unpack("<II", frame.payload)
        causes = " and ".join(cause for bits, cause in _FAULT_CAUSES.items() if status & bits) or "an unknown cause"
        where = f" in {self._locate(frame.argument)}" if frame.argument else ""
        accessed = f" at {address:#010x}" if status & _FAULT_ADDRESS_IS_VALID else ""
        return ClaaError(
            f"the board had a hard fault{where}: {causes}{accessed} (CFSR {status:#010x}). It has reset itself. "
            "Check its supply; if `claa-mcu measure --emulate` passes, build with `--kernels portable`"
        )


def _why_not_open(error: Exception) -> str:
    reasons = {
        errno.EACCES: "permission denied. On Linux, run `sudo usermod -aG dialout $USER` and log in again",
        errno.ENOENT: "there is no such port. Plug the board in, or leave out --port to have it found",
        **dict.fromkeys((errno.EBUSY, errno.EAGAIN), "another program is using it. Close that program"),
    }
    return reasons.get(getattr(error, "errno", 0), f"{error}. Check the port's name, and that no other program has it")
