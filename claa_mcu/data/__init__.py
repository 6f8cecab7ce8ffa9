"""Data sets as NumPy arrays, whatever form they came in. Nothing here imports TensorFlow."""

from claa_mcu.data.samples import Samples, Split
from claa_mcu.data.sources import load_split

__all__ = ["Samples", "Split", "load_split"]
