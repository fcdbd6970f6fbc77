"""RapidOCR (PP-OCR) as a judge and a peer. It is a `dev` extra: no model depends on it."""

from typing import Any

import numpy as np
import torch


class RapidOCR:
    """RapidOCR's default models, on as many threads as torch uses. Images are (h, w, 3) RGB."""

    def __init__(self) -> None:
        try:
            import rapidocr
        except ImportError as error:
            raise ImportError(
                "RapidOCR is not installed: pip install rapidocr onnxruntime"
            ) from error
        threads = {"EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads()}
        self._engine: Any = rapidocr.RapidOCR(params={"Global.log_level": "error", **threads})

    def read(self, crop: np.ndarray) -> str:
        """The text of a word crop."""
        result = self._engine(_bgr(crop), use_det=False, use_cls=False, return_word_box=False)
        return "".join(result.txts or ())

    def read_all(self, crops: list[np.ndarray]) -> list[str]:
        """The texts of word crops, in RapidOCR's own batches."""
        return list(self._engine.recognize_txt([_bgr(crop) for crop in crops]).txts)

    def spot(self, photo: np.ndarray) -> list[tuple[np.ndarray, str, float]]:
        """The (4, 2) corners, text and confidence of each word. Lines are split into words."""
        return self.read_page(photo)[1]

    def read_page(self, photo: np.ndarray) -> tuple[str, list[tuple[np.ndarray, str, float]]]:
        """All lines as one text, and the words of `spot`."""
        result = self._engine(_bgr(photo), use_det=True, use_cls=True, return_word_box=True)
        lines = getattr(result, "txts", None) or ()
        words = (word for line in result.word_results for word in line) if lines else ()
        return "\n".join(lines), [(np.array(box, float), text, score) for text, score, box in words]


def _bgr(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(image[..., ::-1])
