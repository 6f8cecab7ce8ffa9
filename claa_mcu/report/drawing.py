"""The look that all figures share, and their SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from claa_mcu.report.terminal import printable

BLUE, ORANGE, GREY = "#3b78c3", "#d9730d", "#6b6b6b"
WIDTH = 8.6
_LONGEST_LABEL = 22
_STYLE: dict[str, Any] = {
    # Users' names stay text: they are never mathematics, and never outlines.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "claa-mcu",
    "font.size": 9,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREY]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "image.interpolation": "none",
    "legend.frameon": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save inside this."""
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # browsers do
        yield


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]


def label(name: str) -> str:
    """A name that fits beside an axis."""
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:10]}…{text[11 - _LONGEST_LABEL :]}"
