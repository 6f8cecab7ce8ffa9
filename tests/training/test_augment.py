import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from claa_mcu.data import Samples
from claa_mcu.training.augment import augment
from claa_mcu.training.settings import Settings


@given(
    st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 3)),
    st.integers(0, 3),
    st.booleans(),
    st.integers(0, 99),
)
def test_each_result_is_a_crop_of_its_own_padded_image(shape, shift, flip, seed):
    random = np.random.default_rng(seed)
    images = random.integers(1, 256, (4, *shape), np.uint8)
    before = images.copy()
    for image, result in zip(
        images, augment(Samples(images), Settings(shift=shift, flip=flip), random).inputs, strict=True
    ):
        padded = np.pad(image, ((shift, shift), (shift, shift), (0, 0)))
        crops = [padded[top:, left:][: shape[0], : shape[1]] for top, left in np.ndindex(2 * shift + 1, 2 * shift + 1)]
        assert any(np.array_equal(result, crop) or (flip and np.array_equal(result, crop[:, ::-1])) for crop in crops)
    np.testing.assert_array_equal(images, before)


def test_the_default_is_the_papers_crop_and_flip():
    images = np.zeros((2000, 9, 20, 1), np.uint8)
    images[:, 4, 4] = 1
    _, rows, columns, _ = np.nonzero(augment(Samples(images), Settings(), np.random.default_rng(0)).inputs)
    assert set(rows) == {2, 3, 4, 5, 6}
    assert set(columns) == {2, 3, 4, 5, 6, 13, 14, 15, 16, 17}


def test_cutout_greys_at_most_its_square():
    result = augment(Samples(np.zeros((50, 8, 8, 1), np.uint8)), Settings(cutout=4), np.random.default_rng(0)).inputs
    areas = (result == 128).sum(axis=(1, 2, 3))
    assert (areas.min() >= 4, areas.max()) == (True, 16)


def test_a_box_moves_with_its_object():
    images = np.zeros((40, 10, 20, 1), np.uint8)
    images[:, 3:6, 4:8] = 1
    batch = Samples(images, objects=(np.array([[0.2, 0.3, 0.4, 0.6, 2]]),) * 40)
    moved = augment(batch, Settings(shift=3), np.random.default_rng(0))
    for image, (row,) in zip(moved.inputs, moved.objects, strict=True):
        rows, columns, _ = np.nonzero(image)
        expected = [columns.min() / 20, rows.min() / 10, (columns.max() + 1) / 20, (rows.max() + 1) / 10, 2]
        np.testing.assert_allclose(row, expected, atol=1e-6)


def test_a_cloud_stays_centred_and_of_full_size():
    clouds = np.random.default_rng(0).integers(-100, 100, (20, 1, 50, 3), np.int8)
    result = augment(Samples(clouds), Settings(), np.random.default_rng(0)).inputs
    np.testing.assert_array_equal(result.max(axis=2), -result.min(axis=2))
    assert (result.max(axis=(1, 2, 3)) == 127).all()
