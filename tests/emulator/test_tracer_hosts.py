import subprocess

import pytest

from claa_mcu.device.emulator.host_library import FLAGS, SOURCE
from claa_mcu.toolchain.host_compiler import COMPILE


@pytest.mark.parametrize(
    ("target", "name"),
    [("x86_64-windows-gnu", "tracer.dll"), ("aarch64-macos", "tracer.so"), ("aarch64-linux-gnu", "tracer.so")],
)
def test_the_tracer_links_without_warnings_for_other_computers(tmp_path, target, name):
    subprocess.run(
        [*COMPILE, *FLAGS, "-target", target, "-Wall", "-Wextra", "-Werror", SOURCE, "-o", tmp_path / name], check=True
    )
    assert b"count_block" in (tmp_path / name).read_bytes()
