"""Reading order."""

import numpy as np
import shapely

_GAP = 1.5  # The widest space within a line, in text heights.


def reading_order(curves: np.ndarray) -> list[int]:
    """The indices of (K, 8, 2) curve pairs: along each line, then line by line down the page.

    Lines may be arcs, and the page may lie at any angle.
    """
    if not len(curves):
        return []
    starts, ends = curves[:, [0, 7]].mean(1), curves[:, [3, 4]].mean(1)
    heights = np.linalg.norm(curves[:, :4] - curves[:, :3:-1], axis=2).mean(1).clip(min=1)
    x, y = (ends - starts).sum(0)
    angle = np.arctan2(y, x)
    right, down = (
        np.array([np.cos(angle), np.sin(angle)]),
        np.array([-np.sin(angle), np.cos(angle)]),
    )

    middles = curves.mean(1)
    lines = sorted(
        _lines(curves, starts, ends, heights), key=lambda line: (middles[line] @ down).mean()
    )
    rows: list[list[list[int]]] = []
    bottom = -np.inf
    for line in lines:
        level = (middles[line] @ down).mean()
        if level > bottom:
            rows.append([])
            bottom = level + heights[line].mean() / 2
        rows[-1].append(line)
    by_start = (sorted(row, key=lambda line: starts[line[0]] @ right) for row in rows)
    return [index for row in by_start for line in row for index in line]


def _lines(
    curves: np.ndarray, starts: np.ndarray, ends: np.ndarray, heights: np.ndarray
) -> list[list[int]]:
    """Chains in which each word starts about where the one before ends, nearest pairs first."""
    onward = (curves[:, [3, 4]] - curves[:, [2, 5]]).mean(1)
    onward /= np.linalg.norm(onward, axis=1, keepdims=True).clip(min=1e-6)
    pairs = []
    tree = shapely.STRtree(shapely.points(starts))
    for i, j in tree.query(shapely.points(ends), "dwithin", _GAP * heights).T.tolist():
        gap = starts[j] - ends[i]
        aside = abs(gap[0] * onward[i, 1] - gap[1] * onward[i, 0])
        ahead = (ends[j] - ends[i]) @ onward[i] > 0
        if ahead and aside < min(heights[i], heights[j]) / 2:
            pairs.append((np.hypot(*gap) + 2 * aside, i, j))

    ending = {i: [i] for i in range(len(curves))}
    starting = dict(ending)
    for _, i, j in sorted(pairs):
        if i in ending and j in starting and ending[i] is not starting[j]:
            line = ending.pop(i)
            line += starting.pop(j)
            ending[line[-1]] = line
    return list(starting.values())
