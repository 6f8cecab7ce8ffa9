"""Whole patches in scratch, for layers with too few channels to fill the quads, such as a first layer."""

from dataclasses import dataclass

from claa_mcu.compiler.assembly.routine import Routine
from claa_mcu.compiler.code import Function
from claa_mcu.compiler.kernels.convolution import Convolution
from claa_mcu.compiler.kernels.native.costs import CALL_CYCLES
from claa_mcu.compiler.kernels.native.loops import ONCE, Stride
from claa_mcu.compiler.kernels.native.product import Panel
from claa_mcu.compiler.kernels.native.widening import (
    GATHERED_QUAD_CYCLES,
    QUAD,
    QUAD_BYTES,
    gather,
    in_whole_quads,
    quad_count,
    widen,
)
from claa_mcu.graph.ir import Array

# The gathering of one patch is straight-line code.
_LARGEST_PATCH = 160


@dataclass(frozen=True)
class Patches:
    """One widened patch for each output pixel. A padded image is first copied to the scratch's end."""

    layer: Convolution
    packed: bool
    template = "direct_patches"

    @staticmethod
    def suit(layer: Convolution) -> bool:
        wasteful = layer.source.dtype == "int8" and layer.groups == 1 and layer.channels % QUAD > 0
        return wasteful and layer.channels < layer.weights[0].size <= _LARGEST_PATCH

    @property
    def weights(self) -> Array:
        """A row for each filter, in the order of a patch."""
        return in_whole_quads(self.layer.weights.reshape(self.layer.filters, -1))

    @property
    def is_padded(self) -> bool:
        return self.layer.window.rows.is_padded or self.layer.window.columns.is_padded

    @property
    def patch_bytes(self) -> int:
        return quad_count(self.layer.weights[0].size) * QUAD_BYTES

    @property
    def indent(self) -> int:
        """Unused bytes before a padded row, which keep the copy of its pixels aligned."""
        return -self.layer.window.columns.pad * self.layer.channels % QUAD

    @property
    def pitch(self) -> int:
        columns, channels = self.layer.window.columns, self.layer.channels
        if not self.is_padded:
            return columns.inputs * channels
        return quad_count(self.indent + columns.span(columns.outputs) * channels) * QUAD

    def panel(self, height: int) -> Panel:
        pixels = Stride(height * self.layer.window.columns.outputs, self.patch_bytes)
        return Panel(ONCE, pixels, ONCE, [Stride(self.patch_bytes // QUAD_BYTES, QUAD_BYTES)])

    def patches_size(self, height: int) -> int:
        return height * self.layer.window.columns.outputs * self.patch_bytes

    def padded_size(self, height: int) -> int:
        return self.is_padded * self.layer.window.rows.span(height) * self.pitch

    def size(self, height: int) -> int:
        return self.patches_size(height) + self.padded_size(height)

    def cycles(self, height: int) -> float:
        copies = self.padded_size(height) * (0.7 + CALL_CYCLES / self.pitch)
        return self.patches_size(height) / QUAD_BYTES * GATHERED_QUAD_CYCLES + copies + 2 * CALL_CYCLES

    def routine(self) -> Function:
        rows, columns, channels = self.layer.window.rows, self.layer.window.columns, self.layer.channels
        routine = Routine(
            "gather_patches", f"Widens the {rows.taps} x {columns.taps} x {channels} patch of each pixel."
        )
        source, target = routine.pointer("const int8_t *image"), routine.pointer("int8_t *patches")
        offsets = [
            y * rows.dilation * self.pitch + x * columns.dilation * channels + channel
            for y in range(rows.taps)
            for x in range(columns.taps)
            for channel in range(channels)
        ]
        with routine.loop("each row", routine.argument("int rows")):
            steps = {source: columns.stride * channels, target: self.patch_bytes}
            for _ in routine.sweep("pixels", columns.outputs, steps):
                for start in range(0, len(offsets), QUAD):
                    word = gather(routine, source, offsets[start : start + QUAD])
                    routine.store("strd", target, 2 * start, *widen(routine, word, self.packed))
            source.ahead += rows.stride * self.pitch
            target.ahead += self.patches_size(1)
        return routine.finish()
