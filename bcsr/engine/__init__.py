"""Training: the trainer, its hooks, optimisers and checkpoints."""

from .checkpoint import Checkpointer
from .launch import launch
from .main import argument_parser, train_or_evaluate
from .trainer import Trainer

__all__ = ["Checkpointer", "Trainer", "argument_parser", "launch", "train_or_evaluate"]
