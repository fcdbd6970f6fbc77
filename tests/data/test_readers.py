import csv
import json
from random import Random

import numpy as np
import pytest
import scipy.io
from PIL import Image
from pycocotools.coco import COCO

import bcsr.data
from bcsr.data.check import check
from bcsr.data.crops import as_crops
from bcsr.data.readers import read_dataset, read_labels
from bcsr.data.records import load_image, load_sharp
from bcsr.data.writers import write_coco, write_lmdb
from bcsr.errors import DataError
from bcsr.imaging.drawing import straighten
from bcsr.text.charset import Charset

QUAD = [[10, 5], [70, 5], [70, 25], [10, 25]]
FLAT = np.ravel(QUAD).tolist()
NUMBERS = ",".join(map(str, FLAT))
LINE = [[x, 5] for x in range(10, 71, 10)] + [[x, 25] for x in range(70, 9, -10)]
LINE_NUMBERS = ",".join(map(str, np.ravel(LINE)))
TEXTS = ["007", "NA", "NULL", "=1+1", "$5,000", "1,000,000", "#05-11", "Grüße", "it's"]


def dump(content):
    return json.dumps(content, ensure_ascii=False, indent=1)


def shapes(**shape):
    return dump({"imagePath": "C:\\elsewhere\\a.jpg", "shapes": [shape]})


# For each sample: its format, file name, and content as a function of the text.
SAMPLES = {
    "icdar": ("icdar", "gt_a.txt", lambda t: f"{NUMBERS},{t}\n"),
    "totaltext": ("totaltext", "a.jpg.txt", lambda t: f"{NUMBERS},{t}\n"),
    "official": (
        "totaltext-official",
        "poly_gt_a.txt",
        lambda t: (
            f"x: [[10 70\n 70 10]], y: [[ 5  5 25\n 25]], ornt: [u'h'], transcriptions: [u{t!r}]\n"
        ),
    ),
    "ctw": ("ctw1500-txt", "a.txt", lambda t: f"{LINE_NUMBERS},####{t}\n"),
    "xml": (
        "ctw1500-xml",
        "a.xml",
        lambda t: (
            f'<A>\n<image file="a.jpg"><box>\n<label>\t{t}\t</label>'
            f"<segs>{LINE_NUMBERS}</segs></box></image></A>"
        ),
    ),
    "coco": (
        "coco",
        "c.json",
        lambda t: dump(
            {
                "images": [{"id": 4, "file_name": "a.jpg"}],
                "annotations": [{"image_id": 4, "segmentation": [FLAT], "text": t}],
            }
        ),
    ),
    "cocotext": (
        "cocotext",
        "c.json",
        lambda t: dump(
            {
                "imgs": {"4": {"file_name": "a.jpg"}},
                "anns": {
                    "9": {"image_id": 4, "mask": FLAT, "utf8_string": t, "legibility": "legible"}
                },
            }
        ),
    ),
    "labelme": (
        "labelme",
        "a.json",
        lambda t: shapes(label=t, points=[[70, 25], [10, 5]], shape_type="rectangle"),
    ),
    "anylabeling": (
        "labelme",
        "a.json",
        lambda t: shapes(label="text", description=t, points=QUAD, difficult=False),
    ),
    "paddle": (
        "paddleocr",
        "Label.txt",
        lambda t: f"data/a.jpg\t{json.dumps([{'transcription': t, 'points': QUAD}])}\n",
    ),
    "mmocr": (
        "mmocr",
        "m.json",
        lambda t: dump(
            {"data_list": [{"img_path": "a.jpg", "instances": [{"polygon": FLAT, "text": t}]}]}
        ),
    ),
    "list": ("list", "list.txt", lambda t: f"a.jpg {t}\n"),
    "csv": ("csv", "t.csv", lambda t: f'My crops;;\n\nLabel;Note;File\n"{t}";x;a.jpg\n;;\n'),
    "bare csv": ("csv", "t.csv", lambda t: f'a.jpg,"{t}"\n'),
}


