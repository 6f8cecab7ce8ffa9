import numpy as np
import pytest

from claa_mcu.data import load_split, load_splits
from claa_mcu.errors import ClaaError

GREY = np.arange(48, dtype=np.uint8).reshape(3, 4, 4)


@pytest.mark.parametrize("labels", [[2, 0, 1], [[2], [0], [1]], np.eye(3)[[2, 0, 1]], [2.0, 0.0, 1.0]])
def test_labels_in_each_usual_form(tmp_path, labels):
    np.savez(tmp_path / "set.npz", x_test=GREY, y_test=labels, class_names=[b"a", b"b", b"c"])
    samples = load_split(tmp_path / "set.npz", "test")
    assert (samples.inputs.shape, samples.labels.tolist()) == ((3, 4, 4, 1), [2, 0, 1])
    assert samples.class_names == ("a", "b", "c")


def test_an_npy_is_inputs_without_labels_or_splits(tmp_path):
    np.save(tmp_path / "set.npy", GREY / 2)
    samples, test = load_splits(tmp_path / "set.npy")
    assert (samples.inputs.shape, samples.labels, test) == ((3, 4, 4), None, None)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": GREY}, "x_test and y_test"),
        ({"x": np.zeros((0, 4))}, "no usable samples"),
        ({"x": [np.nan]}, "no usable samples"),
        ({"x": GREY, "y": [0, 1]}, "one label"),
        ({"x": GREY, "y": [0, 1, -1]}, "not classes"),
        ({"x": GREY, "y": ["a", "b", "c"]}, "not classes"),
        ({"x": GREY, "y": [0, 1, 2], "class_names": ["a"]}, "name them all"),
    ],
)
def test_unusable_arrays_are_explained(tmp_path, arrays, message):
    np.savez(tmp_path / "set.npz", **arrays)
    with pytest.raises(ClaaError, match=message):
        load_split(tmp_path / "set.npz", "test")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ClaaError, match="cifar10, cifar100, fashion-mnist, tiny-imagenet"):
        load_split("cifar-11", "test")
