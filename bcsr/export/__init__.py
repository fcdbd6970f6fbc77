"""Writes the models as ONNX files."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bcsr.errors import WeightsError
from bcsr.files import atomic_folder
from bcsr.inference import Model

from .graphs import CurveReaderGraph, Graph, ReaderGraph, RestorerGraph, RibbonGraph
from .tracing import to_onnx

__all__ = ["export"]

# The files of each kind of model.
_GRAPHS: dict[str, Callable[[Model], dict[str, Graph]]] = {
    "reader": lambda model: {"reader.onnx": ReaderGraph(model.reader)},
    "spotter": lambda model: {
        "spotter.onnx": RibbonGraph(model.spotter),
        "spotter-read.onnx": CurveReaderGraph(model.spotter),
    },
    "restorer": lambda model: {"restorer.onnx": RestorerGraph(model.restorer, model.reader)},
}


def export(
    folder: str | Path, paths: Sequence[str | Path] = (), kinds: Iterable[str] | None = None
) -> list[Path]:
    """Write the models of `bcsr.load(*paths)` into a new or empty folder: all of them, or none.

    Args:
        kinds: among "reader", "spotter" and "restorer". By default all three.

    Returns:
        The files.
    """
    folder, names = Path(folder), []
    with atomic_folder(folder) as partial:
        model = Model(paths, "cpu", onnx_runtime=False)
        for kind in dict.fromkeys(kinds or _GRAPHS):
            try:
                for name, graph in _GRAPHS[kind](model).items():
                    (partial / name).write_bytes(to_onnx(graph))
                    names.append(name)
            except WeightsError as error:
                raise WeightsError(f"Cannot export the {kind}: {error}") from error
    return [folder / name for name in names]
