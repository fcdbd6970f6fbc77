"""The systems that are compared. Each gives something for each of some samples of one set.

They are small values that can be sent to another process, which loads their models once.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import bcsr
from bcsr.files import atomic_write
from bcsr.inference import Model

from .degradations import bicubic
from .rapidocr import RapidOCR
from .restoration import image_psnr
from .rules import Reading
from .sets import SETS, Sample
from .spotting import Spotted
from .tesseract import Tesseract


@dataclass(frozen=True)
class Bcsr:
    """bcsr as its users call it.

    Attributes:
        paths: model files that replace the shipped ones.
    """

    paths: tuple[str, ...] = ()
    dictionary: bool = True
    threads: int | None = None
    pattern: str | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[Reading]:
        images, crops = map(Sample.image, samples), SETS[samples[0].set].crops
        model = _model(self.paths, self.dictionary, self.threads)
        return list(map(Reading.of, model.read(images, crops=crops, pattern=self.pattern)))


def enlarged(samples: Sequence[Sample], restorer: Bcsr | None) -> list[np.ndarray]:
    """The images at their set's scale: restored or, without a restorer, bicubic."""
    images, kind = [sample.image() for sample in samples], SETS[samples[0].set]
    if not restorer:
        return [bicubic(x, kind.scale * x.shape[0], kind.scale * x.shape[1]) for x in images]
    model = _model(restorer.paths, restorer.dictionary, restorer.threads)
    return [np.asarray(x.image) for x in model.restore(images, crops=kind.crops, scale=kind.scale)]


@dataclass(frozen=True)
class Peer:
    """RapidOCR at its defaults, on the `enlarged` images.

    Attributes:
        cache: a folder that keeps its readings, by its version and each image's pixels.
    """

    cache: Path
    restorer: Bcsr | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[Reading]:
        crops = SETS[samples[0].set].crops
        return [self.read(image, crops) for image in enlarged(samples, self.restorer)]

    def read(self, image: np.ndarray, crop: bool) -> Reading:
        key = hashlib.sha256(f"{crop} {image.shape}".encode() + image.tobytes()).hexdigest()
        path = self.cache / f"rapidocr-{_peer_version()}" / f"{key}.json"
        if not path.exists():
            found = (_peer().read(image), []) if crop else _peer().read_page(image)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, durable=False) as file:
                file.write(json.dumps(found, default=lambda array: array.tolist()).encode())
        text, words = json.loads(path.read_bytes())
        return Reading(text, [Spotted(np.array(box), *rest) for box, *rest in words])


@dataclass(frozen=True)
class SecondJudge:
    """Tesseract at its defaults, on the `enlarged` pages."""

    restorer: Bcsr | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[Reading]:
        return list(map(Reading, Tesseract(pages=True).read_all(enlarged(samples, self.restorer))))


@dataclass(frozen=True)
class Fidelity:
    """The PSNR of each `enlarged` image against its sharp twin, stretched to the same size."""

    restorer: Bcsr | None = None

    def __call__(self, samples: Sequence[Sample]) -> list[float]:
        pairs = zip(enlarged(samples, self.restorer), map(Sample.sharp, samples), strict=True)
        return [image_psnr(x, bicubic(np.asarray(sharp), *x.shape[:2])) for x, sharp in pairs]


@cache
def _model(paths: tuple[str, ...], dictionary: bool, threads: int | None) -> Model:
    return bcsr.load(*paths, dictionary=dictionary, threads=threads)


_peer = cache(RapidOCR)


@cache
def _peer_version() -> str:
    return version("rapidocr")
