"""Small data sets in each official layout, as {path: bytes}."""

import gzip
import io
import pickle
import tarfile
import zipfile

import numpy as np
from PIL import Image

_RANDOM = np.random.default_rng(0)
IMAGES = {
    split: _RANDOM.integers(0, 256, (count, 32, 32, 3), np.uint8) for split, count in (("train", 10), ("test", 4))
}
LABELS = {split: np.arange(len(images), dtype=np.uint8) % 2 for split, images in IMAGES.items()}
NAMES = ("cat", "dog")


def image_file(pixels, kind="PNG", **options):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, kind, **options)
    return file.getvalue()


def _planes(split):
    return IMAGES[split].transpose(0, 3, 1, 2).reshape(len(IMAGES[split]), -1)


class _Python2Pickler(pickle._Pickler):
    """Writes bytes as Python 2 wrote its strings."""

    def save(self, value, save_persistent_id=True):
        if isinstance(value, bytes):
            self.write(pickle.BINSTRING + len(value).to_bytes(4, "little") + value)
        else:
            super().save(value, save_persistent_id)


def _pickled(value):
    file = io.BytesIO()
    _Python2Pickler(file, protocol=2).dump(value)
    return file.getvalue()


def _cifar10_batches():
    for number in range(5):
        rows = slice(2 * number, 2 * number + 2)
        yield f"data_batch_{number + 1}", _planes("train")[rows], LABELS["train"][rows]
    yield "test_batch", _planes("test"), LABELS["test"]


def cifar10_binary():
    files = {f"{name}.bin": np.column_stack([labels, rows]).tobytes() for name, rows, labels in _cifar10_batches()}
    return {**files, "batches.meta.txt": b"cat\ndog\n\n"}


def cifar10_python():
    files = {name: _pickled({b"data": rows, b"labels": labels.tolist()}) for name, rows, labels in _cifar10_batches()}
    return {**files, "batches.meta": _pickled({b"label_names": [b"cat", b"dog"]})}


def cifar100_binary():
    files = {f"{split}.bin": np.column_stack([1 - y, y, _planes(split)]).tobytes() for split, y in LABELS.items()}
    return {**files, "fine_label_names.txt": b"cat\ndog\n"}


def cifar100_python():
    files = {split: _pickled({b"data": _planes(split), b"fine_labels": y.tolist()}) for split, y in LABELS.items()}
    return {**files, "meta": _pickled({b"fine_label_names": [b"cat", b"dog"]})}


def _each(split):
    return enumerate(zip(map(image_file, IMAGES[split]), LABELS[split], strict=True))


def tiny_imagenet():
    return {
        "wnids.txt": b"n1\nn0\n",
        "words.txt": b"n0\tcat, true cat\nn1\tdog\nn2\tunused\n",
        "val/val_annotations.txt": "".join(
            f"v{i}.JPEG\tn{y}\t0\t0\t9\t9\n" for i, y in enumerate(LABELS["test"])
        ).encode(),
        "test/images/unlabelled.JPEG": image_file(IMAGES["test"][0]),
        **{f"train/n{label}/images/t{index}.JPEG": file for index, (file, label) in _each("train")},
        **{f"val/images/v{index}.JPEG": file for index, (file, _) in _each("test")},
    }


def class_folders():
    return {f"{split}/{NAMES[y]}/{index}.png": file for split in IMAGES for index, (file, y) in _each(split)}


def idx():
    def stored(array):
        return gzip.compress(bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes())

    return {
        f"{stem}-{kind}-ubyte.gz": stored(array)
        for split, stem in (("train", "train"), ("test", "t10k"))
        for kind, array in (("images-idx3", IMAGES[split][..., 0]), ("labels-idx1", LABELS[split]))
    }


def write(files, path):
    """As a folder, or as an archive with one folder at its top."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(f"top/{name}", content)
    elif path.suffix == ".gz":
        with tarfile.open(path, "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(f"top/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    else:
        for name, content in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path
