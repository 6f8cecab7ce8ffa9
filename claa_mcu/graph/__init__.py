"""The immutable graph of a model, and the one reader and writer of `.tflite` files."""

from typing import Literal

# A model's inputs and outputs: as its file declares them, or without the conversions to and from int8.
Interface = Literal["model", "int8"]
