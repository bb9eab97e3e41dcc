"""Lines of writing: cluster each column's ink, chain the clusters, and fit each chain by least squares."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Ink


@dataclass(frozen=True)
class Line:
    """Its centre runs along y = slope * x + intercept. Lengths are in pixels."""

    slope: float
    intercept: float
    left: int
    right: int
    letter_height: float
    wobble: float  # how far the clusters' centres stray from the fit
    mass: float
    words: Array  # lengths of the inked runs along the line
    gaps: Array  # and of the blanks between them


def writing_height(ink: Ink) -> float:
    """The height of the connected stroke that a typical ink pixel belongs to."""
    stats = cv2.connectedComponentsWithStats((ink > 0.5).view(np.uint8))[2][1:]
    if not len(stats):
        return 0
    stats = stats[np.argsort(stats[:, cv2.CC_STAT_HEIGHT])]
    area = np.cumsum(stats[:, cv2.CC_STAT_AREA])
    return float(stats[np.searchsorted(area, area[-1] / 2), cv2.CC_STAT_HEIGHT])


def _clusters(ink: Ink, columns: int, height: float) -> Array:
    """Rows of (column, mass, centre, spread). A cluster is the ink between two valleys of a column's profile."""
    profiles = np.ascontiguousarray(cv2.resize(ink, (columns, len(ink)), interpolation=cv2.INTER_AREA).T)
    smooth = cv2.GaussianBlur(profiles, (int(height) | 1, 1), height / 4, borderType=cv2.BORDER_CONSTANT)
    rising = np.diff(smooth, axis=1) > 0
    starts = np.zeros(profiles.shape, bool)
    starts[:, 0], starts[:, 1:-1] = True, rising[:, 1:] & ~rising[:, :-1]
    first, rows = np.flatnonzero(starts), np.arange(len(ink), dtype=float)
    mass, moment, second = (np.add.reduceat((profiles * rows**power).ravel(), first) for power in range(3))
    kept = mass > 0.1 * (mass**2).sum() / mass.sum()
    centre = moment[kept] / mass[kept]
    spread = np.sqrt(np.maximum(second[kept] / mass[kept] - centre**2, 0))
    return np.column_stack([first[kept] // len(ink), mass[kept], centre, spread])


def _chains(clusters: Array, reach: float) -> list[Array]:
    chains: list[list[list[float]]] = []
    heights: list[float] = []
    for cluster in clusters[np.lexsort((-clusters[:, 1], clusters[:, 0]))].tolist():
        distances = [abs(y - cluster[2]) for y in heights]
        if distances and min(distances) < reach:
            nearest = distances.index(min(distances))
            chains[nearest].append(cluster)
            heights[nearest] = (heights[nearest] + cluster[2]) / 2
        else:
            chains.append([cluster])
            heights.append(cluster[2])
    return [np.array(chain) for chain in chains]


def _fit(ink: Ink, chain: Array, step: float) -> Line:
    column, mass, y, spread = chain.T
    x, share = (column + 0.5) * step, mass / mass.sum()
    dx, dy = x - share @ x, y - share @ y
    slope = float(share @ (dx * dy) / (share @ dx**2 + step**2 / 12))
    intercept, height = float(share @ y - slope * share @ x), max(3 * float(share @ spread), 2)
    left, right = int(column.min() * step), min(int((column.max() + 1) * step) + 1, ink.shape[1])
    # The ruler: a band of the letters' height, laid along the line.
    band = np.array([[1, 0, left], [slope, 1, slope * left + intercept - height / 2]])
    under = cv2.warpAffine(ink, band, (right - left, int(height)), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST)
    runs = np.diff(np.flatnonzero(np.diff(under.max(0) > 0.5, prepend=False, append=False)))
    wobble = float(np.sqrt(share @ (dy - slope * dx) ** 2))
    return Line(slope, intercept, left, right, height, wobble, float(mass.sum() * step), runs[::2], runs[1::2])


def find_lines(ink: Ink) -> list[Line]:
    """The lines from top to bottom; none on a blank image."""
    height = writing_height(ink)
    if not height:
        return []
    columns = min(max(round(ink.shape[1] / (2.5 * height)), 12), ink.shape[1])
    chains = _chains(_clusters(ink, columns, max(height, 3)), 0.8 * height)
    heaviest = max(chain[:, 1].sum() for chain in chains)
    lines = [_fit(ink, chain, ink.shape[1] / columns) for chain in chains if chain[:, 1].sum() >= 0.12 * heaviest]
    return sorted(lines, key=lambda line: line.intercept + line.slope * ink.shape[1] / 2)
