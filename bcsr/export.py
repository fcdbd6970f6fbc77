"""Writes the float32 graphs that the pipeline runs as ONNX files that hold their weights."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import onnx

import bcsr
from bcsr.errors import WeightsError
from bcsr.files import atomic_folder
from bcsr.inference.library import KINDS, by_kind
from bcsr.networks.model_file import SHIPPED, ModelFile

_FILES = {
    "locate": "reader-locate.onnx",
    "recognise": "reader.onnx",
    "mark": "spotter.onnx",
    "restore": "restorer.onnx",
}


def export(
    folder: str | Path, paths: Sequence[str | Path] = (), kinds: Iterable[str] | None = None
) -> list[Path]:
    """Write the networks of `bcsr.load(*paths)` into a new or empty folder: all of them, or none.

    Args:
        kinds: among "reader", "spotter" and "restorer". By default all three.

    Returns:
        The files.
    """
    # A spotter is of no use without a network to read along its lines, nor a restorer without both.
    needs = {**KINDS, "spotter": ("mark", "recognise"), "restorer": ("restore", *KINDS["reader"])}
    names = list(dict.fromkeys(name for kind in kinds or KINDS for name in needs[kind]))
    with atomic_folder(Path(folder)) as partial:
        given = list(map(_with_graphs, paths))
        order = by_kind([file.networks for file in given], paths).values()
        files = [*(given[i] for i in order), *(_with_graphs(SHIPPED + kind) for kind in KINDS)]
        for name in names:
            file = next(file for file in files if name in file.networks)
            onnx.save(_with_settings(file, name), partial / _FILES[name])
    return [Path(folder, _FILES[name]) for name in names]


def _with_graphs(path: str | Path) -> ModelFile:
    if not (file := ModelFile.read(path)).networks:
        from bcsr.modeling.saving import upgraded

        file = upgraded(path)
    if not file.networks:
        raise WeightsError(f"Cannot export {path}: it does not divide into the pipeline's networks")
    return file


def _with_settings(file: ModelFile, name: str) -> onnx.ModelProto:
    model = file.with_weights(name)
    settings = json.dumps(file.networks[name]["settings"])
    onnx.helper.set_model_props(model, {"settings": settings, "bcsr_version": bcsr.__version__})
    return model
