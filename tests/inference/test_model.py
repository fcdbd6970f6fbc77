import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from random import Random

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image, ImageFilter

import bcsr
from bcsr.data.synth import SceneSynthesiser, Synthesiser, synthetic_records
from bcsr.errors import ImageError, InputError
from bcsr.evaluation.restoration import psnr
from bcsr.inference import Model
from bcsr.inference.views import levels
from bcsr.modeling import load_model, networks_of

WORDS = {"Harbour": (60, 50), "Road": (210, 50), "OPEN": (70, 150), "2048": (330, 260)}


def quality(image, reference):
    return psnr(np.square(np.asarray(image) / 255 - np.asarray(reference) / 255).mean())


@pytest.fixture(scope="module")
def in_torch():
    return Model(device="cpu", onnx_runtime=False)


@pytest.fixture(scope="module")
def in_float32():
    return bcsr.load(device="cpu", float32=True)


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


def test_a_result_does_not_depend_on_its_batch(model, crops):
    together = model.restore([crop.image for crop in crops], crops=True)
    for crop, batched in zip(crops, together, strict=True):
        (alone,) = model.restore(crop.image, crops=True)
        assert alone.words[0].confidence == pytest.approx(batched.words[0].confidence, abs=1e-3)
        assert np.abs(alone.image - batched.image.astype(int)).max() <= 1


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_that_share_a_batch_keep_its_order_and_results(sign, threads):
    texts = [str(7**power) for power in np.random.default_rng(0).integers(1, 14, 100)]
    images = [sign(text, height=20) for text in texts]
    models = [bcsr.load(device="cpu", threads=count) for count in (1, threads)]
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
def test_onnx_runtime_reads_and_restores_as_torch_does(in_float32, in_torch, sign, is_crop):
    images = [sign("A"), sign("Harbour").rotate(180), sign("a far longer line of text, at 12:45")]
    for found, wanted in zip(
        in_float32.restore(images, is_crop), in_torch.restore(images, is_crop), strict=True
    ):
        assert found.text == wanted.text
        for word, twin in zip(found.words, wanted.words, strict=True):
            assert word.confidence == pytest.approx(twin.confidence, abs=1e-3)
        np.testing.assert_allclose(found.image.astype(int), wanted.image, atol=1)


def test_both_engines_give_the_same_text_on_200_images(in_float32, in_torch):
    words = Synthesiser()
    crops = [record["pixels"] for record in synthetic_records(words, 180, "engines")]
    scenes = [SceneSynthesiser(words, 320)(Random(seed))["pixels"] for seed in range(20)]
    found, wanted = (
        [result.text for result in own.read(crops, crops=True) + own.read(scenes)]
        for own in (in_float32, in_torch)
    )
    assert found == wanted and len(set(found)) > 150


def test_restoring_a_crop_reads_it_once(sign):
    reader, calls = load_model("bcsr://reader"), []
    stages = reader.recognition_head.stages
    stages.register_forward_hook(lambda *args: calls.append(len(args[2])))
    Model([networks_of(reader)], "cpu").restore([sign("Harbour")] * 9, crops=True)
    assert sum(calls) == 9


def test_takes_bytes_and_open_files_and_goes_on_after_a_truncated_one(model, sign):
    sign("Harbour").save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    assert file.seek(0) == 0 and model.read(file, crops=True)[0].text == "Harbour"
    assert not file.closed and model.read(data, crops=True)[0].text == "Harbour"
    *errors, result = model.stream([data[:300], Image.open(io.BytesIO(data[:300])), data], True)
    assert [type(error) for error in errors] == [ImageError] * 2 and result.text == "Harbour"


def test_threaded_calls_change_no_global_state(model, sign):
    sign(WORDS, (640, 360)).save(file := io.BytesIO(), "PNG")
    before = list(warnings.filters), cv2.getNumThreads(), Image.MAX_IMAGE_PIXELS
    with ThreadPoolExecutor(4) as pool:
        texts = {results[0].text for results in pool.map(model.read, [file.getvalue()] * 8)}
    assert len(texts) == 1
    assert (list(warnings.filters), cv2.getNumThreads(), Image.MAX_IMAGE_PIXELS) == before


@pytest.mark.parametrize(
    "options",
    [
        {"min_confidence": 2},
        {"region": (5, 0, 5, 9)},
        {"alternatives": -1},
        {"pattern": "("},
        {"scale": 5},
    ],
)
def test_a_bad_option_is_refused_before_any_image_is_read(model, options):
    with pytest.raises(InputError):
        model.stream([], **options)


def test_a_region_is_read_in_the_whole_pages_frame(model, sign):
    page = sign(WORDS, (640, 360))
    (whole,), (part,) = model.read(page), model.restore(page, region=(300, 120, 900, 900))
    assert part.text == "2048" and (part.width, part.height) == page.size
    assert part.image.shape == (480, 680, 3) and part.region == (300, 120, 640, 360)
    np.testing.assert_allclose(part.words[0].polygon, whole.words[-1].polygon, atol=6)
    with pytest.raises(ImageError, match="outside"):
        model.read(page, region=(700, 0, 800, 50))


