"""Heads that read straightened words."""

from .attention import AttentionHead
from .base import CTCHead, RecognitionHead
from .conv_attention import ConvAttentionHead
from .crnn import CRNNHead

__all__ = ["AttentionHead", "CRNNHead", "CTCHead", "ConvAttentionHead", "RecognitionHead"]
