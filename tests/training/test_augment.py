import numpy as np
from hypothesis import given
from hypothesis import strategies as st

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
    for image, result in zip(images, augment(images, Settings(shift=shift, flip=flip), random), strict=True):
        padded = np.pad(image, ((shift, shift), (shift, shift), (0, 0)))
        crops = [padded[top:, left:][: shape[0], : shape[1]] for top, left in np.ndindex(2 * shift + 1, 2 * shift + 1)]
        assert any(np.array_equal(result, crop) or (flip and np.array_equal(result, crop[:, ::-1])) for crop in crops)
    np.testing.assert_array_equal(images, before)


def test_the_default_is_the_papers_crop_and_flip():
    images = np.zeros((2000, 9, 20, 1), np.uint8)
    images[:, 4, 4] = 1
    _, rows, columns, _ = np.nonzero(augment(images, Settings(), np.random.default_rng(0)))
    assert set(rows) == {2, 3, 4, 5, 6}
    assert set(columns) == {2, 3, 4, 5, 6, 13, 14, 15, 16, 17}


def test_cutout_greys_at_most_its_square():
    result = augment(np.zeros((50, 8, 8, 1), np.uint8), Settings(cutout=4), np.random.default_rng(0))
    areas = (result == 128).sum(axis=(1, 2, 3))
    assert (areas.min() >= 4, areas.max()) == (True, 16)
