"""The object behind `bcsr.load()`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
from PIL import Image

from bcsr.errors import ImageError, InputError
from bcsr.imaging.images import ImageSource
from bcsr.imaging.pages import Page, read_pages
from bcsr.networks.workers import default_threads, side_by_side

from .decoders import Decoders
from .library import Library, Source
from .options import Options, check_options
from .pipeline import Frame, Pipeline
from .results import Result

SCALES = 1, 2, 3, 4
MAX_CROP_PIXELS = 16_000_000
MAX_RESTORED_PIXELS = 400_000_000
_BATCH, _BATCH_PIXELS = 256, 8_000_000

Images = ImageSource | Page | Iterable[ImageSource | Page]


class _Item(NamedTuple):
    """The (h, w, 3) pixels to read, and what their result says of where they came from."""

    pixels: np.ndarray
    frame: Frame
    fields: dict[str, Any]


class Model:
    """A reader of text, a spotter of lines and words, and a restorer, which work together.

    Each file replaces the shipped model of its kind, and the rest load when first needed. Threads
    may share one `Model`.

    Args:
        paths: model files.
        device: by default a GPU, if there is one and torch is installed.
        onnx_runtime: if false, torch runs the networks on a CPU too.
        dictionary: let doubtful readings favour words, if the reader is set up to.
        threads: by default OMP_NUM_THREADS, or else one for each core, up to eight.
        float32: compute as torch does, and not in the faster int8 that a file may offer a CPU.
    """

    def __init__(
        self,
        paths: Sequence[Source] = (),
        device: str | None = None,
        onnx_runtime: bool = True,
        dictionary: bool = True,
        threads: int | None = None,
        float32: bool = False,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"The number of threads is at least 1: {threads!r}")
        self.library = Library(paths, device, onnx_runtime, threads or default_threads(), float32)
        self._decoders = Decoders(dictionary)

    def read(self, images: Images, crops: bool = False, **options: Unpack[Options]) -> list[Result]:
        """The text of each page, in order.

        Args:
            images: paths, bytes, open files, PIL images or RGB arrays, or just one.
            crops: each image holds one word or line, which is its one entry in `words`.

        Raises:
            ImageError: for the first page that cannot be used. `stream` goes on instead.
        """
        return _raising(self.stream(images, crops, None, **options))

    def restore(
        self, images: Images, crops: bool = False, scale: int = 2, **options: Unpack[Options]
    ) -> list[Result]:
        """As `read`, with each `.image` enlarged `scale` times and its text restored."""
        return _raising(self.stream(images, crops, scale, **options))

    def stream(
        self,
        images: Images,
        crops: bool = False,
        scale: int | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Result | ImageError]:
        """A result or an error for each page, in order and in bounded memory.

        With a `scale`, the pages are restored too.
        """
        pipeline = self.pipeline(crops, scale, **options)
        sources: Any = [images] if _is_one(images) else images
        pages = chain.from_iterable(map(read_pages, sources))
        items = (_item(page, crops, scale, options.get("region")) for page in pages)
        # The next image of an iterator may be a camera's, which no result should wait for.
        waits = self.library.threads > 1 and not isinstance(sources, Iterator)
        count = _BATCH if crops else 2 * self.library.threads if waits else 1
        batches = _batches(items, count, _BATCH_PIXELS * (1 if crops else self.library.threads))
        return chain.from_iterable(self._run(pipeline, batch, crops) for batch in batches)

    def pipeline(
        self, crops: bool = False, scale: int | None = None, **options: Unpack[Options]
    ) -> Pipeline:
        """The steps that `stream` takes with these arguments."""
        if scale is not None and scale not in SCALES:
            raise InputError(f"The scale is one of {SCALES}: {scale!r}")
        check_options(options)
        whole = self.library.whole(crops)
        decoders = self._decoders.of(whole or self.library["recognise"], options)
        limits = options.get("min_confidence") or 0, options.get("alternatives") or 0
        return Pipeline(self.library, whole, *decoders, scale and int(scale), *limits)

    def _run(
        self, pipeline: Pipeline, batch: list[_Item | ImageError], crops: bool
    ) -> list[Result | ImageError]:
        items = [item for item in batch if isinstance(item, _Item)]
        if crops:
            done = pipeline.crops([item.pixels for item in items], [item.frame for item in items])
        else:
            done = side_by_side(lambda item: pipeline.page(*item[:2]), items, self.library.threads)
        results = iter(done)
        return [
            replace(next(results), **item.fields) if isinstance(item, _Item) else item
            for item in batch
        ]


def _is_one(images: Images) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim < 4
    kinds = str, Path, bytes, bytearray, memoryview, Image.Image, Page
    return isinstance(images, kinds) or hasattr(images, "read") or not isinstance(images, Iterable)


def _item(
    page: Page | ImageError, crops: bool, scale: int | None, region: Sequence[int] | None
) -> _Item | ImageError:
    if isinstance(page, ImageError):
        return page
    height, width = page.pixels.shape[:2]
    x0, y0, x1, y1 = (0, 0, width, height) if region is None else map(round, region)
    box = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
    if box[0] >= box[2] or box[1] >= box[3]:
        return ImageError(f"{page.name}: the region lies outside its {width}x{height} pixels")
    pixels = page.pixels[box[1] : box[3], box[0] : box[2]]
    if crops and pixels.size > 3 * MAX_CROP_PIXELS:
        return ImageError(
            f"{page.name}: a crop has at most {MAX_CROP_PIXELS:,} pixels; read it as a photo"
        )
    if scale and pixels.size * scale**2 > 3 * MAX_RESTORED_PIXELS:
        return ImageError(f"{page.name}: enlarged, it would pass {MAX_RESTORED_PIXELS:,} pixels")
    fields = {"path": page.path, "page": page.number, "region": None if region is None else box}
    # Crops wait for their batch, by which time the caller may have reused its array.
    pixels = pixels.copy() if crops else np.ascontiguousarray(pixels)
    return _Item(pixels, Frame((width, height), box[:2]), fields)


def _batches(
    items: Iterable[_Item | ImageError], count: int, pixels: int
) -> Iterator[list[_Item | ImageError]]:
    batch, held = [], 0
    for item in items:
        batch.append(item)
        held += item.pixels.size // 3 if isinstance(item, _Item) else 0
        if len(batch) == count or held > pixels:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _raising(results: Iterable[Result | ImageError]) -> list[Result]:
    done = []
    for result in results:
        if isinstance(result, ImageError):
            raise result
        done.append(result)
    return done
