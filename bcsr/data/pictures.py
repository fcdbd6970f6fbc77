"""Pictures of labels, by which to check them."""

import numpy as np

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.imaging.drawing import draw_words, word_sheet

from .records import Record, curves, load_image


def draw_record(record: Record) -> dict[str, np.ndarray]:
    """Pictures of a record's fitted curves and of its words straightened, by file-name suffix."""
    image, words, ignored = load_image(record), [], []
    whole = UNIT_RECTANGLE * image.shape[1::-1]
    for word in record["annotations"]:
        try:
            bezier = curves(word)
        except ValueError:
            continue
        if word.get("ignore"):
            ignored.append(word.get("polygon", whole))
        else:
            words.append((whole if bezier is None else bezier, word["text"]))
    pictures = {"-curves": draw_words(image, words, ignored)}
    return {**pictures, "-words": word_sheet(image, words)} if words else pictures
