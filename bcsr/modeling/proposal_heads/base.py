"""The interface of the heads that find text."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from ..words import Features, Words


class ProposalHead(nn.Module, ABC):
    """Proposes the Bezier curves along which a recognition head reads."""

    searches = True
    """Whether it finds any number of words in a photo, as opposed to the one in a crop."""

    @abstractmethod
    def propose(self, features: Features) -> Words:
        """The unread words of a batch."""

    @abstractmethod
    def losses(
        self, features: Features, truth: Words, ignored: Words
    ) -> tuple[dict[str, Tensor], Words]:
        """This head's losses, and words with their true texts to train the recognition head on.

        Args:
            ignored: don't-care regions, which must give no loss.
        """
