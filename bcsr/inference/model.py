"""The models behind `bcsr.load()`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from bcsr.config import usable_device
from bcsr.data.mappers import to_tensor
from bcsr.errors import ImageError, WeightsError
from bcsr.imaging.images import ImageSource, read_image
from bcsr.modeling import BCSR, BezierSpotter, Words, load_model
from bcsr.modeling.weights import SHIPPED

from .blend import restore_photo
from .folding import fold_batch_norm
from .results import Result
from .runtime import MAX_ELEMENTS, side_by_side, suits_onnx_runtime, torch_threads, use_onnx_runtime
from .search import read_crops, search, to_words

SCALES = 1, 2, 3, 4
MAX_CROP_PIXELS = 16_000_000
MAX_RESTORED_PIXELS = 400_000_000
_BATCH, _BATCH_PIXELS = 256, 8_000_000
_MIN_SHARE = 16  # Crops that make it worth a thread of their own.

Images = ImageSource | Iterable[ImageSource]


class Model:
    """A reader of crops, a spotter of words in photos, and a restorer, which work together.

    Each file replaces the shipped model of its kind, and the rest load when first needed. A new
    reader also reads for the spotter and guides the restorer, where it fits them.

    Args:
        paths: model files.
        device: by default a GPU if there is one.
        onnx_runtime: on a CPU, run models like the shipped ones in ONNX Runtime. That up to halves
            the time of a call, but the first of each kind takes about a second more.
        dictionary: let doubtful readings favour words and numbers, if a model is set up to.
    """

    def __init__(
        self,
        paths: Sequence[str | Path] = (),
        device: str | None = None,
        onnx_runtime: bool = True,
        dictionary: bool = True,
    ) -> None:
        self._dictionary = dictionary
        self.device = usable_device(device)
        self._warm: set[bool] = set()
        self._given: dict[str, Any] = {}
        self._threads = torch.get_num_threads()
        for path in paths:
            model = self._load(path)
            kind = (
                "restorer"
                if isinstance(model, BCSR)
                else "spotter"
                if _searches(model)
                else "reader"
            )
            if kind in self._given:
                raise WeightsError(f"{path} is a second {kind}: give one model of each kind")
            self._given[kind] = model
        self._in_onnx = (
            onnx_runtime
            and self.device.type == "cpu"
            and all(map(suits_onnx_runtime, self._given.values()))
        )
        if self._in_onnx:
            for model in self._given.values():
                use_onnx_runtime(model, self._threads)

    @cached_property
    def reader(self) -> Any:
        """The model that reads crops."""
        prior = getattr(self._given.get("restorer"), "prior_generator", None)
        given = self._given.get("reader") or (prior and prior.reader)
        if given:
            return given
        spotter = self._given.get("spotter")
        if spotter and not _reads_pixels(spotter):
            return spotter
        return _reading_as(self._shipped("reader"), spotter)

    @cached_property
    def spotter(self) -> Any:
        """The model that finds and reads the words of photos."""
        if "spotter" in self._given:
            return _reading_as(self._given["spotter"], self._given.get("reader"))
        if _searches(self.reader):
            return self.reader
        if not _reads_pixels(self.reader):
            raise WeightsError("The given model reads only crops: pass --crops, or crops=True")
        return _reading_as(self._shipped("spotter"), self.reader)

    @cached_property
    def restorer(self) -> BCSR:
        """The model that restores crops, and the words of photos."""
        if "restorer" in self._given:
            return self._given["restorer"]
        restorer = self._shipped("restorer")
        if _reads_pixels(self.reader):
            restorer.prior_generator.replace_reader(self.reader)
        return restorer

    def read(self, images: Images, crops: bool = False) -> list[Result]:
        """The words of each image, in order.

        Args:
            images: paths, PIL images or RGB arrays, or just one.
            crops: each image holds one word or line, which is its one entry in `words`.

        Raises:
            ImageError: for the first image that cannot be used. `stream` goes on instead.
        """
        return _raising(self.stream(images, crops))

    def restore(self, images: Images, crops: bool = False, scale: int = 2) -> list[Result]:
        """As `read`, with each `.image` enlarged `scale` times and its text restored."""
        return _raising(self.stream(images, crops, scale))

    def stream(
        self, images: Images, crops: bool = False, scale: int | None = None
    ) -> Iterator[Result | ImageError]:
        """A result or an error for each image, in order and in bounded memory.

        With a `scale`, the images are restored too.
        """
        if scale is not None and scale not in SCALES:
            raise ValueError(f"The scale is one of {SCALES}: {scale!r}")
        single = isinstance(images, str | Path | Image.Image) or (
            isinstance(images, np.ndarray) and images.ndim < 4
        )
        batch: list[tuple[str | None, np.ndarray] | ImageError] = []
        pixels = 0
        for source in [images] if single else images:  # type: ignore[union-attr]
            try:
                batch.append(item := _open(source, crops, scale))  # type: ignore[arg-type]
                pixels += item[1].size // 3
            except ImageError as error:
                batch.append(error)
            if not crops or len(batch) == _BATCH or pixels > _BATCH_PIXELS:
                yield from self._run(batch, crops, scale)
                batch, pixels = [], 0
        if batch:
            yield from self._run(batch, crops, scale)

    def _run(
        self,
        batch: list[tuple[str | None, np.ndarray] | ImageError],
        crops: bool,
        scale: int | None,
    ) -> list[Result | ImageError]:
        images = [item[1] for item in batch if isinstance(item, tuple)]
        in_onnx = self._in_onnx and all(image.size <= MAX_ELEMENTS for image in images)
        with torch.inference_mode(), torch_threads(1) if in_onnx else nullcontext():
            if not (crops and images):
                results = iter([self._photo(image, scale) for image in images])
            elif in_onnx and 1 < self._threads <= len(images) // _MIN_SHARE:
                results = iter(self._crops_side_by_side(images, scale))
            else:
                results = iter(self._crops(images, scale))
        return [
            replace(next(results), path=item[0]) if isinstance(item, tuple) else item
            for item in batch
        ]

    def _crops_side_by_side(self, images: list[np.ndarray], scale: int | None) -> list[Result]:
        if bool(scale) not in self._warm:  # Loading and tracing are for one thread alone.
            self._crops(images[:1], scale)
            self._warm.add(bool(scale))
        # Crops of one shape are read together, in shares of about equal length.
        lengths = np.array([1 + image.shape[1] / image.shape[0] for image in images])
        order = lengths.argsort(kind="stable")
        ends = lengths[order].cumsum()
        cuts = ends.searchsorted(np.arange(1, self._threads) * ends[-1] / self._threads)
        shares = [share for share in np.split(order, cuts) if len(share)]
        parts = side_by_side(lambda share: self._crops([images[i] for i in share], scale), shares)
        results = list(chain.from_iterable(parts))
        return [results[i] for i in order.argsort()]

    def _crops(self, images: list[np.ndarray], scale: int | None) -> list[Result]:
        sizes = [(image.shape[1], image.shape[0]) for image in images]
        words = read_crops(images, self.reader)
        if _searches(self.reader) or len(words) != len(images):
            words = words.main(words.points.new_tensor(sizes))
        each = zip(sizes, to_words(words, self.reader.alphabet, sizes), strict=True)
        results = [Result(None, *size, [word]) for size, word in each]
        if not scale:
            return results
        if not self.restorer.is_guided_by(self.reader):
            words = Words.unread(words.images, words.points, words.scores)
        inputs = [{"image": to_tensor(image), "scale": scale} for image in images]
        restored = self.restorer.restore(inputs, words)
        arrays = (image.permute(1, 2, 0).cpu().contiguous().numpy() for image in restored)
        return [replace(result, image=array) for result, array in zip(results, arrays, strict=True)]

    def _photo(self, image: np.ndarray, scale: int | None) -> Result:
        words = search(image, self.spotter, self.reader)
        restored = restore_photo(image, words, self.restorer, scale) if scale else None
        return Result(None, image.shape[1], image.shape[0], words, restored)

    def _shipped(self, name: str) -> Any:
        model = self._load(SHIPPED + name)
        if self._in_onnx:
            use_onnx_runtime(model, self._threads)
        return model

    @torch.inference_mode(False)
    def _load(self, path: str | Path) -> Any:
        fold_batch_norm(model := load_model(path, self.device))
        for part in model.modules():
            if isinstance(part, BezierSpotter) and not self._dictionary:
                part.dictionary = None
        return model


def _searches(model: Any) -> bool:
    return isinstance(model, BezierSpotter) and model.proposal_head.searches


def _reading_as(model: Any, donor: Any) -> Any:
    """`model`, with the donor's recognition head if both read straight from pixels."""
    if _reads_pixels(model) and _reads_pixels(donor):
        model.pooler, model.recognition_head = donor.pooler, donor.recognition_head
        model.alphabet, model.dictionary = donor.alphabet, donor.dictionary
    return model


def _reads_pixels(model: Any) -> bool:
    return isinstance(model, BezierSpotter) and list(model.pooler.strides) == ["pixels"]


def _open(source: ImageSource, crops: bool, scale: int | None) -> tuple[str | None, np.ndarray]:
    path = str(source) if isinstance(source, str | Path) else None
    image = read_image(source)
    name, pixels = path or "An image", image.size // 3
    if crops and pixels > MAX_CROP_PIXELS:
        raise ImageError(
            f"{name}: a crop has at most {MAX_CROP_PIXELS:,} pixels; read it as a photo"
        )
    if scale and pixels * scale**2 > MAX_RESTORED_PIXELS:
        raise ImageError(f"{name}: enlarged, it would pass {MAX_RESTORED_PIXELS:,} pixels")
    # Crops wait for their batch, by which time the caller may have reused its array.
    return path, image.copy() if crops and isinstance(source, np.ndarray) else image


def _raising(results: Iterable[Result | ImageError]) -> list[Result]:
    done = []
    for result in results:
        if isinstance(result, ImageError):
            raise result
        done.append(result)
    return done
