"""LabelMe files, to correct and train on."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

from bcsr.curves.bernstein import outline

if TYPE_CHECKING:
    from bcsr.inference.results import Result


def labelme(result: Result, image_path: str) -> bytes:
    """A polygon for each word: 4 points if it is straight, or else 10.

    Args:
        image_path: where the image lies, from the folder that will hold the file.
    """
    shapes = []
    for word in result.words:
        polygon, corners = outline(word.bezier, 5), word.bezier[[0, 3, 4, 7]]
        bend = abs(polygon[[2, 7]] - corners.reshape(2, 2, 2).mean(1)).max()
        straight = bend < 0.08 * np.linalg.norm(corners[0] - corners[3])
        points = (corners if straight else polygon).clip(0, (result.width, result.height)).round(1)
        shapes.append(
            {
                "label": word.text,
                "points": points.tolist(),
                "group_id": None,
                "shape_type": "polygon",
                "flags": {},
            }
        )
    content = {
        "version": "5.0.1",
        "flags": {"model-labelled": True},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": result.height,
        "imageWidth": result.width,
    }
    return json.dumps(content, indent=2).encode()
