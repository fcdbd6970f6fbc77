"""What each tool and dataset means by the files that it writes."""

import csv
import json
import math
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from PIL import Image
from shapely import Polygon, affinity

from bcsr.data.check import check
from bcsr.data.readers import read_dataset, read_labels
from bcsr.data.records import is_crop
from bcsr.errors import DataError
from bcsr.text.charset import Charset

BOX = [[20, 10], [140, 10], [140, 30], [20, 30]]
FLAT = np.ravel(BOX).tolist()
NUMBERS = ",".join(map(str, FLAT))
PERCENT = {"x": 10, "y": 10, "width": 60, "height": 20, "rotation": 0}
SIZE = {"original_width": 200, "original_height": 100}


@pytest.fixture
def read(tmp_path):
    """Reads a label file that lies beside the 200x100 image `a.jpg`."""
    Image.new("RGB", (200, 100)).save(tmp_path / "a.jpg")

    def read(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_dataset(tmp_path)

    return read


def texts(records):
    """None for an illegible region."""
    return [None if w.get("ignore") else w["text"] for r in records for w in r["annotations"]]


def outlines(records):
    return [w["polygon"].round(3).tolist() for r in records for w in r["annotations"]]


def rotated(degrees, origin="center"):
    return np.array(affinity.rotate(Polygon(BOX), degrees, origin).exterior.coords[:4])


def dragged(box):
    """The orders in which a box's corners are saved, by the corner where the drag began."""
    return [np.array(box)[order].tolist() for order in np.array(range(4)) ^ np.c_[:4]]


def coco(**annotation):
    images = [{"id": 1, "file_name": "a.jpg"}]
    return {"images": images, "annotations": [{"image_id": 1, **annotation}]}


def keyed(*annotations):
    anns = {f"k_{i}": {"image_id": "k", **item} for i, item in enumerate(annotations)}
    return {"imgs": {"k": {"file_name": "train/a.jpg"}}, "anns": anns}


def labelme(*shapes, **common):
    return {"imagePath": "a.jpg", "shapes": [{"points": BOX, **common, **s} for s in shapes]}


def paddle(*boxes):
    return "session/a.jpg\t" + json.dumps([{"transcription": t, "points": p} for t, p in boxes])


def cvat(shapes, meta=""):
    image = f'<image id="0" name="a.jpg" width="200" height="100">{shapes}</image>'
    return f"<annotations><meta><task>{meta}</task></meta>{image}</annotations>"


def cvat_box(more="", label="text", **attributes):
    inner = "".join(f'<attribute name="{k}">{v}</attribute>' for k, v in attributes.items())
    return f'<box label="{label}" xtl="20" ytl="10" xbr="140" ybr="30" {more}>{inner}</box>'


def studio_result(region, kind, **value):
    return {"id": region, "type": kind, "from_name": kind, "value": value, **SIZE}


def studio_row(**fields):
    return {
        "ocr": "/data/upload/3/0a1b2c3d-a.jpg",
        "id": 1,
        "annotator": 1,
        "annotation_id": 7,
    } | fields


HIERTEXT_WORDS = [
    {"text": "Café", "vertices": BOX, "legible": True},
    {"text": "", "vertices": BOX, "legible": False},
]
PHOTOS = {
    "2013 test": (
        "gt_a.txt",
        '20, 10, 140, 30, "5\\" nail"\n20, 10, 140, 30, "1,0"',
        ['5" nail', "1,0"],
    ),
    "2013 training": ("gt_a.txt", '20 10 140 30 "10 20"', ["10 20"]),
    "2013 from a spreadsheet": ("gt_a.txt", "20;10;140;30;Exit", ["Exit"]),
    "CVAT's ICDAR": (
        "gt_a.txt",
        f'20.0 10.0 140.0 30.0 "Exit"\n{NUMBERS},"###"\n{NUMBERS},"a,b"\n{NUMBERS}',
        ["Exit", None, "a,b", ""],
    ),
    "printed quotes": ("gt_a.txt", f'{NUMBERS},"Pack"\n{NUMBERS},of', ['"Pack"', "of"]),
    "MLT 2017": ("gt_a.txt", f"{NUMBERS},Latin,Yes, sir\n{NUMBERS},None,###", ["Yes, sir", None]),
    "MLT 2019": ("a.txt", f"{NUMBERS},Symbols,%\n{NUMBERS},Latin,Latin", ["%", "Latin"]),
    "MLT with spaces": ("a.txt", f"{NUMBERS},Latin,Exit".replace(",", ", "), ["Exit"]),
    "no script": ("gt_a.txt", f"{NUMBERS},Chinese, Thai", ["Chinese, Thai"]),
    "RCTW": ("a.txt", f'{NUMBERS},0,"Exit"\n{NUMBERS},1,"Ex"', ["Exit", None]),
    "AdelaiDet": ("a.txt", f"{NUMBERS},#####5\n{NUMBERS},#######", ["#5", None]),
    "one amount": ("a.txt", f"{NUMBERS},1,234,567.00", ["1,234,567.00"]),
    "receipt": (
        "a.txt",
        "\n".join(f"{NUMBERS},{text}" for text in ("12,50", "7, 9, MILL ROAD,", "4,HIGH ST")),
        ["12,50", "7, 9, MILL ROAD,", "4,HIGH ST"],
    ),
    "ArT": (
        "art.json",
        {"a": [{"transcription": "A", "points": BOX, "illegibility": f} for f in (False, True)]},
        ["A", None],
    ),
    "TextOCR": ("t.json", keyed(*({"points": FLAT, "utf8_string": t} for t in "*.")), ["*", None]),
    "COCO-Text": (
        "c.json",
        keyed(
            {"mask": FLAT, "utf8_string": "AT&amp;T&copy"},
            {"mask": FLAT, "utf8_string": "STO*"},
            {"mask": FLAT[:7], "bbox": [20, 10, 120, 20], "utf8_string": "A"},
        ),
        ["AT&T&copy", None, "A"],
    ),
    "COCO in parts": (
        "c.json",
        coco(
            text="A B",
            segmentation=[[90, 10, 140, 10, 140, 30, 90, 30], [20, 10, 50, 10, 50, 30, 20, 30]],
        ),
        ["A B"],
    ),
    "HierText": (
        "validation.jsonl",
        json.dumps(
            {
                "annotations": [
                    {"image_id": "a", "paragraphs": [{"lines": [{"words": HIERTEXT_WORDS}]}]}
                ]
            },
            indent=1,
        ),
        ["Café", None],
    ),
    "MMOCR's boxes": (
        "m.json",
        {
            "data_list": [
                {"img_path": "a.jpg", "instances": [{"bbox": [20, 10, 140, 30], "text": "A"}]}
            ]
        },
        ["A"],
    ),
    "PPOCRLabel": (
        "Label.txt",
        paddle(*zip(["Exit", "TEMPORARY", "NULL", "*"], dragged(BOX), strict=True)),
        ["Exit", None, None, None],
    ),
    "a class alone": ("a.json", labelme({"label": "text"}), [""]),
    "read by bcsr": (
        "a.json",
        labelme({"label": "Text"}) | {"flags": {"model-labelled": True}},
        ["Text"],
    ),
    "classes": (
        "a.json",
        labelme({"label": "word", "description": "A"}, {"label": "Text"}, {"label": "###"}),
        ["A", "", None],
    ),
    "unknown classes": (
        "a.json",
        labelme({"description": "1"}, {"description": "2"}, label="price"),
        ["1", "2"],
    ),
    "transcripts with notes": (
        "a.json",
        labelme({"label": "word"}, {"label": "Exit", "description": "blurred"}),
        ["word", "Exit"],
    ),
    "X-AnyLabeling": (
        "a.json",
        labelme({"label": "shop", "description": "A"}, {"label": "total"}, difficult=False),
        ["A", ""],
    ),
    "CVAT": (
        "annotations.xml",
        cvat(
            cvat_box(Text="R&amp;D", note="x")
            + '<polygon label="word" points="20,10;140,10;140,30;20,30"/>'
            + cvat_box(text="A", illegible="true")
            + cvat_box(text="B", illegible="false")
            + '<tag label="daytime"/>'
        ),
        ["R&D", "", None, "B"],
    ),
    "CVAT's own attribute": (
        "annotations.xml",
        cvat(
            cvat_box(number="AB 12", country="DE"),
            "<attribute><name>country</name><input_type>select</input_type></attribute>",
        ),
        ["AB 12"],
    ),
    "Label Studio": (
        "project.json",
        [
            {"data": {"ocr": "unfinished.jpg"}, "annotations": []},
            {
                "data": {"ocr": "/data/local-files/?d=my%20scans/a.jpg"},
                "annotations": [
                    {"result": [studio_result("old", "rectangle", **PERCENT)]},
                    {
                        "result": [
                            studio_result("r", "rectangle", **PERCENT),
                            studio_result("p", "polygon", points=(np.array(BOX) / (2, 1)).tolist()),
                            studio_result("i", "labels", **PERCENT, labels=["Illegible"]),
                            studio_result("p", "textarea", text=["007"]),
                            studio_result("r", "labels", **PERCENT, labels=["Text"]),
                            studio_result("r", "textarea", **PERCENT, text=["Exit"]),
                        ]
                    },
                    {"result": [], "was_cancelled": True},
                ],
            },
        ],
        ["Exit", "007", None],
    ),
    "Label Studio's JSON-MIN": (
        "project.json",
        [studio_row(bbox=[PERCENT | SIZE], transcription="Exit")],
        ["Exit"],
    ),
}


@pytest.mark.parametrize("case", PHOTOS)
def test_photos(read, case):
    name, content, expected = PHOTOS[case]
    records = read(name, content)
    assert texts(records) == expected
    assert outlines(records) == [BOX] * len(expected)
    assert not any(map(is_crop, records))


CROPS = {
    "MLT": ("gt.txt", "a.jpg,Latin,A,B", "A,B"),
    "quoted": ("list.txt", 'a.jpg\t"Exit"\t', "Exit"),
    "header": ("list.txt", "file\tscore\ttext\na.jpg\t0.9\tExit", "Exit"),
    "a class beside the text": ("t.csv", "file,label,text\na.jpg,sign,Exit", "Exit"),
    "named like a licence": ("license_plates.csv", "a.jpg,AB 12", "AB 12"),
    "json lines": ("label.jsonl", '{"filename": "a.jpg", "text": "Exit"}\n', "Exit"),
    "PPOCRLabel": ("rec_gt.txt", "a.jpg\tTEMPORARY", None),
    "a sign": ("list.txt", "a.jpg\tTEMPORARY", "TEMPORARY"),
    "CVAT": ("a.xml", cvat('<tag label="t"><attribute name="text">A</attribute></tag>'), "A"),
    "Label Studio": ("p.json", [studio_row(transcription="Exit")], "Exit"),
}


@pytest.mark.parametrize("case", CROPS)
def test_crops(read, case):
    name, content, expected = CROPS[case]
    (record,) = read(name, content)
    assert is_crop(record)
    assert texts([record]) == [expected]


REFUSED = {
    "third column": ("list.txt", "a.jpg\tExit\t0.9", "third column"),
    "no texts": ("list.txt", "a.jpg\n", "no texts"),
    "corners in a list": ("list.txt", f"a.jpg,{NUMBERS},Exit", "coordinates"),
    "boxes in a table": ("t.csv", "file,xmin,ymin,xmax,ymax,text\na.jpg,1,1,9,9,A", "xmin"),
    "regions in a table": ("t.csv", 'file,label\na.jpg,"[{""x"": 1}]"', "regions"),
    "YOLO": ("a.txt", "0 0.5 0.5 0.2 0.1", "not in a known format"),
    "VOC": ("a.xml", "<annotation><object/></annotation>", "not in a known format"),
    **{name: (name, "?", "not in a known format") for name in ("l.xlsx", "a.box", "gt.zip", "gt")},
    "odd MLT line": ("a.txt", f"{NUMBERS},Latin,A\n" * 2 + f"{NUMBERS},B", "line 3: .*script"),
    "line strip": ("a.json", labelme({"label": "A", "shape_type": "linestrip"}), "linestrip"),
    "label or note": ("a.json", labelme({"label": "price", "description": "A"}), "either"),
    "polyline": ("a.xml", cvat('<polyline points="1,1;9,9"/>'), "polyline"),
    "video": ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
    "two attributes": ("a.xml", cvat(cvat_box(front="A", back="B")), "back, front"),
    "a text missing": ("p.json", [studio_row(bbox=[PERCENT | SIZE] * 2, text="A")], "as JSON"),
    "order lost": (
        "p.json",
        [studio_row(bbox=[PERCENT | SIZE], poly=[{"points": BOX} | SIZE], text=["A", "B"])],
        "as JSON",
    ),
    "a choice": ("p.json", [studio_row(choice="Receipt")], "as JSON"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_rightly_is_refused_by_name(read, case):
    name, content, cause = REFUSED[case]
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        read(name, content)


def test_sizes_written_as_text_and_padded_texts(read, tmp_path):
    read("a.json", labelme({"label": "Exit\0"}) | {"imageWidth": "200", "imageHeight": 100.0})
    assert check(read_labels(tmp_path), Charset()).problems == []


def test_one_label_on_every_shape_is_a_class(read):
    with pytest.raises(DataError, match="shop_sign, which looks like a class"):
        read("a.json", labelme(*[{"label": "shop_sign"}] * 12))


@pytest.mark.parametrize("degrees", [-30, 20, 90, 200])
def test_turned_boxes_agree_with_shapely(read, tmp_path, degrees):
    box, angle = rotated(degrees), math.radians(degrees)
    turned = [{"points": points, "direction": angle} for points in dragged(box)]
    cases = [
        ("c.json", coco(bbox=[20, 10, 120, 20], attributes={"rotation": degrees}), [box]),
        ("a.xml", cvat(cvat_box(f'rotation="{degrees}"')), [box]),
        ("a.gt", f"0 0 20 10 120 20 {angle}", [box]),
        ("a.json", labelme(*turned, label="A", shape_type="rotation"), [box] * 4),
        (
            "p.json",
            [studio_row(bbox=[PERCENT | SIZE | {"rotation": degrees}])],
            [rotated(degrees, (20, 10))],
        ),
    ]
    for name, content, expected in cases:
        np.testing.assert_allclose(outlines(read(name, content)), expected, atol=0.01)
        (tmp_path / name).unlink()


def test_ppocrlabel_keeps_the_order_of_clicks_down_a_vertical_text(read):
    downwards, slanted = [[30, 5], [30, 90], [10, 90], [10, 5]], rotated(15).round().tolist()
    boxes = [("A", points) for points in (downwards, *dragged(slanted))]
    assert outlines(read("Label.txt", paddle(*boxes))) == [downwards] + [slanted] * 4


@pytest.mark.parametrize("transcripts", [["Exit", "007"], ["[1]"], ['["a"]'], ["a,b", '5"']])
def test_label_studios_csv(read, tmp_path, transcripts):
    boxes = [PERCENT | SIZE] * len(transcripts)
    row = studio_row(
        bbox=json.dumps(boxes),
        label=json.dumps([box | {"labels": ["Text"]} for box in boxes]),
        transcription=json.dumps(transcripts) if transcripts[1:] else transcripts[0],
    )
    with (tmp_path / "p.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, sorted(row), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows([row, {"id": 2, "ocr": "unfinished.jpg"}])
    records = read_dataset(tmp_path)
    assert (texts(records), outlines(records)) == (transcripts, [BOX] * len(transcripts))


def test_numbers_in_a_text_never_become_points_nor_points_text(read):
    rng, lines, expected = Random(0), [], []
    for _ in range(200):
        x, y, columns = rng.randrange(1100, 2000), rng.randrange(1100, 2000), rng.randint(2, 5)
        top = [[x + 40 * i, y + rng.randint(-2, 2)] for i in range(columns)]
        outline = top + [[x, y + 25] for x, y in reversed(top)]
        text = rng.choice(
            ["", "12", "A", f"{rng.randrange(10**9):,}.50" if columns == 2 else "9,50"]
        )
        lines.append(",".join(map(str, [*np.ravel(outline), text])).rstrip(","))
        expected.append((text, outline))
    records = read("a.txt", "\n".join(lines))
    assert list(zip(texts(records), outlines(records), strict=True)) == expected


def test_a_point_on_the_end_of_a_box_is_a_point(read):
    records = read("a.txt", f"{NUMBERS},8,20,Exit")
    assert (texts(records), outlines(records)) == (["Exit"], [[*BOX, [8, 20]]])


def test_a_named_format_passes_over_no_file_of_coordinates(read, tmp_path):
    read("gt_a.txt", f"{NUMBERS},Exit")
    with pytest.raises(DataError, match="icdar and mlt"):
        read("gt_a.jpg.txt", f"{NUMBERS},Latin,Quarter")
    assert sorted(texts(read_dataset(tmp_path, format="icdar"))) == ["Exit", "Latin,Quarter"]


def test_a_crop_with_two_texts_is_a_problem(read, tmp_path):
    read("list.txt", "a.jpg A\na.jpg A\na.jpg B")
    (problem,) = check(read_labels(tmp_path), Charset()).problems
    assert "line 3" in problem


@pytest.mark.parametrize("case", PHOTOS)
def test_a_damaged_file_gives_records_or_an_error_that_names_it(read, tmp_path, case):
    name, content, _ = PHOTOS[case]
    rng, text = Random(case), content if isinstance(content, str) else json.dumps(content)
    for _ in range(40):
        at, piece = (
            rng.randrange(len(text)),
            rng.choice(["", ",", "\n", '"', "[]", "null", "1e999"]),
        )
        (tmp_path / name).write_text(
            text[:at] + piece + text[at + rng.choice([0, 1, 3]) :], "utf-8"
        )
        try:
            errors = (labels := read_labels(tmp_path)).errors
            check(labels, Charset())
        except DataError as error:
            errors = [str(error)]
        assert all(name in message for message in errors)


def test_labels_are_read_checked_and_written_without_the_training_packages():
    script = """
import sys
import bcsr.data.check, bcsr.data.pictures, bcsr.data.readers, bcsr.data.writers
assert not {"torch", "detectron2", "scipy", "lmdb"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
