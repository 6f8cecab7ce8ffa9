import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from claa_mcu.data import load_split, load_splits
from claa_mcu.errors import ClaaError

BOX = "<bndbox><xmin>{}</xmin><ymin>5</ymin><xmax>30.0</xmax><ymax>15</ymax></bndbox>"
EXPECTED = [[0.25, 0.25, 0.75, 0.75, 0]]


def _write(path, text=None, encoding="utf-8", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        Image.new("RGB", options.pop("size", (40, 20)), "red").save(path, **options)
    else:
        path.write_text(text, encoding)


def _voc(*lefts):
    objects = "".join(f"<object><name> céll </name>{BOX.format(left)}</object>" for left in lefts)
    return f"<annotation><filename>stale.jpg</filename>{objects}</annotation>"


def _coco(*names):
    box = {"category_id": 7, "bbox": [10, 5, 20, 10]}
    return json.dumps(
        {
            "images": [{"id": number, "file_name": name} for number, name in enumerate(names)],
            "annotations": [{"image_id": 0, **box}, {"image_id": 0, "iscrowd": 1, **box}],
            "categories": [{"id": 7, "name": "céll"}],
        }
    )


def _official_voc(root):
    for name in ("a", "b", "c"):
        _write(root / "VOC" / "JPEGImages" / f"{name}.jpg")
        _write(root / "VOC" / "SegmentationClass" / f"{name}.png")
        _write(root / "VOC" / "Annotations" / f"{name}.xml", _voc(10, 30) if name != "b" else _voc())
    for name, text in {"train": "a", "val": "b", "trainval": "a\r\nb\r\n", "test": "c.jpg\n"}.items():
        _write(root / "VOC" / "ImageSets" / "Main" / f"{name}.txt", text, "utf-8-sig")


def _voc_beside_images(root):
    for name, lefts in {"train/a": [10], "train/test_b": [], "valid/a": [10]}.items():
        _write(root / f"{name}.PNG")
        _write(root / f"{name}.xml", _voc(*lefts), "utf-16")


def _official_coco(root):
    for name in ("train2017/a.jpg", "train2017/b.jpg", "val2017/a.jpg"):
        _write(root / name)
    _write(root / "annotations" / "instances_train2017.json", _coco("a.jpg", "train2017\\b.jpg"), "utf-8-sig")
    _write(root / "annotations" / "instances_val2017.json", _coco("a.jpg"))
    _write(root / "annotations" / "person_keypoints_val2017.json", _coco("a.jpg"))
    _write(root / "annotations" / "captions_val2017.json", '{"images": [], "annotations": []}')


def _two_years_of_voc(root):
    for year, lists in {"2007": {"trainval": "a", "test": "c"}, "2012": {"trainval": "c"}}.items():
        for split, name in lists.items():
            _write(root / year / "JPEGImages" / f"{name}.jpg")
            _write(root / year / "Annotations" / f"{name}.xml", _voc(10) if year == "2007" else _voc())
            _write(root / year / "ImageSets" / "Main" / f"{split}.txt", name)


def _coco_with_an_image_in_both(root):
    for name in "abc":
        _write(root / f"{name}.jpg")
    _write(root / "trainval.json", _coco("a.jpg", "b.jpg", "c.jpg"))
    _write(root / "test.json", _coco("c.jpg"))


@pytest.mark.parametrize(
    "layout", [_official_voc, _voc_beside_images, _two_years_of_voc, _official_coco, _coco_with_an_image_in_both]
)
def test_every_layout_gives_the_same_boxes_and_splits(tmp_path, layout):
    layout(tmp_path)
    training, test = load_splits(tmp_path, objects=True)
    assert (training.inputs.shape, training.class_names) == ((2, 96, 96, 3), ("céll",))
    assert sorted(each.tolist() for each in training.objects) == [[], EXPECTED]
    assert [each.tolist() for each in test.take(slice(1)).objects] == [EXPECTED] * len(test)


def test_images_may_be_resized_after_they_were_labelled(tmp_path):
    _write(tmp_path / "a.jpg", size=(10, 5))
    _write(
        tmp_path / "a.xml",
        _voc(10).replace("<filename>", "<size><width>40</width><height>20</height></size><filename>"),
    )
    np.testing.assert_array_equal(load_split(tmp_path, "test", objects=True).objects[0], EXPECTED)


def test_boxes_are_in_the_image_as_it_is_shown(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    _write(tmp_path / "a.jpg", size=(20, 40), exif=exif)
    _write(tmp_path / "a.xml", _voc(10))
    np.testing.assert_array_equal(load_split(tmp_path, "test", (8, 8), objects=True).objects[0], EXPECTED)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": None}, "no annotated object"),
        ({"a.xml": _voc(10)}, "the image a of a.xml is missing"),
        ({"a.xml": _voc(10), "a.jpg": None, "a.png": None}, "could mean a.jpg or a.png"),
        ({"a.xml": _voc(10)[:60]}, "a.xml is not a whole"),
        ({"a.xml": _voc("nan")}, "not finite"),
        ({"a.xml": _voc("")}, "no bndbox/xmin"),
        ({"a.json": _coco("a.jpg").replace('"id": 7', '"id": 8')}, "a.json is not a whole"),
        ({"train_test/a.xml": _voc(10), "train_test/a.jpg": None}, "all test images too"),
    ],
)
def test_bad_annotations_are_named(tmp_path, files, message):
    for name, text in files.items():
        _write(tmp_path / name, text)
    with pytest.raises(ClaaError, match=message):
        load_splits(tmp_path, objects=True)
