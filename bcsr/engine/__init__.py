"""Training: the trainer, its hooks, optimisers and checkpoints."""

from .checkpoint import Checkpointer
from .launch import launch
from .trainer import Trainer

__all__ = ["Checkpointer", "Trainer", "launch"]
