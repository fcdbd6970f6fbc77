"""The frames of an image file that count as pages."""

import hashlib
from collections.abc import Iterator
from itertools import count, islice

import numpy as np
from PIL import ExifTags, Image

from .images import MAX_PIXELS, read_image

_PREVIEW, _MASK = 1, 4  # Bits of a TIFF's NewSubfileType.
_OLD_PREVIEW = 2  # A value of the SubfileType that it replaced.


class Frames:
    """A TIFF's pages but its thumbnails, an animation's distinct frames, or the one picture.

    Args:
        limit: the search for pages ends once it has found more than this.

    Attributes:
        area: the pixels of the largest page.
    """

    def __init__(self, image: Image.Image, limit: int) -> None:
        self._image = image
        self._frames: list[int | Exception] = [image.tell()]
        self.area = image.width * image.height
        if image.format == "TIFF":
            self._frames = list(islice(self._tiff_pages(), limit + 1))
            if not self._frames:
                raise ValueError("only its preview can be decoded; export it as a JPEG or PNG")
        # An MPO's other frames are a preview, a depth or gain map, or the other eye's view.
        elif image.format != "MPO" and getattr(image, "is_animated", False):
            self._frames = list(islice(self._distinct_frames(), limit + 1))

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def taken(self) -> str:
        """When a camera took it, as its EXIF data says. Empty if there is none."""
        try:
            # Asked directly, a PNG would be decoded in search of late metadata.
            details = Image.Image.getexif(self._image).get_ifd(ExifTags.IFD.Exif)
        except Exception:  # Viewers pass over damaged EXIF data.
            return ""
        return str(details.get(ExifTags.Base.DateTimeOriginal, ""))

    def pixels(self, index: int) -> np.ndarray:
        """(h, w, 3) uint8 RGB, as displayed."""
        self.seek(index)
        return read_image(self._image)

    def seek(self, index: int) -> None:
        """Move the image to a page. A TIFF's page is not decoded by this."""
        if isinstance(frame := self._frames[index], Exception):
            raise ValueError(f"this page is damaged or of an unknown kind: {frame}")
        if frame != self._image.tell():
            self._image.seek(frame)

    def _tiff_pages(self) -> Iterator[int | Exception]:
        for frame in count():
            try:
                self._image.seek(frame)
            except EOFError:
                return
            except Exception as error:  # Decoders raise all kinds. Later pages may be whole.
                yield error
                if self._image.tell() != frame:
                    return
                continue
            tags = self._image.tag_v2  # type: ignore[attr-defined]
            if not (
                tags.get(ExifTags.Base.NewSubfileType, 0) & (_PREVIEW | _MASK)
                or tags.get(ExifTags.Base.SubfileType) == _OLD_PREVIEW
            ):
                self.area = max(self.area, self._image.width * self._image.height)
                yield frame

    def _distinct_frames(self) -> Iterator[int | Exception]:
        seen = set()
        for frame in count():
            try:
                self._image.seek(frame)
                self.area = max(self.area, self._image.width * self._image.height)
                if self.area > MAX_PIXELS:
                    raise ValueError(f"more than {MAX_PIXELS:,} pixels")
                digest = hashlib.sha256(self._image.convert("RGBA").tobytes()).digest()
            except EOFError:
                return
            except Exception as error:  # Each frame is drawn over the last, so the rest are lost.
                yield error
                return
            if digest not in seen:
                seen.add(digest)
                yield frame
