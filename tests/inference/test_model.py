import cv2
import numpy as np
import pytest
import shapely
import torch
from PIL import Image, ImageFilter

import bcsr
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.data.mappers import to_tensor
from bcsr.errors import ImageError
from bcsr.evaluation.restoration import psnr
from bcsr.inference import Model
from bcsr.inference.order import reading_order
from bcsr.inference.runtime import Traced, torch_threads
from bcsr.inference.search import levels
from bcsr.modeling import Words, load_model

WORDS = {"Harbour": (60, 50), "Road": (210, 50), "OPEN": (70, 150), "2048": (330, 260)}


def quality(image, reference):
    return psnr(np.square(np.asarray(image) / 255 - np.asarray(reference) / 255).mean())


def test_reads_paths_images_and_arrays_in_order(model, sign, tmp_path):
    sign("first").save(tmp_path / "a.png")
    images = [tmp_path / "a.png", sign("Second", height=200), np.asarray(sign("$3.50", height=12))]
    results = model.read(images, crops=True)
    assert [result.text for result in results] == ["first", "Second", "$3.50"]
    assert [result.path for result in results] == [str(tmp_path / "a.png"), None, None]
    assert (results[1].width, results[1].height) == images[1].size
    assert model.read([], crops=True) == []


@pytest.mark.parametrize("angle", [25, 90, 180, 270])
def test_reads_turned_crops(model, sign, angle):
    image = sign("Breakfast").rotate(angle, Image.BICUBIC, expand=True, fillcolor="white")
    assert model.read(image, crops=True)[0].text == "Breakfast"


def test_reads_a_long_line(model, sign):
    line = "the harbour market opens at nine and closes when the last boat has gone"
    assert model.read(sign(line), crops=True)[0].text.lower().replace(" ", "") == line.replace(
        " ", ""
    )


def test_the_dictionary_helps_with_blur_and_leaves_sharp_text_alone(model, sign):
    line = "the harbour market opens early and closes when every fishing boat has gone"
    blurred = [
        (word, sign(word, height=16).filter(ImageFilter.GaussianBlur(radius)))
        for word in line.split()
        for radius in (2.4, 2.6, 2.8, 3.0)
    ]
    truth, images = zip(*blurred, strict=True)
    helped, plain = (
        sum(r.text.lower() == word for r, word in zip(m.read(images, True), truth, strict=True))
        for m in (model, bcsr.load(device="cpu", dictionary=False))
    )
    assert helped > plain
    odd = ["Recieve", "ACCOMODATION", "Harbuor", "Jonathon", "B05", "12g", "S1234"]
    assert [result.text for result in model.read(map(sign, odd), crops=True)] == odd


def test_a_sure_reading_decides_which_letters_the_restorer_is_told(model):
    generator = model.restorer.prior_generator
    texts, scores = model.reader.alphabet.encode(["Club", "Club", ""]), torch.tensor([0.99, 0, 1])
    words = Words(torch.arange(3), torch.zeros(3, 8, 2), scores, texts)
    sure, guessed, unread = generator.odds(words)
    kept = {c for c, odds in zip([*generator.characters, ""], sure, strict=True) if odds > 0.01}
    assert kept == {*"Club", ""} and guessed.min() == unread.min() == 1


def test_a_result_does_not_depend_on_its_batch(model, crops):
    together = model.restore([crop.image for crop in crops], crops=True)
    for crop, batched in zip(crops, together, strict=True):
        (alone,) = model.restore(crop.image, crops=True)
        assert alone.words[0].confidence == pytest.approx(batched.words[0].confidence, abs=1e-3)
        assert np.abs(alone.image - batched.image.astype(int)).max() <= 1


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_that_share_a_batch_keep_its_order_and_results(sign, threads):
    texts = [str(7**power) for power in np.random.default_rng(0).integers(1, 14, 60)]
    images = [sign(text, height=20) for text in texts]
    models = []
    for count in 1, threads:
        with torch_threads(count):
            models.append(bcsr.load(device="cpu"))
    alone, shared = (model.restore(images, crops=True) for model in models)
    assert [result.text for result in shared] == [result.text for result in alone]
    for found, wanted in zip(shared, alone, strict=True):
        np.testing.assert_allclose(found.image.astype(int), wanted.image, atol=1)


