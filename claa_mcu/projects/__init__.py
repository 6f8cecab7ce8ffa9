"""Projects for other tools, each as a mapping from file name to content."""

from typing import Literal

Format = Literal["cmake", "platformio", "arduino", "esp-idf", "tflm"]
