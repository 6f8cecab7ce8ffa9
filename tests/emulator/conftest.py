import subprocess
import sys

import msgspec
import numpy as np
import pytest

from claa_mcu.boards import load_board
from claa_mcu.device.emulator import Emulator
from claa_mcu.graph.ir import Graph, Region, Tensor

LINKER_SCRIPT = """
SECTIONS {
  .text 0x08000000 : { KEEP(*(.vectors)) KEEP(*(.text*)) *(.rodata*) }
  /DISCARD/ : { *(.ARM.exidx*) *(.eh_frame*) }
  .stack %(stack)#x (NOLOAD) : { . += 1024; stack_top = .; }
  .data 0x20001000 : { *(.data*) *(.sdata*) *(.bss*) *(.sbss*) }
}
"""
LIBRARY = """
#include <stdint.h>
#define LAYER __attribute__((noinline)) void
extern char stack_top[];
__attribute__((used, section(".vectors"))) static void *const vectors[] = {stack_top};
volatile int32_t in[4], out[4];
int model_init(void) { return 0; }
void *model_input(int index) { return (void *)in; }
void *model_output(int index) { return (void *)out; }
"""


@pytest.fixture
def graph():
    """Four words in and four words out, which is all that the emulator asks of a graph."""
    source, result = (Tensor(name, (4,), np.dtype(np.int32)) for name in ("in", "out"))
    return Graph((source,), Region((), (result,)))


@pytest.fixture
def emulate(tmp_path, graph):
    """Link C that defines model_invoke into tmp_path/firmware.elf, and load it."""

    def load(source, core="cortex-m7", *, stack=0x2000_0000, **options):
        board = msgspec.structs.replace(load_board(), core=core, firmware=None)
        (tmp_path / "link.ld").write_text(LINKER_SCRIPT % {"stack": stack})
        (tmp_path / "program.c").write_text(LIBRARY + source)
        target = ["-target", board.processor.zig_target, f"-mcpu={board.processor.zig_cpu}"]
        link = ["-nostdlib", "-Wl,--no-eh-frame-hdr", "-Wl,-T,link.ld", "-Wl,-e,model_invoke", "-o", "firmware.elf"]
        command = [
            sys.executable,
            "-m",
            "ziglang",
            "cc",
            *target,
            "-O2",
            "-fomit-frame-pointer",
            "-fno-unwind-tables",
            "program.c",
            *link,
        ]
        subprocess.run(command, cwd=tmp_path, check=True)
        return Emulator(tmp_path / "firmware.elf", graph, board, **options)

    return load