@pytest.mark.parametrize("is_crop", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (900, 2), (17, 53)])
def test_any_size_is_restored(model, shape, is_crop):
    (result,) = model.restore(np.full((*shape, 3), 90, np.uint8), crops=is_crop, scale=4)
    assert result.image.shape == (4 * shape[0], 4 * shape[1], 3)
    assert np.abs(result.image - 90.0).max() <= 2
    assert len(result.words) == is_crop


def test_restoring_beats_bicubic_and_leaves_sharp_text_alone(model, sign):
    sharp = sign("Departures", height=22).resize((128, 32), Image.BICUBIC)
    blurred = sharp.filter(ImageFilter.GaussianBlur(1.5)).resize((64, 16), Image.BICUBIC)
    restored = model.restore(blurred, crops=True)[0].image
    assert quality(restored, sharp) > quality(blurred.resize((128, 32), Image.BICUBIC), sharp) + 1.5
    large = sign("Departures", height=90)
    assert quality(model.restore(large, crops=True, scale=1)[0].image, large) > 30


@pytest.mark.parametrize("is_crop", [True, False])
def test_onnx_runtime_reads_and_restores_as_torch_does(sign, monkeypatch, is_crop):
    images = [sign("A"), sign("Harbour").rotate(180), sign("a far longer line of text, at 12:45")]
    expected = Model(device="cpu", onnx_runtime=False).restore(images, is_crop)
    calls, call, threads = [], Traced.__call__, torch.get_num_threads()
    monkeypatch.setattr(Traced, "__call__", lambda *args: calls.append(1) or call(*args))
    for found, wanted in zip(
        bcsr.load(device="cpu").restore(images, is_crop), expected, strict=True
    ):
        assert found.text == wanted.text
        for word, twin in zip(found.words, wanted.words, strict=True):
            assert word.confidence == pytest.approx(twin.confidence, abs=1e-3)
        np.testing.assert_allclose(found.image.astype(int), wanted.image, atol=1)
    assert calls and torch.get_num_threads() == threads


def test_restoring_a_crop_reads_it_once(sign):
    model, calls = Model(device="cpu", onnx_runtime=False), []
    stages = model.reader.recognition_head.stages
    stages.register_forward_hook(lambda *args: calls.append(len(args[2])))
    model.restore([sign("Harbour")] * 9, crops=True)
    assert calls == [9]


def test_a_bad_image_raises_or_is_streamed(model, sign, tmp_path):
    images = [tmp_path / "absent.png", sign("fine")]
    with pytest.raises(ImageError, match="absent"):
        model.read(images, crops=True)
    error, result = model.stream(images, crops=True)
    assert isinstance(error, ImageError) and result.text == "fine"


@pytest.mark.parametrize("angle", [0, 180])
def test_a_photos_words_come_in_reading_order(model, sign, angle):
    assert model.read(sign(WORDS, (640, 360)).rotate(angle))[0].text == " ".join(WORDS)


@pytest.mark.parametrize("angle", [0, 90, 270])
def test_dense_text_is_read_on_its_side_too(model, sign, angle):
    line = "the market opens at nine and closes when the last boat has gone"
    page = sign({line + " " * row: (20, 20 + 26 * row) for row in range(8)}, (1200, 260), 20)
    words = model.read(page.rotate(angle, expand=True))[0].text.lower().split()
    assert sum(word in line.split() for word in words) > 0.75 * 8 * len(line.split())


def test_a_photo_that_only_hints_at_turned_text_has_no_words(model, monkeypatch):
    monkeypatch.setattr("bcsr.inference.search._dense_on_its_side", lambda *_: True)
    assert model.read(np.full((300, 400, 3), 128, np.uint8))[0].words == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 700), (700, 2)])
