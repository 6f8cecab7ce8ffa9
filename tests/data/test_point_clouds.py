import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from claa_mcu.data import load_split, load_splits
from claa_mcu.data.clouds import as_samples
from claa_mcu.errors import ClaaError

POINTS = np.random.default_rng(0).uniform(-1, 1, (40, 3)).astype(np.float32) * np.float32([4, 2, 1])
RECTANGLE = "OFF\n4 2 0\n0 0 0\n4 0 0\n4 2 0\n0 2 0\n3 0 1 2\n3 0 2 3\n"


def _read(folder, name, content):
    (folder / "thing").mkdir(exist_ok=True)
    (folder / "thing" / name).write_bytes(content)
    return load_split(folder, "train").inputs


@given(st.floats(-1000, 1000), st.integers(-10, 10))
def test_place_and_size_do_not_matter(place, power):
    moved = as_samples([POINTS.astype(np.float64) * 2.0**power + place])
    np.testing.assert_allclose(moved, as_samples([POINTS]), atol=1)
    assert (moved.shape, moved.min(), moved.max()) == ((1, 1, 1024, 3), -127, 127)


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
def test_modelnets_layout_gives_what_an_npz_does(tmp_path, encoding):
    for name, split in np.ndindex(2, 2):
        (folder := tmp_path / "pcd" / ("bed", "sofa")[name] / ("train", "test")[split]).mkdir(parents=True)
        unseen = np.full((1, 3), np.nan, np.float32)
        PointCloud.from_xyz_points(np.vstack([POINTS, unseen])).save(folder / "one.PCD", encoding)
    np.savez(tmp_path / "clouds.npz", points=[POINTS] * 2)
    for samples in load_splits(tmp_path / "pcd"):
        assert (samples.holds_clouds, samples.class_names, sorted(samples.labels)) == (True, ("bed", "sofa"), [0, 1])
        np.testing.assert_array_equal(samples.inputs, load_split(tmp_path / "clouds.npz", "test").inputs)


@pytest.mark.parametrize(
    "text",
    [
        RECTANGLE.replace("OFF\n", "OFF"),  # as many of ModelNet's files have it
        RECTANGLE.replace("\n", "\r\n"),
        "\ufeff# made by hand\n" + RECTANGLE.rstrip(),
    ],
)
def test_a_mesh_is_sampled_on_its_surface_however_it_was_saved(tmp_path, text):
    points = _read(tmp_path, "one.off", text.encode())
    np.testing.assert_array_equal(points, _read(tmp_path, "one.off", RECTANGLE.encode()))
    np.testing.assert_allclose(points.std(axis=2).ravel(), np.array([254, 127, 0]) / 12**0.5, rtol=0.05)


def test_an_off_file_without_faces_is_its_vertices(tmp_path):
    assert set(_read(tmp_path, "one.off", b"OFF\n2 0 0\n0 0 0\n1 0 0\n")[0, 0, :, 0]) == {-127, 127}


@pytest.mark.parametrize("name", ["one.off", "one.pcd"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_file_is_named(tmp_path, name, share):
    PointCloud.from_xyz_points(POINTS).save(tmp_path / "whole", Encoding.ASCII)
    whole = RECTANGLE.encode() if name.endswith("off") else (tmp_path / "whole").read_bytes()
    with pytest.raises(ClaaError, match=name):
        _read(tmp_path, name, whole[: int(share * len(whole))])


@pytest.mark.parametrize("inner", [["test"], ["train"], ["train", "test", "."]])
def test_folders_inside_classes_are_splits_only_if_both_are_there(tmp_path, inner):
    for name in ("bed", "sofa"):
        for folder in inner:
            (tmp_path / name / folder).mkdir(parents=True, exist_ok=True)
            (tmp_path / name / folder / "one.off").write_text(RECTANGLE)
    samples = load_split(tmp_path, "test")
    assert (samples.class_names, len(samples)) == (("bed", "sofa"), 2)
