"""Works out the format of a file or folder, and reads it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from bcsr.errors import DataError

from ..records import Record
from . import (
    coco,
    cocotext,
    crop_list,
    crop_table,
    ctw1500_txt,
    ctw1500_xml,
    icdar,
    labelme,
    lmdb,
    mmocr,
    paddleocr,
    paired,
    synth90k,
    synthtext,
    totaltext,
    totaltext_mat,
    totaltext_official,
    unlabelled,
)
from .source import ImageFinder, Source

_FOLDER_FORMATS: dict[str, ModuleType] = {"lmdb": lmdb, "paired": paired, "unlabelled": unlabelled}
# Where two formats fit a file, the earlier is the more particular.
_FILE_FORMATS: dict[str, ModuleType] = {
    "ctw1500-txt": ctw1500_txt,
    "ctw1500-xml": ctw1500_xml,
    "icdar": icdar,
    "totaltext": totaltext,
    "totaltext-official": totaltext_official,
    "totaltext-mat": totaltext_mat,
    "synthtext": synthtext,
    "coco": coco,
    "cocotext": cocotext,
    "labelme": labelme,
    "mmocr": mmocr,
    "paddleocr": paddleocr,
    "synth90k": synth90k,
    "list": crop_list,
    "csv": crop_table,
}
FORMATS = _FILE_FORMATS | _FOLDER_FORMATS

_SUFFIXES = ".txt", ".json", ".xml", ".mat", ".csv", ".tsv"
_NOT_LABELS = ".", "~$", "readme", "license", "licence", "filestate.", "classes."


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
        sources = [Source(file, finder) for file in sorted(filter(_is_label_file, path.iterdir()))]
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
    return labels


def _is_label_file(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(_SUFFIXES) and not name.startswith(_NOT_LABELS) and path.is_file()


def _nested_labelme(folder: Path, finder: ImageFinder) -> list[Source]:
    """LabelMe mirrors its images' subfolders. In other formats, subfolders are mostly splits."""
    files = sorted(filter(_is_label_file, folder.rglob("*")))
    sources = [Source(file, finder) for file in files if file.suffix.lower() == ".json"]
    if not sources or _recognise(sources) != "labelme":
        hint = f": name one of its folders, such as {files[0].parent}" if files else ""
        raise DataError(f"{folder} has no label files directly in it{hint}")
    return sources


def _folder_format(source: Source) -> str | None:
    for name in "lmdb", "paired":
        if FORMATS[name].recognises(source):
            return name
    # Photos whose labels lie in a subfolder must not pass for unlabelled crops.
    bare = not any(map(_is_label_file, source.path.rglob("*")))
    return "unlabelled" if bare and unlabelled.recognises(source) else None


def _fitting(source: Source) -> list[str]:
    with source.blame():
        return [name for name, module in _FILE_FORMATS.items() if module.recognises(source)]


def _recognise(sources: list[Source]) -> str:
    """The first format that fits every file that any format fits."""
    fits: list[list[str]] = []
    errors = []
    for source in sources:
        try:
            fits += filter(None, [source.once(_fitting)])
        except DataError as error:
            errors.append(error)
    if not fits and errors:
        raise errors[0]
    if not fits:
        if all(source.suffix == ".txt" and not source.first_line for source in sources):
            return "totaltext"  # Photos without words.
        start = f", line 1 {sources[0].first_line[:40]!r}" if sources[0].first_line else ""
        raise DataError(f"{sources[0].path}{start}: not in a known format ({', '.join(FORMATS)})")
    for name in fits[0]:
        if all(name in names for names in fits):
            return name
    found = " and ".join(sorted({names[0] for names in fits}))
    raise DataError(f"{sources[0].path.parent} holds {found} labels: name one file, or the format")


def _files_of(format: str, sources: list[Source]) -> list[Source]:
    """The files in this format, and those with their suffix that fit none: they may be broken."""
    fits: dict[Source, list[str]] = {source: [] for source in sources}
    for source in sources:
        with suppress(DataError):
            fits[source] = source.once(_fitting)
    suffixes = {source.suffix for source in sources if format in fits[source]}
    if not suffixes:
        return sources
    return [s for s in sources if format in fits[s] or (s.suffix in suffixes and not fits[s])]