def test_lines_hold_their_words_and_a_least_confidence_filters_them(model, sign):
    page = sign(WORDS, (640, 360))
    (result,) = model.read(page)
    assert result.text == "Harbour Road\nOPEN\n2048"
    assert [line.words for line in result.lines] == [[0, 1], [2], [3]]
    least = sorted(word.confidence for word in result.words)[1]
    (kept,) = model.read(page, min_confidence=least)
    assert kept.text.split() == [word.text for word in result.words if word.confidence >= least]
    assert [i for line in kept.lines for i in line.words] == [0, 1, 2]


def test_a_pattern_or_a_lexicon_finds_text_across_words(model, sign):
    page = sign({"Parked: KLM 4821 since noon": (20, 30), "Gate 77": (20, 120)}, (640, 260))
    (found,) = model.restore(page, pattern=r"[A-Z]{3} ?\d{4}")[0].words
    assert found.text == "KLM 4821" and 110 < found.polygon[:, 0].min() < 150
    values = ["Gate 77", "Gate 12"]
    assert model.read(page, lexicon=values)[0].text == "Gate 77"
    values[0] = "since noon"
    assert model.read(page, lexicon=values)[0].text == "since noon"


def test_alternatives_share_the_doubt(model, sign):
    blurred = sign("harbour", height=16).filter(ImageFilter.GaussianBlur(2.6))
    (word,) = model.read(blurred, crops=True, alternatives=3)[0].words
    texts, chances = zip(*word.alternatives, strict=True)
    assert len({word.text, *texts}) == 1 + len(texts) > 1
    assert word.confidence >= max(chances) and word.confidence + sum(chances) <= 1


def test_lone_characters_are_read_once(model, sign):
    grid = {digit: (80 + i % 3 * 200, 50 + i // 3 * 110) for i, digit in enumerate("417296385")}
    assert model.read(sign(grid, (700, 400), 34))[0].text == "4 1 7\n2 9 6\n3 8 5"
    assert model.read(sign({"R": (150, 50)}, (700, 700), 520))[0].text == "R"


def test_amounts_keep_their_signs(model, sign):
    amounts = ["-4,812.11", "$98.33", "-34.11", "1,653.68", "-118.42", "-8,069.24"]
    page = sign(
        {text: (40 + i % 2 * 300, 40 + i // 2 * 80) for i, text in enumerate(amounts)}, (700, 300)
    )
    assert model.read(page)[0].text.split() == amounts


def test_a_crop_of_several_lines_is_read_whole(model, sign):
    crop = sign({"NO": (50, 2), "PARKING": (6, 36)}, (150, 76), 30)
    assert [word.text for word in model.restore(crop, crops=True)[0].words] == ["NO PARKING"]


def test_a_bad_image_raises_or_is_streamed(model, sign, tmp_path):
    images = [tmp_path / "absent.png", sign("fine")]
    with pytest.raises(ImageError, match="absent"):
        model.read(images, crops=True)
    error, result = model.stream(images, crops=True)
    assert isinstance(error, ImageError) and result.text == "fine"


@pytest.mark.parametrize("angle", [0, 180])
def test_a_photos_words_come_in_reading_order(model, sign, angle):
    assert model.read(sign(WORDS, (640, 360)).rotate(angle))[0].text.split() == list(WORDS)


@pytest.mark.parametrize("angle", [0, 90, 270])
def test_dense_text_is_read_on_its_side_too(model, sign, angle):
    line = "the market opens at nine and closes when the last boat has gone"
    page = sign({line + " " * row: (20, 20 + 26 * row) for row in range(8)}, (1200, 260), 20)
    words = model.read(page.rotate(angle, expand=True))[0].text.lower().split()
    assert sum(word in line.split() for word in words) > 0.75 * 8 * len(line.split())


def test_a_photo_that_only_hints_at_turned_text_has_no_words(model, monkeypatch):
    monkeypatch.setattr("bcsr.inference.spotting.RibbonSpotter._dense_on_its_side", lambda *_: True)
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
    assert model.read(sign(words, (4000, 1000), height=20))[0].text.split() == list(words)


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


@pytest.mark.parametrize(
    "shape", [(720, 1280), (1080, 1920), (3000, 4000), (5773, 8660), (9000, 600)]
)
def test_levels_reach_a_pages_own_pixels_in_steps_that_leave_no_size_out(shape):
    scales = np.array([level.scale for level in levels(*shape)])
    assert scales[-1] >= 1 and scales[0] * min(shape) < 50
    assert ((steps := scales[1:] / scales[:-1]) > 1).all() and (steps < 3.01).all()
