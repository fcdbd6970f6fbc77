"""Reading order: which found lines make a row, and which rows a paragraph.

The page is first turned upright and flattened, so that most lines become level boxes. These are
cut into columns and rows. Arcs, stacked letters and text at another angle are put in between.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bcsr.curves.bands import Band

from .columns import Row, blocks
from .insets import LEVEL, chain_lines, find_rings, group_chains
from .sides import Box, Side, median

Paragraph = list[list[int]]

_ARC = np.radians(20)  # Between the two halves of a line that is no longer straight.
_STACKED = 0.9  # The least length of each stacked letter, in widths of its band.
_APART = 4  # The gap from which two lines may be separate signs.


class _Lines(NamedTuple):
    """K lines. Points are complex numbers x + iy.

    Attributes:
        spine: (K, 3), the start, middle and end of the curve halfway up the text.
        heights, stacked: (K,)
    """

    spine: np.ndarray
    heights: np.ndarray
    stacked: np.ndarray


def arrange(bands: Sequence[Band], texts: Sequence[str]) -> list[Paragraph]:
    """Paragraphs, of rows, of the indices of found lines, all in reading order.

    Prose is read column by column, and a receipt, form or table row by row.
    """
    if len(bands) < 2:
        return [[[0]]] if bands else []
    cuts = np.array([b.cuts.take(_thirds(len(b.cuts)), 0) for b in bands], float)
    sides = cuts[..., 0] + 1j * cuts[..., 1]
    middle = sides.mean(2)
    spine = np.column_stack([middle[:, 0], middle[:, 1:3].mean(1), middle[:, 3]])
    heights = abs(sides[..., 0] - sides[..., 1]).mean(1).clip(min=1e-3)
    chords, letters = spine[:, 2] - spine[:, 0], np.array([len(text) for text in texts])
    stacked = (chords.imag > 2 * abs(chords.real)) & (chords.imag > _STACKED * letters * heights)
    lines = _Lines(spine, heights, stacked & (letters > 1))
    return _arrange(lines, texts, np.arange(len(bands)))


def _thirds(count: int) -> tuple[int, int, int, int]:
    return 0, (count - 1) // 2, count // 2, count - 1


def _arrange(lines: _Lines, texts: Sequence[str], members: np.ndarray) -> list[Paragraph]:
    spine, heights, stacked = (field[members] for field in lines)
    halves = np.diff(spine)
    chords = np.where(stacked, -1j, 1) * halves.sum(1)
    bent = (abs(np.angle(halves[:, 1] * halves[:, 0].conj())) > _ARC) & (
        abs(halves).sum(1) > 2 * heights
    )
    turn = np.exp(-1j * _direction(chords, abs(chords) * np.where(bent, 0.3, 1)))
    spine, chords = spine * turn, chords * turn
    # A lone letter shows its direction poorly.
    leeway = np.where(abs(chords) < 2 * heights, 2 * LEVEL, LEVEL)
    loose = bent | stacked | (abs(np.angle(chords)) > leeway)

    insets, level = [], ~loose
    if loose.any():
        chains = chain_lines(spine, heights, loose)
        rings = [ring for ring in find_rings(chains, spine, heights) if len(ring) < len(members)]
        ringed = {i for ring in rings for i in ring}
        chains = list(filter(None, ([i for i in chain if i not in ringed] for chain in chains)))
        signs = group_chains(chains, spine, heights, bent | stacked)
        for group in [[[i] for i in ring] for ring in rings] + signs:
            own = [i for chain in group for i in chain]
            level[own] = False
            inner = [[members[chain].tolist() for chain in group]]
            if len(group) > 1 and len(own) < len(members):
                inner = _arrange(lines, texts, members[own])
            points, reach = spine[own].ravel(), heights[own].mean() / 4
            if len(group) == 1 and not stacked[own].all():
                points = points[[len(points) // 2]]  # An arc stands at its apex.
            top, bottom = points.imag.min() - reach, points.imag.max() + reach
            insets.append(_Inset(top, bottom, points.real.min(), inner))

    boxes = _boxes(spine[level], heights[level], members[level], texts)
    paragraphs = [paragraph for block in blocks(boxes) for paragraph in _paragraphs(block)]
    _part_signs(paragraphs)
    return _merge(paragraphs, insets)


def _direction(chords: np.ndarray, weights: np.ndarray) -> float:
    """The angle at which most text runs. Where two are as common, it is the more upright one."""
    angles = np.angle(chords)
    tried = np.linspace(-np.pi, np.pi, 36, endpoint=False)
    votes = np.bincount(np.rint((angles + np.pi) * 18 / np.pi).astype(int) % 36, weights, 36)
    votes = 2 * votes + votes.take(range(-1, 35)) + votes.take(range(1, 37), mode="wrap")
    mode = tried[(votes * (2 + np.cos(tried))).argmax()]
    near = np.cos(angles - mode) > np.cos(LEVEL)
    return float(np.angle((chords * weights)[near].sum()))


def _boxes(
    spine: np.ndarray, heights: np.ndarray, indices: np.ndarray, texts: Sequence[str]
) -> list[Box]:
    levels = _flattened(spine, heights) if len(spine) > 3 else spine.imag.mean(1)
    columns = spine.real.min(1), spine.real.max(1), levels, heights, indices
    each = zip(*(column.tolist() for column in columns), strict=True)
    return [Box(x0, x1, y, height, index, texts[index]) for x0, x1, y, height, index in each]


def _flattened(spine: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The (K,) levels that lines would have without the page's curl and perspective.

    The sag is a low polynomial of the position, fitted to how much each half of a line rises.
    """
    points = spine - spine.mean()
    x, y = (v / max(abs(v).max(), heights.max()) for v in (points.real, points.imag))
    terms = np.stack([x, x * y, x * x, x * y * y, x * x * y, x**3], -1)
    steps, rises = np.diff(terms, axis=1).reshape(-1, 6), np.diff(points.imag).ravel()
    height, weights = heights.repeat(2), np.ones(len(rises))
    for _ in range(3):
        # Each end is placed to a tenth of its height, and a sag of over a line is a surprise.
        weighted = steps.T * (weights / (0.1 * height) ** 2)
        sag = np.linalg.solve(weighted @ steps + np.eye(6) / height.mean() ** 2, weighted @ rises)
        weights = 1 / (1 + ((steps @ sag - rises) / (0.2 * height)) ** 2)
    return (spine.imag - terms @ sag).mean(1)


