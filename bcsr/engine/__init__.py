"""Training: the trainer, its hooks, optimisers and checkpoints."""

from .checkpoint import Checkpointer
from .launch import launch
from .main import train_or_evaluate
from .trainer import Trainer

__all__ = ["Checkpointer", "Trainer", "launch", "train_or_evaluate"]
