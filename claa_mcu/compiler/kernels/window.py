"""The geometry of a window that slides over an image."""

from dataclasses import dataclass, replace

from ai_edge_litert.schema_py_generated import Padding

from claa_mcu.graph.ir import Operator

# Set by the passes that make convolutions of their own: the rows and columns before the image.
EXPLICIT_PADDING = "explicitPadding"
# For a stride and for a dilated window. TFLite Micro keeps these in 16 bits.
LONGEST_REACH = 2**15 - 1


@dataclass(frozen=True)
class Axis:
    """Output `o` reads the inputs `o * stride - pad + tap * dilation`; those outside the image are padding."""

    inputs: int
    outputs: int
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0

    def span(self, outputs: int) -> int:
        """How many inputs, padding included, this many consecutive outputs cover."""
        return (outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    def slid(self, padding: int) -> "Axis":
        """With the outputs and the padding that SAME or VALID gives."""
        starts = self.inputs if padding == Padding.SAME else self.inputs - self.span(1) + 1
        outputs = -(-starts // self.stride)
        return replace(self, outputs=outputs, pad=max(self.span(outputs) - self.inputs, 0) // 2)

    @property
    def is_padded(self) -> bool:
        return self.pad > 0 or self.span(self.outputs) > self.inputs

    @property
    def margins(self) -> tuple[int, int, int]:
        """Of the positions that the outputs cover: the padding before, the padding after, and the inputs between."""
        covered = self.span(self.outputs)
        before = min(self.pad, covered)
        inside = min(self.inputs, covered - before)
        return before, covered - before - inside, inside

    @property
    def is_pointwise(self) -> bool:
        return self.taps == 1 and self.pad == 0 and self.inputs == self.outputs == self.span(self.outputs)


@dataclass(frozen=True)
class Window:
    batches: int
    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, operator: Operator, height: int, width: int) -> "Window":
        """The window of a convolution or a pool with this many taps."""
        return cls(operator.inputs[0].shape[0], _axis(operator, "H", height), _axis(operator, "W", width))

    @property
    def pixels(self) -> int:
        return self.batches * self.rows.outputs * self.columns.outputs


def _axis(operator: Operator, letter: str, taps: int) -> Axis:
    index, options = "HW".index(letter), operator.options
    inputs = operator.inputs[0].shape[1 + index]
    axis = Axis(inputs, 1, taps, options[f"stride{letter}"], options.get(f"dilation{letter}Factor", 1))
    if EXPLICIT_PADDING in options:
        return replace(axis, outputs=operator.output.shape[1 + index], pad=options[EXPLICIT_PADDING][index])
    return axis.slid(options["padding"])


def slid_shape(operator: Operator, height: int, width: int, channels: int) -> list[tuple[int, ...]]:
    """The shape of the output of a window with this many taps; none unless the strides and the reach are sound."""
    steps = [value for name, value in operator.options.items() if name.startswith(("stride", "dilation"))]
    if len(operator.inputs[0].shape) != 4 or min(height, width, *steps) < 1 or max(steps) > LONGEST_REACH:
        return []
    window = Window.of(operator, height, width)
    is_near = max(window.rows.span(1), window.columns.span(1)) <= LONGEST_REACH
    return [(window.batches, window.rows.outputs, window.columns.outputs, channels)] if is_near else []
