"""The attention decoder of ASTER, which the HRNet recogniser uses.

Shapes: K words, T columns, L characters, A classes, B beams, D hidden units.
"""

from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.config.migration import split_value
from bcsr.structures import Alphabet
from bcsr.structures.alphabet import PADDING

from ..registry import RECOGNITION_HEAD_REGISTRY
from .base import RecognitionHead, ctc_loss


@RECOGNITION_HEAD_REGISTRY.register()
class AttentionHead(RecognitionHead):
    """A bidirectional LSTM over the columns, then a GRU that attends to them for each character.

    The alphabet's blank starts and ends a text. It computes in float32: autocast would run cuDNN's
    LSTM in float16, in which small gradients vanish, and add casts to every step of the GRU.

    Args:
        hidden: D. Each direction of the LSTM has half as many units.
        max_length: the most characters that it can emit.
        beams: 1 decodes greedily.
        ctc_weight: of a CTC loss on the LSTM's columns, which the paper lacks. It teaches the
            encoder while the attention still wanders (Kim, Hori and Watanabe, 2017).
    """

    @configurable
    def __init__(
        self,
        *,
        shape: ShapeSpec,
        classes: int,
        hidden: int,
        max_length: int,
        beams: int,
        ctc_weight: float = 0,
    ) -> None:
        super().__init__()
        self.end, self.max_length, self.beams = classes - 1, max_length, beams
        self.ctc_weight = ctc_weight
        columns = shape.channels * shape.height
        self.lstm = nn.LSTM(columns, hidden // 2, batch_first=True, bidirectional=True)
        self.key = nn.Linear(hidden, hidden)
        self.query = nn.Linear(hidden, hidden, bias=False)
        self.energy = nn.Linear(hidden, 1, bias=False)
        self.embedding = nn.Embedding(classes, hidden)
        self.gru = nn.GRUCell(2 * hidden, hidden)
        self.classifier = nn.Linear(hidden, classes)

    @classmethod
    def from_config(cls, cfg: CfgNode, shape: ShapeSpec) -> dict[str, Any]:
        head = cfg.MODEL.RECOGNITION_HEAD
        return {
            "shape": shape,
            "classes": len(Alphabet(cfg.MODEL.ALPHABET)),
            "hidden": split_value(cfg, "HIDDEN"),
            "max_length": head.MAX_LENGTH,
            "beams": head.BEAMS,
            "ctc_weight": head.CTC_WEIGHT,
        }

    def encode(self, strips: Tensor) -> Tensor:
        """(K, C, height, T) -> (K, T, D)."""
        with torch.autocast(strips.device.type, enabled=False):
            return self.lstm(strips.permute(0, 3, 1, 2).flatten(2).float())[0]

    def classify(self, features: Tensor, texts: Tensor | None = None) -> Tensor:
        """(K, steps, A) logits, each step following (K, steps) `texts` or else the best guess."""
        with torch.autocast(features.device.type, enabled=False):
            keys, (previous, state) = self.key(features), self._start(features)
            states = []
            if texts is None:
                for _ in range(self.max_length + 1):
                    states.append(
                        state := self._step(features, keys, self.embedding(previous), state)
                    )
                    previous = self.classifier(state).argmax(1)
            else:
                for given in self.embedding(torch.column_stack([previous, texts[:, :-1]]).T):
                    states.append(state := self._step(features, keys, given, state))
            return self.classifier(torch.stack(states, dim=1))

    def loss(self, features: Tensor, texts: Tensor) -> Tensor:
        """Eq. 2: cross-entropy over every character and the end of each text.

        Of a longer text, only the first `max_length` characters and one more count.
        """
        lengths = (texts != PADDING).sum(1, keepdim=True)
        targets = F.pad(texts, (0, 1), value=PADDING).scatter(1, lengths, self.end)
        targets = targets[:, : self.max_length + 1]
        logits = self.classify(features, targets.clamp(min=0))
        loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=PADDING)
        if not self.ctc_weight:
            return loss
        columns = ctc_loss(self.classifier(features), texts).sum() / (targets != PADDING).sum()
        return loss + self.ctc_weight * columns

    def read(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        count, beams = len(strips), self.beams
        features = self.encode(strips).repeat_interleave(beams, dim=0)
        keys, (previous, state) = self.key(features), self._start(features)
        texts = previous.new_empty(count * beams, 0)
        ended = torch.zeros_like(previous, dtype=torch.bool)
        scores = torch.full((count, beams), -torch.inf, device=strips.device)
        scores[:, 0] = 0
        first = beams * torch.arange(count, device=strips.device)[:, None]
        # A beam that has ended can only go on ending, at no cost.
        stay = F.one_hot(previous[:1], self.end + 1).log()
        for _ in range(self.max_length + 1):
            state = self._step(features, keys, self.embedding(previous), state)
            gains = torch.where(ended[:, None], stay, self.classifier(state).float().log_softmax(1))
            scores, chosen = (scores.view(-1, 1) + gains).view(count, -1).topk(beams)
            parents = (first + chosen // (self.end + 1)).flatten()
            previous = (chosen % (self.end + 1)).flatten()
            state, texts = state[parents], torch.column_stack([texts[parents], previous])
            ended = previous == self.end
            if ended[::beams].all():
                break
        best = texts[::beams]
        return best.masked_fill(best == self.end, PADDING), scores[:, 0].exp()

    def _start(self, features: Tensor) -> tuple[Tensor, Tensor]:
        previous = torch.full((len(features),), self.end, device=features.device)
        return previous, torch.zeros_like(features[:, 0])

    def _step(self, features: Tensor, keys: Tensor, previous: Tensor, state: Tensor) -> Tensor:
        """The next (K, D) state, given the (K, D) embedding of the character before."""
        weights = self.energy((keys + self.query(state)[:, None]).tanh()).softmax(1)
        glimpse = (weights * features).sum(1)
        return self.gru(torch.cat([glimpse, previous], dim=1), state)
