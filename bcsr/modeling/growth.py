"""Gives a trained model more characters."""

import unicodedata
from collections.abc import Mapping
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bcsr.structures import Alphabet

# What the characters look like that Unicode does not decompose into a letter and an accent.
_LIKENESSES = dict(
    zip(
        "ØøŁłĐđÐðĦħŦŧıßÞþÆæŒœŊŋ€£¥¢°§©®™±×÷µ½¼¾¡¿«»‘’‚“”„–—•·",  # noqa: RUF001
        "OoLlDdDoHhTtiBPpEeEeNnCEYc*S@@*+x+u%%%i?<>'',\"\",--*-",
        strict=True,
    )
)


def grow_alphabet(
    tensors: Mapping[str, Tensor],
    wanted: Mapping[str, Tensor],
    old: Alphabet,
    new: Alphabet,
    head_start: float = 1,
) -> dict[str, Tensor]:
    """The tensors of a model for `old`, with a row added for each new character of `new`.

    A new character starts as a less likely copy of its base letter (a for ä), or else of the
    unknown class, so the model reads as it did before.

    Args:
        wanted: the state of a model built for `new`, whose shapes show which tensors must grow.
        head_start: in logits, of a character over its copies. The more copies, the more it needs.
    """
    bases = [
        c if c in old.characters else _LIKENESSES.get(c, unicodedata.normalize("NFKD", c)[0])
        for c in new.characters
    ]
    rows = [*old.encode(bases)[:, 0].tolist(), old.unknown, old.blank]
    added = [i for i, character in enumerate(new.characters) if character not in old.characters]
    grown = dict(tensors)
    for name, tensor in tensors.items():
        if name in wanted and tensor.shape != wanted[name].shape and len(tensor) == len(old):
            grown[name] = tensor[rows].float()
            if tensor.ndim == 1:
                grown[name][added] -= head_start
    return grown


class AccentedLinear(nn.Linear):
    """A classifier in which all the letters with an accent learn together what it looks like.

    An accent has a row of `parts`, which hands each update over to the rows of its letters and
    returns to zero. So the state, and the layer outside training, are those of a plain one.
    """

    members: Tensor

    def __init__(self, inputs: int, alphabet: Alphabet) -> None:
        super().__init__(inputs, len(alphabet))
        owned = [*map(_parts, alphabet.characters), (), ()]
        names = sorted({name for own in owned for name in own})
        members = torch.tensor([[float(name in own) for name in names] for own in owned])
        self.register_buffer("members", members, persistent=False)
        self.parts = nn.Parameter(torch.zeros(len(names), inputs))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        self._hand_over()
        return F.linear(x, self.weight + self.members @ self.parts, self.bias)

    def train(self, mode: bool = True) -> Self:
        self._hand_over()
        return super().train(mode)

    @torch.no_grad()
    def _hand_over(self) -> None:
        self.weight.addmm_(self.members, self.parts)
        self.parts.zero_()

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self.training:
            self._hand_over()
        super()._save_to_state_dict(destination, prefix, keep_vars)
        del destination[f"{prefix}parts"]

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:
        state[f"{prefix}parts"] = torch.zeros_like(self.parts)
        super()._load_from_state_dict(state, prefix, *rest)


def _parts(character: str) -> tuple[str, ...]:
    """The names of what sets a character apart from plain ASCII."""
    if character.isascii():
        return ()
    accent = unicodedata.normalize("NFD", character)[1:]
    if not accent or character in "ďľĽťģ":  # These bear their accents as apostrophes.
        return (character,)
    return accent, f"{accent} {'capital' if character.isupper() else 'small'}"
