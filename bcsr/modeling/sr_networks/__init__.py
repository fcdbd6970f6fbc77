"""Networks that restore an image of text, guided by a prior."""

from .base import SRNetwork
from .bicubic import Bicubic
from .tsrn import TSRN
from .unet import TextUNet

__all__ = ["TSRN", "Bicubic", "SRNetwork", "TextUNet"]
