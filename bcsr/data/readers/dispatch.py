"""Works out the format of a file or folder, and reads it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from bcsr.errors import DataError
from bcsr.imaging.images import files_below

from ..records import Record, require_images
from . import (
    art,
    coco,
    cocotext,
    crop_list,
    crop_table,
    ctw1500_txt,
    ctw1500_xml,
    cvat,
    hiertext,
    icdar,
    icdar2013,
    jsonl,
    labelme,
    labelstudio,
    lmdb,
    mlt,
    mmocr,
    paddleocr,
    paired,
    rctw,
    synth90k,
    synthtext,
    td500,
    textocr,
    totaltext,
    totaltext_mat,
    totaltext_official,
    unlabelled,
)
from .finder import ImageFinder
from .label_files import is_label_file, may_hold_labels
from .source import Source

_FOLDER_FORMATS: dict[str, ModuleType] = {"lmdb": lmdb, "paired": paired, "unlabelled": unlabelled}
# Where two formats fit a file, the earlier is the more particular.
_COORDINATE_FORMATS: dict[str, ModuleType] = {
    "ctw1500-txt": ctw1500_txt,
    "mlt": mlt,
    "rctw": rctw,
    "icdar2013": icdar2013,
    "icdar": icdar,
    "totaltext": totaltext,
}
_FILE_FORMATS: dict[str, ModuleType] = {
    **_COORDINATE_FORMATS,
    "totaltext-official": totaltext_official,
    "totaltext-mat": totaltext_mat,
    "ctw1500-xml": ctw1500_xml,
    "td500": td500,
    "synthtext": synthtext,
    "coco": coco,
    "textocr": textocr,
    "cocotext": cocotext,
    "hiertext": hiertext,
    "labelme": labelme,
    "cvat": cvat,
    "labelstudio": labelstudio,
    "mmocr": mmocr,
    "art": art,
    "paddleocr": paddleocr,
    "synth90k": synth90k,
    "jsonl": jsonl,
    "list": crop_list,
    "csv": crop_table,
}
FORMATS = _FILE_FORMATS | _FOLDER_FORMATS


@dataclass
class Labels:
    """What a file or folder holds. Each of `errors` is a file that could not be read."""

    format: str
    records: list[Record] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_labels(
    path: str | Path, images: str | Path | None = None, format: str | None = None
) -> Labels:
    """Read a label file, a folder of them, an LMDB or a folder of crops.

    Args:
        images: where the images are. By default they are sought beside the labels.
        format: one of `FORMATS`. By default it is recognised from the content.

    Raises:
        DataError: if the format is unknown or ambiguous.
    """
    path = Path(path).expanduser()
    path = path.parent if path.name == "data.mdb" else path
    folder = Path(images).expanduser() if images else None
    for given in filter(None, (path, folder)):
        if not given.exists():
            raise DataError(f"{given}: no such file or folder")
    if format and format not in FORMATS:
        raise DataError(f"There is no format {format!r}. The formats are {', '.join(FORMATS)}")

    finder = ImageFinder(folder)
    whole = Source(path, finder)
    if not path.is_dir():
        format, sources = format or _recognise([whole]), [whole]
    elif format in _FOLDER_FORMATS or (not format and (format := _folder_format(whole))):
        sources = [whole]
    else:
        sources = [Source(file, finder) for file in sorted(filter(is_label_file, path.iterdir()))]
        if not sources:
            sources, format = _nested_labelme(path, finder), "labelme"
        format = format or _recognise(sources)
        sources = _files_of(format, sources)

    labels = Labels(format)
    for source in sources:
        try:
            with source.blame():
                labels.records += list(FORMATS[format].read(source))
        except DataError as error:
            labels.errors.append(str(error))
    if format == "labelme" and (names := labelme.unknown_classes(labels.records)):
        labels.errors.append(
            f"{path}: every shape is labelled {' or '.join(names[:5])}, which looks like a class: "
            "label the shapes `text`, with any transcript in their description"
        )
    return labels


def read_dataset(
    path: str | Path, images: str | Path | None = None, format: str | None = None
) -> list[Record]:
    """The records of `read_labels`, or a `DataError` if any file is broken or missing."""
    labels = read_labels(path, images, format)
    if labels.errors:
        raise DataError(labels.errors[0])
    if not labels.records:
        raise DataError(f"{path} labels no images")
    require_images(labels.records)
    return labels.records


def _nested_labelme(folder: Path, finder: ImageFinder) -> list[Source]:
    """LabelMe mirrors its images' subfolders. In other formats, subfolders are mostly splits."""
    files = sorted(filter(may_hold_labels, files_below(folder)))
    sources = [Source(file, finder) for file in files if file.suffix.lower() == ".json"]
    if sources and _recognise(sources) == "labelme":
        return sources
    if known := list(filter(is_label_file, files)):
        raise DataError(
            f"{folder} has no label files directly in it: "
            f"name one of its folders, such as {known[0].parent}, which holds {known[0].name}"
        )
    if files:
        raise _unknown(Source(files[0], finder))
    raise DataError(f"{folder} has no label files")


def _unknown(source: Source) -> DataError:
    start = f", line 1 {source.first_line[:40]!r}" if source.first_line else ""
    return DataError(
        f"{source.path}{start}: not in a known format ({', '.join(_FILE_FORMATS)}). "
        "For crops without labels, name their folder with the format `unlabelled`"
    )


def _folder_format(source: Source) -> str | None:
    for name in "lmdb", "paired":
        if FORMATS[name].recognises(source):
            return name
    # Photos with labels in a subfolder, or in an unknown format, must not pass for bare crops.
    bare = not any(map(may_hold_labels, files_below(source.path)))
    return "unlabelled" if bare and unlabelled.recognises(source) else None


def _fitting(source: Source) -> list[str]:
    with source.blame():
        return [name for name, module in _FILE_FORMATS.items() if module.recognises(source)]


def _recognise(sources: list[Source]) -> str:
    """The first format that fits every file that any format fits."""
    fits: list[list[str]] = []
    examples: dict[str, str] = {}
    errors = []
    for source in sources:
        try:
            if names := source.once(_fitting):
                fits.append(names)
                examples.setdefault(names[0], source.path.name)
        except DataError as error:
            errors.append(error)
    if not fits and errors:
        raise errors[0]
    if not fits:
        if all(source.suffix == ".txt" and not source.first_line for source in sources):
            return "totaltext"  # Photos without words.
        raise _unknown(next((source for source in sources if source.first_line), sources[0]))
    for name in fits[0]:
        if all(name in names for names in fits):
            return name
    found = sorted(examples)
    raise DataError(
        f"{sources[0].path.parent} holds {' and '.join(found)} labels "
        f"({', '.join(map(examples.__getitem__, found))}): name one file, or the format"
    )


def _files_of(format: str, sources: list[Source]) -> list[Source]:
    """The files in this format, and those with their suffix that fit none: they may be broken."""
    fits: dict[Source, list[str]] = {source: [] for source in sources}
    for source in sources:
        with suppress(DataError):
            fits[source] = source.once(_fitting)
    if format in _COORDINATE_FORMATS:  # These differ too little for one to pass over another.
        fits = {s: [format] if _COORDINATE_FORMATS.keys() & fits[s] else fits[s] for s in sources}
    suffixes = {source.suffix for source in sources if format in fits[source]}
    if not suffixes:
        return sources
    return [s for s in sources if format in fits[s] or (s.suffix in suffixes and not fits[s])]
