"""Which file a label's image name leads to."""

import json

import pytest

from bcsr.data.readers import read_dataset
from bcsr.errors import DataError


@pytest.fixture
def find(tmp_path):
    """The images that a label file gets, among empty files with the given names."""

    def find(label, content, files, images=None):
        for name in label, *files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if name == label else "")
        records = read_dataset(tmp_path / label, images and tmp_path / images)
        return [record["file_name"].removeprefix(f"{tmp_path}/") for record in records]

    return find


@pytest.mark.parametrize(
    ("label", "name", "file", "images"),
    [
        ("l.txt", "val/1.png", "val/1.png", None),
        ("l.txt", "val\\1.png", "images/val/1.png", None),
        ("l.txt", "old/place/val/1.png", "val/1.png", None),
        ("val/l.txt", "data/val/1.png", "val/1.png", None),
        ("l.txt", "C:\\Users\\me\\1.png", "1.png", None),
        ("l.txt", "/home/me/1.png", "images/1.png", None),
        ("l.txt", "val/Sign.png", "val/sign.JPG", None),
        ("lists/l.txt", "1.png", "1.png", None),
        ("gt/val.txt", "1.png", "val/1.png", None),
        ("l.txt", "val/1.png", "crops/1.png", "crops"),
        ("l.txt", "1.png", "crops/day/1.png", "crops"),
    ],
)
def test_a_moved_image_is_found(find, label, name, file, images):
    assert find(label, f"{name} A", [file], images) == [file]


@pytest.mark.parametrize(
    ("label", "name", "files", "images"),
    [
        ("l.txt", "val/1.png", ["1.png"], None),
        ("l.txt", "val/1.png", ["1.png", "val/2.png"], None),
        ("l.txt", "/home/me/val/1.png", ["1.png", "val/2.png"], None),
        ("l.txt", "val/day/1.png", ["day/1.png", "val/2.png"], None),
        ("val/l.txt", "1.png", ["1.png", "val/2.png"], None),
        ("val_gts/l.txt", "1.png", ["images/1.png", "val_images/2.png"], None),
        ("l.txt", "val/1.png", ["crops/train/1.png"], "crops"),
    ],
)
def test_a_missing_image_is_not_replaced_by_its_namesake(find, label, name, files, images):
    with pytest.raises(DataError, match="cannot find the image"):
        find(label, f"{name} A", files, images)


def test_two_names_never_share_an_image(find):
    with pytest.raises(DataError, match="cannot both be"):
        find("Label.txt", "train/1.png\t[]\nval/1.png\t[]", ["1.png"])


def test_label_files_may_pad_their_images_numbers(find):
    line = ",".join(map(str, range(1, 29))) + ",####A"
    assert find("test_gts/0001001.txt", line, ["test_images/1001.jpg"]) == ["test_images/1001.jpg"]


def test_an_upload_is_found_under_its_original_name(find):
    task = {"image": "/data/upload/1/0a1b2c3d-my_scan.png", "annotation_id": 1, "text": "A"}
    assert find("p.json", json.dumps([task]), ["my scan.png"]) == ["my scan.png"]


@pytest.mark.parametrize("name", ["labels.tsv", "gt.txt"])
def test_pairs_take_their_texts_from_any_list(tmp_path, name):
    for folder in "lr", "hr":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.png").touch()
    (tmp_path / name).write_text("1.png\tExit")
    assert read_dataset(tmp_path)[0]["annotations"][0]["text"] == "Exit"
    (tmp_path / "labels.xlsx").touch()
    with pytest.raises(DataError, match=r"labels\.xlsx"):
        read_dataset(tmp_path)
