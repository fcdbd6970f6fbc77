"""Training batches that depend only on the seed and the iteration, and test batches."""

import logging
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, count, islice, pairwise
from random import Random
from typing import Any

import cv2
import torch
from detectron2.config import CfgNode
from detectron2.data import MapDataset
from detectron2.utils import comm
from torch.utils.data import DataLoader, Dataset

from bcsr.errors import DataError
from bcsr.structures import Alphabet
from bcsr.structures.batches import TensorBatch

from .catalog import load_dataset
from .geometry import Crop
from .mappers import Mapper
from .records import Record
from .synth.scenes import PHOTO_SOURCES
from .synth.synthesiser import CROP_SOURCES

logger = logging.getLogger(__name__)

_SYNTHETIC: dict[str, Callable[[CfgNode], Any]] = {**CROP_SOURCES, **PHOTO_SOURCES}

_ECHO_SPACING = 25  # New batches between two uses of one.
_LARGE_BATCH = 128

Batch = Sequence[dict[str, Any]]


class BatchGroups(Dataset[list[Batch]]):
    """Item i is this process's i-th group of batches.

    A group's samples are sorted by aspect ratio before they are cut into batches, so little of a
    batch is padding. The batches cost the same, so those of long lines hold fewer samples.
    """

    def __init__(
        self,
        sources: Sequence[list[Record] | Callable[[Random], Crop | Record]],
        shares: Sequence[float],
        mapper: Mapper[Any],
        batch_size: int,
        batches: int,
        seed: int,
    ) -> None:
        self.sources, self.shares, self.mapper = sources, shares, mapper
        self.batch_size, self.batches = batch_size, batches
        self.seed, self.rank = seed, comm.get_rank()

    def __getitem__(self, index: int) -> list[Batch]:
        rng = Random(f"{self.seed} {self.rank} {index}")
        samples = [
            self.mapper.augment(
                rng.choice(source) if isinstance(source, list) else source(rng), rng
            )
            for source in rng.choices(self.sources, self.shares, k=self.batches * self.batch_size)
        ]
        samples.sort(key=self.mapper.aspect_ratio)
        parts = _equal_parts(list(map(self.mapper.cost, samples)), self.batches)
        # All processes take their long words at the same step, or each would wait for another's.
        Random(f"{self.seed} {index}").shuffle(parts)
        return [self.mapper.batch(samples[_rounded(part)], rng) for part in parts]

    def iterate(self, start: int, workers: int, device: str = "cpu") -> Iterator[Batch]:
        """The endless batches from number `start` on."""
        group, skipped = divmod(start, self.batches)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=count(group),
            num_workers=workers,
            collate_fn=list,
            worker_init_fn=_one_opencv_thread,
        )
        for batch in islice(chain.from_iterable(loader), skipped, None):
            yield batch.to(device) if isinstance(batch, TensorBatch) else batch


def _equal_parts(costs: Sequence[float], parts: int) -> list[slice]:
    """Runs of about equal cost, none of them empty."""
    totals, ends = list(accumulate(costs)), [0]
    for part in range(1, parts + 1):
        end = bisect(totals, totals[-1] * part / parts + costs[0] / 2)
        ends.append(min(max(end, ends[-1] + 1), len(costs) - parts + part))
    return [slice(*pair) for pair in pairwise(ends)]


def _rounded(part: slice) -> slice:
    """A large batch with one of few sizes, since cuDNN plans anew for each shape."""
    size = part.stop - part.start
    if size < _LARGE_BATCH:
        return part
    unit = 1 << size.bit_length() - 3
    size = unit * round(size / unit)
    start = max(part.stop - size, 0)
    return slice(start, start + size)


def echoed(batches: Callable[[int], Iterator[Batch]], start: int, uses: int) -> Iterator[Batch]:
    """The batches from iteration `start` on, if each is used several times, well apart.

    Args:
        batches: gives the distinct batches from a number on.
    """
    reach = (uses - 1) * _ECHO_SPACING
    first = max(start // uses - reach, 0)
    fresh = batches(first)
    kept = deque(islice(fresh, -(-start // uses) - first), maxlen=reach + 1)
    for iteration in count(start):
        if not (echo := iteration % uses):
            kept.append(next(fresh))
        yield kept[-1 - echo * _ECHO_SPACING % len(kept)]


def _one_opencv_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def build_train_loader(cfg: CfgNode, mapper: Mapper[Any], seed: int, start: int) -> Iterator[Batch]:
    """Batches of DATASETS.TRAIN from iteration `start` on."""
    names, shares = cfg.DATASETS.TRAIN, cfg.DATASETS.TRAIN_SHARES
    if not names:
        raise DataError("DATASETS.TRAIN names no dataset")
    if shares and len(shares) != len(names) > 1:
        raise DataError(f"DATASETS.TRAIN_SHARES needs a share for each of {list(names)}, or none")
    batch_size, remainder = divmod(cfg.SOLVER.IMS_PER_BATCH, comm.get_world_size())
    if remainder:
        raise DataError("SOLVER.IMS_PER_BATCH must be a multiple of the number of processes")

    sources = [
        _SYNTHETIC[name](cfg) if name in _SYNTHETIC else _records(cfg, name, mapper)
        for name in names
    ]
    if len(shares) != len(names):
        real = sum(len(source) for source in sources if isinstance(source, list))
        shares = [len(source) if isinstance(source, list) else real or 1 for source in sources]
    groups = BatchGroups(sources, shares, mapper, batch_size, cfg.DATALOADER.SORTED_BATCHES, seed)
    batches = partial(groups.iterate, workers=cfg.DATALOADER.NUM_WORKERS, device=cfg.MODEL.DEVICE)
    if cfg.DATALOADER.BATCH_USES == 1:
        return batches(start)
    return _varied(echoed(batches, start, cfg.DATALOADER.BATCH_USES), mapper, seed, start)


def _varied(
    batches: Iterator[Batch], mapper: Mapper[Any], seed: int, start: int
) -> Iterator[Batch]:
    for iteration, batch in enumerate(batches, start):
        torch.manual_seed(Random(f"vary {seed} {comm.get_rank()} {iteration}").getrandbits(32))
        yield mapper.vary(batch)


def _records(cfg: CfgNode, name: str, mapper: Mapper[Any]) -> list[Record]:
    records = mapper.select(load_dataset(name), training=True)
    if not records:
        raise DataError(f"{name} has nothing that this model can train on")
    texts = (w["text"] for record in records for w in record["annotations"] if not w.get("ignore"))
    if missing := Alphabet(cfg.MODEL.ALPHABET).missing("".join(texts)):
        listed = " ".join(sorted(missing))
        logger.warning(
            "%s uses characters outside MODEL.ALPHABET, learnt as unknown: %s", name, listed
        )
    return records


def build_test_loader(records: list[Record], mapper: Mapper[Any], size: int) -> DataLoader[Any]:
    """This process's share of a dataset's batches.

    The batches are the same for any number of processes, and so are the figures.
    """
    batches = [list(range(i, min(i + size, len(records)))) for i in range(0, len(records), size)]
    own = batches[comm.get_rank() :: comm.get_world_size()]
    return DataLoader(MapDataset(records, mapper), batch_sampler=own, collate_fn=list)