@pytest.fixture
def folder(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 80, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.jpg")
    return tmp_path


def texts(records):
    return [word["text"] for record in records for word in record["annotations"]]


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize(
    "saved", [{"encoding": "utf-8"}, {"encoding": "utf-8-sig", "newline": "\r\n"}]
)
def test_each_format_is_recognised_and_text_stays_text(folder, sample, saved):
    format, name, content = SAMPLES[sample]
    for text in TEXTS:
        (folder / name).write_text(content(text), **saved)
        for path in folder, folder / name:
            labels = read_labels(path)
            assert (labels.format, labels.errors, texts(labels.records)) == (format, [], [text])
            assert labels.records[0]["file_name"] == str(folder / "a.jpg")
    if (polygon := labels.records[0]["annotations"][0].get("polygon")) is not None:
        assert polygon.tolist() in (QUAD, LINE)


@pytest.mark.parametrize("sample", SAMPLES)
def test_fuzzed_files_give_records_or_an_error_that_names_them(folder, sample):
    format, name, content = SAMPLES[sample]
    rng, path = Random(sample), folder / name
    pieces = [
        b"",
        b",",
        b"\n",
        b"\x00",
        b"\xff",
        b'"',
        b"[",
        b"]",
        b"{}",
        b"null",
        b"1e999",
        b"NaN",
        b"-",
        b"9" * 30,
    ]
    for _ in range(150):
        data = bytearray(content("word").encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 3, 20])] = rng.choice(pieces)
        path.write_bytes(data)
        try:
            labels = read_labels(path, format=rng.choice([None, format]))
            errors = labels.errors
            check(labels, Charset(), lambda beziers: [25] * len(beziers))
        except DataError as error:
            errors = [str(error)]
        assert all(name in message for message in errors)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gt_a.txt", f"{NUMBERS},ok\n\n1,2,3,word\n".encode(), "line 3: expected eight numbers"),
        ("a.txt", f"{NUMBERS},4,word".encode(), "line 1: a coordinate is missing"),
        ("a.txt", f"{NUMBERS},a\n{NUMBERS},Grüße".encode("cp1252"), "line 2: not UTF-8"),
        ("a.json", b'{"shapes": [{"label": "a"}]}', "shape 1: 'points' is missing"),
        ("a.json", b'{"shapes": [\n}', "line 2"),
        ("t.csv", b"a.jpg,x,y\n", "which column"),
        ("t.csv", b"file,text\na.jpg,5,000\n", "row 2: more than 2 cells"),
        ("l.txt", b"a.jpg x\ngone.jpg y\n", "line 2: cannot find the image"),
    ],
)
def test_errors_name_the_place_and_cause(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read_dataset(folder / name)


@pytest.mark.parametrize(
    "dialect", [{}, {"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}]
)
def test_polygons_as_a_spreadsheet_saves_them(folder, dialect):
    rows = [[*FLAT, "5,000", "", "", "", ""], [*np.ravel(LINE[5:11]), "STREET,"], [""] * 13]
    with (folder / "a.txt").open("w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    (photo,) = read_dataset(folder)
    assert [(w["text"], len(w["polygon"])) for w in photo["annotations"]] == [
        ("5,000", 4),
        ("STREET,", 6),
    ]


def test_two_formats_in_a_folder_need_a_choice(folder):
    for sample in "icdar", "labelme":
        _, name, content = SAMPLES[sample]
        (folder / name).write_text(content(sample))
    with pytest.raises(DataError, match="icdar and labelme"):
        read_dataset(folder)
    bcsr.data.register_dataset("chosen", folder, format="labelme")
    assert texts(bcsr.data.load_dataset("chosen")) == ["labelme"]


def test_synthtext_and_synth90k(folder):
    def cells(*items):
        array = np.empty((1, len(items)), object)
        for i, item in enumerate(items):
            array[0, i] = item
        return array

    boxes = np.array([QUAD, np.add(QUAD, 1), np.add(QUAD, 2)], float).T
    content = {
        "imnames": cells("8/a.jpg"),
        "wordBB": cells(boxes),
        "txt": cells(np.array(["one\ntwo ", "three   "])),
    }
    scipy.io.savemat(folder / "gt.mat", content)
    (photo,) = read_dataset(folder / "gt.mat")
    assert texts([photo]) == ["one", "two", "three"]
    assert photo["annotations"][0]["polygon"].tolist() == QUAD

    (folder / "a.jpg").rename(folder / "3_Word_17.jpg")
    (folder / "annotation.txt").write_text("./3_Word_17.jpg 17\n")
    assert texts(read_dataset(folder / "annotation.txt")) == ["Word"]


def test_pairs_survive_conversion_to_lmdb(tmp_path, sign):
    for name, height in ("LR", 10), ("HR", 30):
        (tmp_path / name).mkdir()
        sign("007", height=height).save(tmp_path / name / "1.png")
    (tmp_path / "labels.txt").write_text("1.png 007")
    (pair,) = read_dataset(tmp_path)
    write_lmdb([pair], tmp_path / "db")
    (copy,) = read_dataset(tmp_path / "db")
    assert texts([copy]) == ["007"]
    np.testing.assert_array_equal(load_image(copy), sign("007", height=10))
    np.testing.assert_array_equal(load_sharp(copy), sign("007", height=30))
    with pytest.raises(ValueError, match="already exists"):
        write_lmdb([pair], tmp_path / "db")


def test_a_truncated_lmdb_is_refused(folder):
    write_lmdb(read_dataset(folder) * 20, folder / "db")
    data = folder / "db" / "data.mdb"
    data.write_bytes(data.read_bytes()[:20_000])
    with pytest.raises(DataError, match="truncated"):
        read_dataset(folder / "db")


def test_coco_conversion_keeps_words_on_their_pixels_under_exif(tmp_path, sign):
    exif = Image.Exif()
    exif[0x0112] = 6
    sign({"Grüße": (12, 4)}, (90, 40), 18).save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.txt").write_text(f"{NUMBERS},Grüße\n1,1,9,1,9,4,1,4,#", encoding="utf-8")
    records = read_dataset(tmp_path)
    write_coco(records, tmp_path / "out" / "coco.json")

    coco = COCO(tmp_path / "out" / "coco.json")
    assert (coco.imgs[1]["width"], coco.imgs[1]["height"]) == (40, 90)
    assert coco.anns[1]["rec"][:6] == [39, 82, 95, 95, 69, 96]
    assert coco.annToMask(coco.anns[1]).sum() == coco.anns[1]["area"] == 1200
    (before,), (after,) = (as_crops(r, 0) for r in (records, read_dataset(tmp_path / "out")))
    assert texts([after]) == ["Grüße"]
    strips = [
        straighten(crop["pixels"], crop["annotations"][0]["bezier"], 20) for crop in (before, after)
    ]
    np.testing.assert_allclose(*strips, atol=2)


def test_check_names_each_problem(folder):
    lines = [
        f"{NUMBERS},fine",
        "1,1,5,5,9,9,2,2,flat",
        f"{NUMBERS},né",
        f"{NUMBERS},bookkeeper",
        f"{NUMBERS},###",
    ]
    (folder / "gt_a.txt").write_text("\n".join(lines), encoding="utf-8")
    (folder / "gt_gone.txt").write_text(lines[0])
    summary = check(read_labels(folder), Charset(), lambda beziers: [12] * len(beziers))
    assert (summary.images, summary.instances, summary.ignored) == (2, 5, 1)
    expected = [
        "line 2: degenerate",
        "line 3: characters outside the alphabet: é",
        "gt_gone.txt: missing",
        "line 4: text too long",
    ]
    assert all(part in problem for part, problem in zip(expected, summary.problems, strict=True))


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("abcnet/train.json", (1, 10, 0)),
        ("abcnet/0000003.txt", (1, 10, 3)),
        ("ctw1500/0001.txt", (1, 7, 0)),
        ("ctw1500/0001.xml", (1, 7, 0)),
        ("labelme", (2, 4, 11)),
        ("mmocr_det", (10, 21, 61)),
        ("mmocr_rec/imgs.lmdb", (10, 10, 0)),
        ("mmocr_rec/labels.json", (10, 10, 0)),
        ("mmocr_rec/old_label.txt", (10, 10, 0)),
        ("paddleocr", (1, 1, 0)),
        ("synth90k", (3, 3, 0)),
        ("totaltext_exif", (1, 12, 0)),
        ("totaltext_mat", (2, 5, 0)),
        ("xanylabeling", (1, 54, 0)),
    ],
)
def test_real_samples(datasets, path, counts):
    if not (path := datasets / "formats" / path).exists():
        pytest.skip("the datasets folder has no format samples")
    records = read_dataset(path)
    ignored = [bool(word.get("ignore")) for record in records for word in record["annotations"]]
    assert (len(records), ignored.count(False), ignored.count(True)) == counts