def _paragraphs(rows: list[Row]) -> list[list[Row]]:
    """A column's rows, cut at wide spaces, changes of size, indents and short last lines."""
    levels = [sum(box.y for box in row) / len(row) for row in rows]
    sizes = [max(row, key=lambda box: box.x1 - box.x0).height for row in rows]
    pitches = sorted(b - a for a, b in pairwise(levels)) or [0]
    pitch, right = pitches[len(pitches) // 3], median([row[-1].x1 for row in rows])
    prose = [len(row) == 1 and row[0].text.count(" ") > 2 for row in rows]
    paragraphs = [[rows[0]]]
    for i, (above, row) in enumerate(pairwise(rows), 1):
        small, large = sorted(sizes[i - 1 : i + 1])
        step = levels[i] - levels[i - 1]
        ended = above[-1].text.endswith((".", "!", "?", ":", '"', "”", "»", ")"))
        after = rows[min(i + 1, len(rows) - 1)]
        indented = row[0].x0 - after[0].x0 > 0.7 * small > 2 * abs(above[0].x0 - after[0].x0)
        if (
            step > max(min(1.4 * pitch, 3.2 * small), 1.3 * large)
            or large > 1.6 * small
            or (prose[i] and indented)
            or (prose[i] and ended and above[-1].x1 < right - 4 * small < row[-1].x1)
        ):
            paragraphs.append([])
        paragraphs[-1].append(row)
    return paragraphs


def _part_signs(paragraphs: list[list[Row]]) -> None:
    """Words far apart in the page's only such row are abreast by chance. Each gets its own row."""
    spread = [
        (rows, k)
        for rows in paragraphs
        for k, row in enumerate(rows)
        if any(b.x0 - a.x1 > _APART * max(a.height, b.height) for a, b in pairwise(row))
    ]
    if len(spread) == 1:
        ((rows, k),) = spread
        if all(Side([box]).is_wordy for box in rows[k]):
            rows[k : k + 1] = [[box] for box in rows[k]]


class _Inset(NamedTuple):
    top: float
    bottom: float
    left: float
    paragraphs: list[Paragraph]


def _merge(paragraphs: list[list[Row]], insets: list[_Inset]) -> list[Paragraph]:
    """Puts each inset before the first paragraph that starts lower. Those abreast go rightwards."""
    shelves: list[list[_Inset]] = []
    for inset in sorted(insets):
        if not shelves or inset.top > shelves[-1][0].bottom:
            shelves.append([])
        shelves[-1].append(inset)
    numbers = [[[box.number for box in row] for row in rows] for rows in paragraphs]
    merged, done = [], 0
    for shelf in shelves:
        while done < len(paragraphs) and paragraphs[done][0][0].y < shelf[0].top:
            merged.append(numbers[done])
            done += 1
        for inset in sorted(shelf, key=lambda inset: inset.left):
            merged += inset.paragraphs
    return merged + numbers[done:]
