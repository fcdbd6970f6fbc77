"""Table 3 of the HRNet paper: how well a recogniser's SR branch redraws its input."""

from typing import Any

from .base import RowEvaluator, Rows
from .restoration import psnr


class SRBranchEvaluator(RowEvaluator):
    """The mean `PSNR` of each "reconstructed" image against its "rectified" crop."""

    task = "sr_branch"

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        errors = ((own["reconstructed"] - own["rectified"]).square().mean() for own in outputs)
        return [{"PSNR": float(psnr(float(error)))} for error in errors]
