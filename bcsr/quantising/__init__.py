"""Makes the int8 graphs that a CPU runs in place of a reader's and a spotter's float32 ones."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from bcsr.inference import Model
from bcsr.networks import Network
from bcsr.networks.model_file import ModelFile

from .rewriting import to_int8

__all__ = ["quantise"]

# The networks that gain by it, with the most samples to take, their greatest side, and the evenness
# at which each strays least from float32.
_PLANS = {"recognise": (250, 1024, 0.8), "mark": (160, 384, 0.5)}


def quantise(
    files: Sequence[ModelFile], crops: Sequence[np.ndarray], pages: Sequence[np.ndarray]
) -> None:
    """Add int8 graphs to a reader, a spotter or both, as they were read from their files.

    Args:
        crops, pages: (h, w, 3) images of every kind that is to be read, as an activation that
            passes all of theirs is clipped.
    """
    library = Model([file.path for file in files], "cpu", float32=True).library
    inputs: dict[str, list[np.ndarray]] = {name: [] for name in _PLANS}
    networks = {name: _recording(library[name], inputs[name].append) for name in inputs}
    model = Model([networks | {"locate": library["locate"]}], "cpu", threads=1)
    for crop in crops:
        model.read(crop, crops=True)
    model.read(pages)
    rng = Random(0)
    for name, (count, side, evenness) in _PLANS.items():
        chosen = rng.sample(inputs[name], min(count, len(inputs[name])))
        samples = [_window(batch, side, rng) for batch in chosen]
        for file in files:
            if name in file.networks:
                graph = to_int8(file.with_weights(name), samples, evenness)
                file.int8_graphs[name] = graph.SerializeToString()


def _recording(network: Network, keep: Callable[[np.ndarray], None]) -> Network:
    def run(batch: np.ndarray) -> np.ndarray:
        keep(batch)
        return network.run(batch)

    return network._replace(run=run)


def _window(batch: np.ndarray, side: int, rng: Random) -> np.ndarray:
    """A random part of (N, H, W, 3) images, with at most this many rows and columns."""
    top, left = (rng.randint(0, max(length - side, 0)) for length in batch.shape[1:3])
    return batch[:, top : top + side, left : left + side]
