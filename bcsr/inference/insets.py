"""Groups the lines that do not run with the rest of the page: arcs, seals and tilted signs.

Points are complex numbers x + iy. Of K lines, `spine` is (K, 3): the start, middle and end of the
curve halfway up the text. `heights` is (K,).
"""

import numpy as np
import shapely

LEVEL = np.radians(18)  # How far a line may stray from a direction and still run in it.

_JOIN = 2.5  # The widest gap within an arc or a sign, in text heights.
_RING = np.radians(80)  # The least part of its circle that the arc of a seal spans.

Chain = list[int]


def chain_lines(spine: np.ndarray, heights: np.ndarray, loose: np.ndarray) -> list[Chain]:
    """The runs of lines that go on from each other's ends and hold a `loose` one."""
    first, second = np.exp(1j * np.angle(np.diff(spine))).T
    half_bend = np.exp(0.5j * np.angle(second / first))
    entering, leaving = first / half_bend, second * half_bend
    tree = shapely.STRtree(_points(spine[:, 0]))
    i, j = tree.query(_points(spine[:, 2]), "dwithin", _JOIN * heights)
    gaps = (spine[j, 0] - spine[i, 2]) / (leaving[i] * np.sqrt(entering[j] / leaving[i]))
    small, large = np.minimum(heights[i], heights[j]), np.maximum(heights[i], heights[j])
    fits = (abs(gaps.imag) < small / 2) & (gaps.real > -small) & (large < 1.6 * small)
    fits &= (i != j) & ((entering[j] / leaving[i]).real > 0.6)

    ending = {k: [k] for k in range(len(spine))}
    starting = dict(ending)
    for _, a, b in sorted(zip(abs(gaps[fits]), i[fits].tolist(), j[fits].tolist(), strict=True)):
        if a in ending and b in starting and ending[a] is not starting[b]:
            chain = ending.pop(a)
            chain += starting.pop(b)
            ending[chain[-1]] = chain
    return [chain for chain in starting.values() if loose[chain].any()]


def find_rings(chains: list[Chain], spine: np.ndarray, heights: np.ndarray) -> list[list[int]]:
    """For each seal, the lines on and within its circle."""
    circles = []
    for chain in chains:
        points = spine[chain].ravel()
        a, b, c = points[[0, len(points) // 2, -1]].tolist()
        if (
            2 * abs(turn := np.angle((c - b) * (b - a).conjugate())) > _RING
            and np.sin(turn) ** 2 > 1e-6
        ):
            ratio = (c - a) / (b - a)
            centre = a + (b - a) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
            circles.append((centre, 1.15 * abs(a - centre) + heights[chain].max()))
    tree, taken, rings = shapely.STRtree(_points(spine[:, 1])), np.zeros(len(spine), bool), []
    for centre, radius in sorted(circles, key=lambda circle: -circle[1]):
        inside = tree.query(shapely.Point(centre.real, centre.imag), "dwithin", radius)
        # A heading's arch is no seal: the lines under it cross its circle.
        if not taken[inside].any() and (abs(spine[inside] - centre) < 1.1 * radius).all():
            taken[inside] = True
            rings.append(inside.tolist())
    return [ring for ring in rings if len(ring) > 1]


def group_chains(
    chains: list[Chain], spine: np.ndarray, heights: np.ndarray, alone: np.ndarray
) -> list[list[Chain]]:
    """Puts together the straight chains that run side by side, unless a line is to stay `alone`."""
    if not chains:
        return []
    ends = np.array([[spine[chain[0], 0], spine[chain[-1], 2]] for chain in chains])
    chords, own = ends[:, 1] - ends[:, 0], spine[:, 2] - spine[:, 0]
    straight = np.array(
        [
            not alone[chain].any() and abs(np.angle(own[chain] * chord.conj())).max() < LEVEL / 2
            for chain, chord in zip(chains, chords, strict=True)
        ]
    )
    segments = shapely.linestrings(np.stack([ends.real, ends.imag], -1))
    reach = _JOIN * heights[[chain[0] for chain in chains]]
    i, j = shapely.STRtree(segments).query(segments, "dwithin", reach)
    together = straight[i] & straight[j] & (abs(np.angle(chords[i] * chords[j].conj())) < LEVEL)
    groups = [[k] for k in range(len(chains))]
    for a, b in zip(i[together].tolist(), j[together].tolist(), strict=True):
        if groups[a] is not groups[b]:
            small, large = sorted((groups[a], groups[b]), key=len)
            large += small
            for k in small:
                groups[k] = large
    return [[chains[k] for k in group] for first, group in enumerate(groups) if group[0] == first]


def _points(points: np.ndarray) -> np.ndarray:
    return shapely.points(points.real, points.imag)
