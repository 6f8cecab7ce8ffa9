"""A firmware.bin, booted from reset on Renode's model of the chip, with its USART on a pty."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ACTIVE_AMPS, IDLE_AMPS, VOLTS, SHUNT_OHMS = 0.1234, 0.0456, 3.3, 0.1
# Few instructions a second, so that a second of the chip's time passes in about a second.
MIPS = 5

# Renode's own description, with the true sizes of the memories and what it lacks.
ADDITIONS = """
sram:
    size: {board.ram_bytes}
flash: @ {{ sysbus 0x08000000; sysbus {alias} }}
    size: {board.flash_bytes}
nvic:
    systickFrequency: {systick_hz}
cpu:
    PerformanceInMips: {mips}
dwt: Miscellaneous.DWT @ sysbus 0xE0001000
    frequency: {board.clock_hz}
ina219: I2C.Ina219 @ i2c1 0x40
    ActiveMicrovolts: {active}
    IdleMicrovolts: {idle}
    BusMillivolts: {millivolts}
gpioPortF:
    13 -> ina219@0
"""


def installed(name):
    """The folder of a tool that .ci/bench-tools installs."""
    folder = Path(os.environ.get("CLAA_BENCH_TOOLS", Path(__file__).parents[3] / ".cache" / "bench-tools"), name)
    return folder if folder.is_dir() else pytest.skip(f"needs {name}, which .ci/bench-tools installs")


def _platform(prefix, board):
    name = {"stm32f7": "stm32f746", "stm32f4": "stm32f4"}[board.firmware.family]
    text = (prefix / "share" / "renode-cli" / "platforms" / "cpus" / f"{name}.repl").read_text()
    return re.sub(r".*ApplySVD.*\n", "", text)  # that line would download a file


@contextmanager
def renode_board(board, image, *commands):
    """The port's name. `commands` run in Renode's monitor before the chip starts."""
    prefix = installed("renode")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        additions = ADDITIONS.format(
            board=board,
            alias=board.banks.flash_stream_start or 0,
            systick_hz=board.clock_hz // 8,
            mips=MIPS,
            active=round(ACTIVE_AMPS * SHUNT_OHMS * 1e6),
            idle=round(IDLE_AMPS * SHUNT_OHMS * 1e6),
            millivolts=round(VOLTS * 1000),
        )
        (folder / "chip.repl").write_text(_platform(prefix, board))
        (folder / "board.repl").write_text(f'using "./chip.repl"\n{additions}')
        (folder / "firmware.bin").write_bytes(image.read_bytes())
        (folder / "Ina219.cs").write_bytes(Path(__file__).with_name("Ina219.cs").read_bytes())
        script = [
            f"include @{folder}/Ina219.cs",
            "mach create",
            f"machine LoadPlatformDescription @{folder}/board.repl",
            f"sysbus LoadBinary @{folder}/firmware.bin 0x08000000",
            'macro reset "cpu VectorTableOffset 0x08000000"',
            "runMacro $reset",
            *commands,
            f'emulation CreateUartPtyTerminal "line" "{folder}/port"',
            "connector Connect usart3 line",
            "start",
        ]
        (folder / "boot.resc").write_text("\n".join(script) + "\n")
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": name,
            "TMPDIR": name,
            "CONDA_PREFIX": str(prefix),
            "DOTNET_ROOT": str(prefix / "lib" / "dotnet"),
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        }
        log = folder / "log"
        command = [prefix / "bin" / "renode", "--disable-gui", "--console", "--plain", folder / "boot.resc"]
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=prefix / "share" / "renode-cli",
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 120
            while "Machine started" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                assert "error" not in log.read_text().lower(), log.read_text()
                time.sleep(0.1)
            yield str(folder / "port")
        finally:
            process.kill()
            process.communicate()
            print(log.read_text()[:6000])  # pytest shows it if the test fails