def test_slivers_and_flipped_views_are_restored(model, shape):
    image = np.full((*shape, 3), 90, np.uint8)[::-1, ::-1]
    (result,) = model.restore(image)
    assert result.words == []
    assert np.array_equal(result.image, np.full((2 * shape[0], 2 * shape[1], 3), 90))


def test_a_lone_crop_needs_no_flag(model, sign):
    assert model.read(sign("Harbour"))[0].text == "Harbour"


def test_a_photo_changes_only_around_its_words(model, sign):
    sharp = sign(WORDS, (640, 360))
    photo = np.asarray(
        sharp.filter(ImageFilter.GaussianBlur(1.5)).resize((320, 180), Image.BICUBIC)
    )
    (result,), plain = (
        model.restore(photo),
        cv2.resize(photo, (640, 360), interpolation=cv2.INTER_CUBIC),
    )
    near = shapely.union_all(
        [shapely.Polygon(2 * word.polygon).buffer(10) for word in result.words]
    )
    rows, columns = np.nonzero((result.image != plain).any(2))
    assert shapely.contains_xy(near, columns, rows).all()
    assert quality(result.image, sharp) > quality(plain, sharp) + 1


def test_small_words_on_seams_of_a_large_photo_are_found_once(model, sign):
    words = {"Harbour": (1500, 300), "Station": (3030, 620), "Market": (400, 900)}
    assert model.read(sign(words, (4000, 1000), height=20))[0].text == " ".join(words)


@pytest.mark.parametrize("height", [150, 300, 600])
@pytest.mark.parametrize("zoom", [0.25, 1])
def test_a_word_may_fill_the_photo(model, sign, height, zoom):
    size = round(1280 * zoom), round(960 * zoom)
    photo = sign({"Bar": (60 * zoom, 40 * zoom)}, size, height * zoom)
    assert model.read(photo)[0].text == "Bar"


def test_a_large_word_is_restored_only_if_it_is_blurred(model, sign):
    sharp = sign({"Station": (60, 40)}, (1000, 400), 240)
    blurred = sharp.filter(ImageFilter.GaussianBlur(14))
    same, better = model.restore([np.asarray(sharp)[..., ::-1], blurred], scale=1)
    assert same.text == "Station" and np.array_equal(same.image, sharp)
    assert quality(better.image, sharp) > quality(np.asarray(blurred), sharp) + 1


@torch.no_grad()
def test_leaving_proposals_unread_changes_no_result(sign):
    spotter = load_model("bcsr://spotter")
    photo = np.array(sign(WORDS, (640, 360)))
    photo[200:] = np.minimum(photo[200:], sign({"Market": (20, 0)}, (640, 160), 70))
    images = [to_tensor(photo)]
    spotter.min_score = 0
    every = spotter.find(images)
    small = every[every.beziers.sizes()[0] < 40]
    assert 2 < len(small) < len(every)

    spotter.min_score = float(small.scores.sort().values[:2].mean())
    found, expected = spotter.find(images, (0, 40)), small[small.scores > spotter.min_score]
    torch.testing.assert_close((found.points, found.scores), (expected.points, expected.scores))


def test_levels_reach_a_large_photos_own_pixels():
    assert [level.scale for level in levels(720, 1280)] == [0.125, 0.25, 0.5, 1]
    assert [level.scale for level in levels(5773, 8660)][3::2] == pytest.approx([1280 / 8660, 1])


def test_reading_order_follows_arcs_and_columns_of_a_row():
    def on_circle(start, end):
        angles = np.radians(np.linspace(start, end, 4))
        points = np.column_stack([np.sin(angles), -np.cos(angles)])
        return np.concatenate([120 * points, 100 * points[::-1]])

    level = [UNIT_RECTANGLE * (50, 20) + corner for corner in ((-90, 32), (60, 30), (-20, 80))]
    curves = np.array([on_circle(-80, -35), on_circle(-28, 22), on_circle(29, 80), *level])
    shuffle = np.random.default_rng(0).permutation(6)
    assert shuffle[reading_order(curves[shuffle])].tolist() == [0, 1, 2, 3, 4, 5]
