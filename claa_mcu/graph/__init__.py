"""The immutable graph of a model, and the one reader of `.tflite` files."""
