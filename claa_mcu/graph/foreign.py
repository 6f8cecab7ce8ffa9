"""What to tell someone whose file is not a `.tflite` model."""

_CONVERT = "turn it into an int8 .tflite file with `claa-mcu convert MODEL --data DATA`"
SAVED_MODEL = f"this is a folder; if it is a SavedModel, {_CONVERT}"
_BY_FIRST_BYTES = {
    b"version https://git-lfs": "this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`",
    b"\x89HDF": f"this is a Keras .h5 model; {_CONVERT}",
    b"PK\x03\x04": f"this is a zip archive; if it is a .keras model, {_CONVERT}",
    b"<": "this is a web page, not the model; download the raw file",
}


def explain_foreign(content: bytes) -> str:
    if not content:
        return "the file is empty; copy or export it again"
    start = content[:64].lstrip()
    known = (advice for magic, advice in _BY_FIRST_BYTES.items() if start.startswith(magic))
    return next(known, "this is not a TensorFlow Lite model; convert the network to an int8 .tflite file first")
