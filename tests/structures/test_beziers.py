import numpy as np
import pytest
import shapely
import torch
from detectron2.data import transforms as T
from detectron2.structures import Instances

from bcsr.curves.bernstein import outline
from bcsr.curves.polygons import areas, suppress
from bcsr.data import load_dataset
from bcsr.layers import bezier_align
from bcsr.structures import Alphabet, Beziers, fit_bezier

ARC = np.array([[10, 30], [25, 10], [55, 10], [70, 30], [62, 38], [50, 22], [30, 22], [18, 38]])


def iou(a, b):
    a, b = areas([a, b])
    return shapely.intersection(a, b).area / shapely.union(a, b).area


def test_is_a_field_of_instances():
    beziers = Beziers.from_boxes(torch.tensor([[0, 0, 30, 10], [5, 5, 25, 15], [1, 2, 3, 4]]))
    instances = Instances((20, 40), beziers=beziers, scores=torch.tensor([0.1, 0.9, 0.8]))
    joined = Instances.cat([instances[instances.scores > 0.5], instances[0], instances[:0]]).to(
        "cpu"
    )
    expected = torch.tensor([[5.0, 5, 25, 15], [1, 2, 3, 4], [0, 0, 30, 10]])
    torch.testing.assert_close(joined.beziers.boxes().tensor, expected)


def test_a_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"\(K, 8, 2\)"):
        Beziers(torch.zeros(2, 4, 2))


@pytest.mark.parametrize(
    "transform",
    [
        T.HFlipTransform(80),
        T.CropTransform(4, 3, 70, 44),
        T.RotationTransform(50, 80, 90),
        T.TransformList([T.VFlipTransform(50), T.CropTransform(2, 1, 75, 45)]),
    ],
)
def test_pools_the_same_word_after_a_transform(transform):
    rows, columns = np.mgrid[:50, :80]
    image = np.dstack([3 * columns, 5 * rows, rows + columns]).astype(np.uint8)

    def pool(pixels, beziers):
        pixels = torch.tensor(pixels.copy()).permute(2, 0, 1)[None].float()
        return bezier_align(pixels, beziers.rois(torch.zeros(1)), (4, 12))

    before = Beziers(ARC[None])
    after = pool(transform.apply_image(image), before.transformed(transform))
    torch.testing.assert_close(after, pool(image, before), atol=1.0, rtol=0)
    assert before.tensor[0].tolist() == ARC.tolist()


def test_expanding_a_box_adds_the_margin_on_every_side():
    grown = Beziers.from_boxes(torch.tensor([[10, 10, 70, 30]])).expanded(0.25)
    torch.testing.assert_close(
        grown.tensor, Beziers.from_boxes(torch.tensor([[5, 5, 75, 35]])).tensor
    )


def test_suppression_keeps_nested_arcs_and_drops_copies():
    inner = ARC + (0, 11)
    assert suppress([outline(ARC), outline(inner), outline(ARC + 0.5)], 0.5) == [0, 1]


def test_fits_total_text(datasets):
    words = [word for photo in load_dataset("totaltext_test") for word in photo["annotations"]]
    polygons = [w["polygon"] for w in words if not w.get("ignore") and len(w["polygon"]) > 3]
    assert np.mean([iou(p, outline(fit_bezier(p))) for p in polygons]) >= 0.97


def test_the_alphabet_numbers_classes_as_abcnet_does():
    alphabet = Alphabet()
    assert len(alphabet) == 97
    assert alphabet.encode(["A é", "~"]).tolist() == [[33, 0, 95], [94, -1, -1]]
    assert alphabet.decode([33, 96, 0, 95, -1]) == "A \ufffd"


def test_the_prior_folds_case_and_sends_symbols_to_blank():
    alphabet = Alphabet()
    folding = torch.from_numpy(alphabet.merging())
    assert folding.shape == (97, 37)
    assert folding[alphabet.encode(["0aZ$é"])[0]].argmax(1).tolist() == [0, 10, 35, 36, 36]


def test_an_extended_alphabet_keeps_its_numbers():
    german = Alphabet().extended("Gru\u0308ße\n")
    assert german.characters == Alphabet().characters + "ßü"
    with pytest.raises(ValueError, match="once each"):
        Alphabet("abca")
