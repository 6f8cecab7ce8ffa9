"""Adaptive int8 neural networks on microcontrollers.

The commands that need no TensorFlow are functions here. They load on first use,
so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from claa_mcu.errors import ClaaError

if TYPE_CHECKING:
    from claa_mcu.api.build import build
    from claa_mcu.api.calibrate import calibrate
    from claa_mcu.api.export import export
    from claa_mcu.api.flash import flash
    from claa_mcu.api.inspect import inspect
    from claa_mcu.api.measure import measure
    from claa_mcu.compiler.options import CompileOptions

__all__ = ["ClaaError", "CompileOptions", "build", "calibrate", "export", "flash", "inspect", "measure"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "compiler.options" if name == "CompileOptions" else f"api.{name}"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
