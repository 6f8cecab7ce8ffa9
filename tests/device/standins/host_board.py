"""The real bench firmware compiled for the host under sanitizers, behind a pty and a line that can misbehave."""

import os
import select
import subprocess
import threading
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from claa_mcu.device.protocol import FrameReader
from tests.support.running import need

SILENCE, FAULT = 0x100, 0x101


@cache
def host_firmware(folder):
    """`folder` is a build with portable kernels."""
    program = folder.parent / f"{folder.name} on the host"
    sources = [Path(__file__).with_name("host_hardware.c"), "model.c", "firmware/binding.c"]
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    # AddressSanitizer puts no red zone round a variable in a named section.
    flags += ["-U__ELF__", "-Ifirmware", "-Wl,--wrap=model_invoke"]
    bench = sorted((folder / "firmware" / "bench").glob("*.c"))
    subprocess.run([need("gcc"), *flags, *sources, *bench, "-o", program], cwd=folder, check=True)
    return program


def events(values):
    return np.array(list(values), np.uint16).tobytes()


def at_request(kind, count, action):
    """A hook for the line to the board, which acts instead of passing on the `count`th request of a kind."""
    seen = []

    def hook(board, data):
        frames = [frame for frame in FrameReader().feed(data) if frame.kind == kind]
        seen.extend(frames)
        if frames and len(seen) == count:
            action(board)
            return b""
        return data

    return hook


class HostBoard:
    """`to_board` and `to_host` may change what passes, and may call `reset`, `fault` or `unplug`."""

    def __init__(self, program, to_board=None, to_host=None, **environment):
        tty = pytest.importorskip("tty", reason="needs a pty")
        self._command = {"args": [program], "env": {"CLOCK_SOURCE": "0", **environment}}
        self._to_board, self._to_host = (hook or (lambda board, data: data) for hook in (to_board, to_host))
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._process, self._plugged = None, True
        self.reset()
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()
        self._thread.join()
        self._power_off()
        os.close(self._slave)

    def reset(self):
        if self._process:
            self._power_off()
        self._process = subprocess.Popen(**self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def fault(self):
        self._process.stdin.write(events([FAULT]))

    def unplug(self):
        self._plugged = False

    def _power_off(self):
        self._process.communicate(timeout=10)
        assert self._process.returncode == 0, "a sanitizer stopped the firmware"

    def _carry(self):
        while self._plugged:
            ready, _, _ = select.select([self._master, self._process.stdout], [], [], 0.02)
            if self._master in ready:
                passed = self._to_board(self, os.read(self._master, 4096))
                self._process.stdin.write(events(passed))
            elif ready:
                os.write(self._master, self._to_host(self, self._process.stdout.read(4096)))
            else:
                self._process.stdin.write(events([SILENCE]))
        os.close(self._master)
