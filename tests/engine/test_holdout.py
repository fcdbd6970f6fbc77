from io import BytesIO
from random import Random

import numpy as np
import pytest
from PIL import Image

from bcsr.engine.holdout import copies, split_records, split_words
from bcsr.errors import InputError


def with_copies(image, name, words):
    """Records of an image, an exact copy, a poor JPEG, a smaller copy and a larger one."""
    image.save(jpeg := BytesIO(), "JPEG", quality=40)
    resized = (image.resize((int(f * image.width), int(f * image.height))) for f in (0.5, 1.7))
    return [
        {"file_name": name, "pixels": np.asarray(copy), "annotations": words}
        for copy in (image, image, Image.open(jpeg), *resized)
    ]


def form(sign, number):
    """A page that differs from the others only in one field."""
    fields = {"Order form": (20, 10), "Name": (20, 80), "Signed": (20, 150)}
    fields[str(Random(number).randrange(10**6, 10**7))] = 150, 80
    words = [
        {"text": text, "polygon": np.array([[0, 0], [130, 0], [130, 40], [0, 40]], float) + corner}
        for text, corner in fields.items()
    ]
    return with_copies(sign(fields, (320, 240)), str(number), words)


@pytest.mark.parametrize("kind", ["labelled crops", "unlabelled crops", "forms"])
def test_no_copy_of_a_held_out_image_is_trained_on(sign, kind):
    records = []
    for number in range(12):
        text = "".join(Random(number).sample("ABCDEFGHKLMNPRSTabdefghk", 6))
        words = [{"text": text if kind == "labelled crops" else ""}]
        records += form(sign, number) if kind == "forms" else with_copies(sign(text), text, words)
    assert sorted(map(sorted, copies(records))) == np.arange(60).reshape(12, 5).tolist()
    trained, held_out = ([r["file_name"] for r in part] for part in split_records(records, False))
    assert len(held_out) == len(set(held_out)) == 4
    assert len(trained) == 40 and not set(trained) & set(held_out)


def test_copies_of_one_photo_are_split_by_word(sign):
    records = form(sign, 0)[:3] * 3
    parts = split_records(records, whole=False)
    trained, held_out = ({r["annotations"][0]["text"] for r in part} for part in parts)
    assert trained and held_out and not trained & held_out
    with pytest.raises(InputError, match="two different usable images"):
        split_records(records, whole=True)


@pytest.mark.parametrize(
    ("count", "held"), [(2, 1), (30, 10), (100, 20), (1000, 150), (9000, 1000)]
)
def test_small_sets_give_up_a_larger_share(count, held):
    words = [str(i) for i in range(count)]
    trained, held_out = split_words(words * 2)
    assert len(held_out) == held and sorted(trained + held_out) == sorted(words)
    assert split_words(words[::-1]) == (trained, held_out)
