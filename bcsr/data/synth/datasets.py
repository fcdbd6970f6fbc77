"""Fixed sets of synthetic images."""

from collections.abc import Iterator
from random import Random

from bcsr.imaging.resizing import resize

from ..crops import to_record
from ..degrade import degrade
from ..records import Record
from .pages import PageSynthesiser
from .scenes import SceneSynthesiser
from .synthesiser import Synthesiser


def synthetic_records(
    synthesiser: Synthesiser, count: int, seed: object, sharp: bool = False, scenes: bool = False
) -> Iterator[Record]:
    """Records that hold their pixels. The i-th depends only on the seed and i."""
    for index in range(count):
        rng = _generator(seed, index)
        if scenes:
            record = SceneSynthesiser(synthesiser)(rng)
            if not sharp:
                image = record["pixels"]
                record["pixels"] = resize(degrade(image, 14, rng.random(), rng), *image.shape[:2])
            yield record
        else:
            crop = synthesiser(rng)
            if not sharp:
                crop = crop.with_image(
                    degrade(crop.image, crop.text_size[0], 0.8 * rng.random(), rng)
                )
            yield to_record(crop, "")


def synthetic_pages(
    synthesiser: PageSynthesiser, count: int, seed: object, sharp: bool = False
) -> Iterator[Record]:
    """As `synthetic_records`, for pieces of pages, screens and streets."""
    return (synthesiser(_generator(seed, index), sharp) for index in range(count))


def _generator(seed: object, index: int) -> Random:
    return Random(f"fixed set {seed} {index}")  # No training run is seeded like this.
