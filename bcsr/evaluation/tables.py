"""The tables of `tools/evaluate.py`, each a list of rows."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from bcsr.errors import InputError
from bcsr.text.equality import exact

from . import figures
from .bench import Bench, System
from .confidence import Judged, by_band, judge
from .figures import Figure
from .rules import Reading, pooled
from .sets import SETS
from .systems import Bcsr, Fidelity, Peer, SecondJudge

Table = list[dict[str, Any]]
Columns = Mapping[str, System[Reading]]
_READING = figures.READING | figures.WORDS | figures.UNGUESSABLE | figures.NO_TEXT


@dataclass
class Tables:
    """Compares bcsr with its peer, if there is one.

    Attributes:
        only: the names of the figures to give. By default, all that the split has.
    """

    bench: Bench
    bcsr: Bcsr
    peer: Peer | None = None
    only: Sequence[str] = ()

    def reading(self) -> Iterator[tuple[str, Table]]:
        """The title and rows of each table on reading, as soon as it is ready."""
        self._require_known(_READING | figures.PATTERN)
        own, peer = {"bcsr": self.bcsr}, {"RapidOCR": self.peer} if self.peer else {}
        plain = {"No dictionary": replace(self.bcsr, dictionary=False)}
        steered = {"With the pattern": replace(self.bcsr, pattern=figures.BRAZILIAN_PLATE)}
        yield "Reading", self._scores(figures.READING, own | peer)
        yield "Word crops", self._scores(figures.WORDS, own | plain | peer)
        yield "Text that cannot be guessed", self._gains(figures.UNGUESSABLE, plain | own)
        yield "Each case", self._cases(own | peer)
        yield "Photos without text", self._scores(figures.NO_TEXT, own | peer)
        yield "Accuracy by confidence", self._confidence()
        yield f"The pattern {figures.BRAZILIAN_PLATE}", self._scores(figures.PATTERN, own | steered)

    def restoring(self) -> Iterator[tuple[str, Table]]:
        """As `reading`, for what restoring adds."""
        self._require_known(figures.RESTORING | figures.TESSERACT)
        if self.peer:
            columns = {"Bicubic": self.peer, "Restored": replace(self.peer, restorer=self.bcsr)}
            yield "Read by RapidOCR", self._gains(figures.RESTORING, columns)
        if "tesseract" in self.only or (self.peer and shutil.which("tesseract")):
            judges = {"Bicubic": SecondJudge(), "Restored": SecondJudge(self.bcsr)}
            yield "Read by Tesseract", self._gains(figures.TESSERACT, judges)
        if figure := self._chosen(figures.RESTORING).get("textzoom"):
            row = self._row(figure)
            for title, restorer in ("Bicubic", None), ("Restored", self.bcsr):
                row[title] = fmean(self.bench.run(Fidelity(restorer), *figure.sets).values())
            yield "PSNR", [row | {"Gain": row["Restored"] - row["Bicubic"]}]

    def errors(self, restored: bool = False) -> Iterator[dict[str, Any]]:
        """For each figure and image with an error, what was missed and what was false."""
        system = replace(self.peer, restorer=self.bcsr) if restored and self.peer else self.bcsr
        group = figures.RESTORING if restored else _READING
        for name, figure in self._chosen(group).items():
            if len(figure.sets) > 1:  # Each of them has a figure of its own.
                continue
            for sample, tally in self.bench.tallies(system, figure).items():
                if tally.missed or tally.extra:
                    reading = self.bench.run(system, sample.set)[sample]
                    yield {
                        "figure": name,
                        "image": sample.name,
                        "position": sample.position,
                        "missed": tally.missed,
                        "extra": tally.extra,
                        "words": [(word.text, round(word.score, 2)) for word in reading.words],
                    }

    def _require_known(self, group: Mapping[str, Figure]) -> None:
        known = {*group, *(name.partition("/")[0] for name in group)}
        if unknown := set(self.only) - known:
            raise InputError(f"No figure is named {min(unknown)}: {', '.join(sorted(known))}")

    def _chosen(self, group: Mapping[str, Figure]) -> dict[str, Figure]:
        return {
            name: figure
            for name, figure in group.items()
            if (not self.only or name in self.only or name.partition("/")[0] in self.only)
            and self.bench.samples(*figure.sets)
        }

    def _row(self, figure: Figure) -> dict[str, Any]:
        return {"": figure.title, "Images": len(self.bench.samples(*figure.sets))}

    def _scores(self, group: Mapping[str, Figure], columns: Columns) -> Table:
        return [
            self._row(figure) | {title: self.bench.score(x, figure) for title, x in columns.items()}
            for figure in self._chosen(group).values()
        ]

    def _cases(self, columns: Columns) -> Table:
        if not (figure := self._chosen(figures.READING).get("cases")):
            return []
        tallies = {title: self.bench.tallies(system, figure) for title, system in columns.items()}
        return [
            {"": Path(sample.name).stem} | {x: pooled([tallies[x][sample]]) for x in tallies}
            for sample in self.bench.samples(*figure.sets)
        ]

    def _confidence(self) -> Table:
        chosen = self._chosen(figures.READING | figures.WORDS).values()
        groups: dict[str, list[Judged]] = {}
        for name, form in figures.CONFIDENCE.items():
            if any(name in figure.sets for figure in chosen):
                where = "" if SETS[name].crops else " of print" if form is exact else " in streets"
                for sample, reading in self.bench.run(self.bcsr, name).items():
                    for kind, judged in judge(sample.record, reading, form).items():
                        groups.setdefault(f"{kind.title()}s{where}", []).extend(judged)
        return [
            {"": title, "Confidence": band, "Count": len(right), "Right": 100 * fmean(right)}
            for title, judged in groups.items()
            for band, right in by_band(judged).items()
            if right
        ]

    def _gains(self, group: Mapping[str, Figure], columns: Columns) -> Table:
        """What the second of two columns adds to the first."""
        rows = self._scores(group, columns)
        for row, figure in zip(rows, self._chosen(group).values(), strict=True):
            before, after = (row[title] for title in columns)
            old, new = (
                Counter((sample, text) for sample, x in tallies.items() for text in x.missed)
                for tallies in (self.bench.tallies(system, figure) for system in columns.values())
            )
            row["Gain"] = after - before
            row["Fixed"], row["Broken"] = (old - new).total(), (new - old).total()
        return rows
