"""Meta-architectures and their parts. Importing this registers them all."""

from .backbones import MobilePyramid
from .hrnet import HRNet
from .meta_arch.bcsr import BCSR
from .meta_arch.recognizer import TextRecognizer
from .meta_arch.spotter import BezierSpotter
from .networks import networks_of
from .priors import Prior, PriorGenerator
from .proposal_heads import ProposalHead
from .recognition_heads import CTCHead, RecognitionHead
from .rectifiers import Rectifier
from .registry import (
    PRIOR_GENERATOR_REGISTRY,
    PROPOSAL_HEAD_REGISTRY,
    RECOGNITION_HEAD_REGISTRY,
    RECTIFIER_REGISTRY,
    SR_NETWORK_REGISTRY,
)
from .saving import save_model
from .sr_networks import SRNetwork
from .weights import load_model
from .words import Features, Words

__all__ = [
    "BCSR",
    "PRIOR_GENERATOR_REGISTRY",
    "PROPOSAL_HEAD_REGISTRY",
    "RECOGNITION_HEAD_REGISTRY",
    "RECTIFIER_REGISTRY",
    "SR_NETWORK_REGISTRY",
    "BezierSpotter",
    "CTCHead",
    "Features",
    "HRNet",
    "MobilePyramid",
    "Prior",
    "PriorGenerator",
    "ProposalHead",
    "RecognitionHead",
    "Rectifier",
    "SRNetwork",
    "TextRecognizer",
    "Words",
    "load_model",
    "networks_of",
    "save_model",
]
