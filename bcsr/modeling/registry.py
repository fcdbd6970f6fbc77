"""The registries from which configs choose parts by name."""

from typing import Any

from detectron2.utils.registry import Registry as BaseRegistry

from bcsr.errors import InputError


class UnknownNameError(InputError, KeyError):
    """No part has this name. It is a `KeyError`, as in detectron2."""

    __str__ = ValueError.__str__


class Registry(BaseRegistry):
    """A registry whose error for a wrong name lists the right ones."""

    def get(self, name: str) -> Any:
        if name not in self:
            names = ", ".join(sorted(known for known, _ in self))
            raise UnknownNameError(f"No {self._name} is named {name!r}. Registered: {names}")
        return super().get(name)


PROPOSAL_HEAD_REGISTRY = Registry("proposal head")
"""`ProposalHead`s, built as `cls(cfg, shapes)` with a `ShapeSpec` for each feature map."""

RECOGNITION_HEAD_REGISTRY = Registry("recognition head")
"""`RecognitionHead`s, built as `cls(cfg, shape)` with the `ShapeSpec` of a pooled word."""

RECTIFIER_REGISTRY = Registry("rectifier")
"""`Rectifier`s, built as `cls(cfg)`."""

PRIOR_GENERATOR_REGISTRY = Registry("prior generator")
"""`PriorGenerator`s, built as `cls(cfg)`."""

SR_NETWORK_REGISTRY = Registry("SR network")
"""`SRNetwork`s, built as `cls(cfg)`."""
