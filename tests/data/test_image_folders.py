import numpy as np
import pytest
from PIL import Image

from claa_mcu.data import load_split, load_splits
from claa_mcu.errors import ClaaError
from tests.data.layouts import image_file, write


def _plain(mode, colour, size=(12, 10), kind="PNG", **options):
    return image_file(Image.new(mode, size, colour), kind, **options)


def test_folders_as_people_keep_them(tmp_path):
    files = {
        "colour/a.PNG": _plain("RGB", (255, 0, 0)),
        "grey/deeper/b.JPG": _plain("L", 128, (300, 200), "JPEG"),
        "clear/c.png": _plain("RGBA", (0, 0, 0, 0)),
        "deep/d.png": _plain("I;16", 0x4000, (5, 50)),
        "colour/._a.PNG": b"resource fork",
        "colour/Thumbs.db": b"not an image",
        ".ipynb_checkpoints/e.png": _plain("L", 0),
        "cover.png": _plain("L", 0),
    }
    write(files, tmp_path)
    (tmp_path / "colour" / "loop").symlink_to(tmp_path)
    samples, test = load_splits(tmp_path)
    assert (samples.inputs.shape, test) == ((4, 10, 12, 3), None)
    colours = {samples.class_names[y]: x[5, 5].tolist() for x, y in zip(samples.inputs, samples.labels, strict=True)}
    assert colours == {"clear": [255] * 3, "colour": [255, 0, 0], "deep": [64] * 3, "grey": [128] * 3}


def test_photographs_are_turned_upright_and_made_small(tmp_path):
    sideways = np.zeros((200, 200), np.uint8)
    sideways[:, :100] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    write({"a/photo.jpeg": image_file(sideways, "JPEG", exif=exif)}, tmp_path)
    (image,) = load_split(tmp_path, "train").inputs
    assert (image.shape, image[:24].min() > 240, image[40:].max() < 15) == ((64, 64, 1), True, True)
    assert load_split(tmp_path, "train", (6, 8, 3)).inputs.shape == (1, 6, 8, 3)


def test_splits_share_their_class_numbers_and_image_shape(tmp_path):
    files = {
        "Train/a/1.png": _plain("RGB", 0),
        "Train/b/1.png": _plain("RGB", 0),
        "val/b/1.png": _plain("L", 0, (4, 4)),
    }
    _, test = load_splits(write(files, tmp_path))
    assert (test.inputs.shape, test.labels.tolist(), test.class_names) == ((1, 10, 12, 3), [1], ("a", "b"))


def test_the_first_samples_are_of_several_classes(tmp_path):
    write({f"{name}/{index}.png": _plain("L", 0) for name in "ab" for index in range(20)}, tmp_path)
    assert set(load_split(tmp_path, "test").labels[:10]) == {0, 1}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/1.png": _plain("L", 0), "b/broken.png": b"<html>"}, "b/broken.png is not a readable image"),
        ({"notes.txt": b""}, "one folder of images for each class"),
        ({"1.png": _plain("L", 0)}, "one folder of images for each class"),
        ({"train/a/1.png": _plain("L", 0), "test/1.png": _plain("L", 0)}, "no test samples"),
    ],
)
def test_an_unusable_folder_is_explained(tmp_path, files, message):
    with pytest.raises(ClaaError, match=message):
        load_split(write(files, tmp_path), "test")
