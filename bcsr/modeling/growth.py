"""Gives a trained model more characters."""

import unicodedata
from collections.abc import Mapping

from torch import Tensor

from bcsr.structures import Alphabet

_HEAD_START = 1.0  # In logits. A new letter starts this far behind the one that it resembles.


def grow_alphabet(
    tensors: Mapping[str, Tensor], wanted: Mapping[str, Tensor], old: Alphabet, new: Alphabet
) -> dict[str, Tensor]:
    """The tensors of a model for `old`, with a row added for each new character of `new`.

    A new character starts as a less likely copy of its base letter (a for ä), or else of the
    unknown class, so the model reads as it did before.

    Args:
        wanted: the state of a model built for `new`, whose shapes show which tensors must grow.
    """
    bases = [
        c if c in old.characters else unicodedata.normalize("NFKD", c)[0] for c in new.characters
    ]
    rows = [*old.encode(bases)[:, 0].tolist(), old.unknown, old.blank]
    added = [i for i, character in enumerate(new.characters) if character not in old.characters]
    grown = dict(tensors)
    for name, tensor in tensors.items():
        if name in wanted and tensor.shape != wanted[name].shape and len(tensor) == len(old):
            grown[name] = tensor[rows].float()
            if tensor.ndim == 1:
                grown[name][added] -= _HEAD_START
    return grown
