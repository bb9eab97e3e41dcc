"""Find lines of writing: cluster each column's ink, chain the clusters, and fit each chain by least squares."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Ink

COLUMN_WIDTH = 2.5  # writing heights
FEWEST_COLUMNS = 12
CHAIN_REACH = 0.8  # writing heights; a cluster that lies further above or below every chain starts a new one
LIGHTEST_CLUSTER = 0.1  # share of the mass of the cluster that a typical ink pixel lies in
LIGHTEST_LINE = 0.12  # share of the heaviest line's mass
LETTER_HEIGHT = 3  # standard deviations of a cluster's ink

# The columns of a table of clusters. The centre and the spread are in pixels down the picture.
_COLUMN, _MASS, _CENTRE, _SPREAD = range(4)


@dataclass(frozen=True)
class Line:
    """A line of writing, whose centre runs along y = slope * x + intercept. Lengths are in pixels."""

    slope: float
    intercept: float
    left: int
    right: int
    letter_height: float
    wobble: float
    """How far the clusters' centres stray from the fit."""
    mass: float
    """The line's ink, in pixels."""
    words: Array
    """The lengths of the inked runs along the line."""
    gaps: Array
    """The lengths of the blanks between those runs."""


def _writing_height(ink: Ink) -> float:
    """Return the height of the connected stroke that the median ink pixel belongs to, or 0 without ink."""
    _, _, stats, _ = cv2.connectedComponentsWithStats((ink > 0.5).view(np.uint8))
    strokes = stats[1:]  # the first is the paper
    if not len(strokes):
        return 0
    strokes = strokes[np.argsort(strokes[:, cv2.CC_STAT_HEIGHT])]
    area_so_far = np.cumsum(strokes[:, cv2.CC_STAT_AREA])
    median = np.searchsorted(area_so_far, area_so_far[-1] / 2)
    return float(strokes[median, cv2.CC_STAT_HEIGHT])


def _clusters(ink: Ink, columns: int, height: float) -> Array:
    """Return the table of clusters. A cluster is the ink between two valleys of a column's profile."""
    profiles = np.ascontiguousarray(cv2.resize(ink, (columns, len(ink)), interpolation=cv2.INTER_AREA).T)
    smooth = cv2.GaussianBlur(profiles, (int(height) | 1, 1), height / 4, borderType=cv2.BORDER_CONSTANT)
    rising = np.diff(smooth, axis=1) > 0
    is_start = np.zeros(profiles.shape, bool)
    is_start[:, 0] = True
    is_start[:, 1:-1] = rising[:, 1:] & ~rising[:, :-1]
    starts = np.flatnonzero(is_start)

    rows = np.arange(len(ink), dtype=float)
    mass = np.add.reduceat(profiles.astype(float).ravel(), starts)
    first_moment = np.add.reduceat((profiles * rows).ravel(), starts)
    second_moment = np.add.reduceat((profiles * rows**2).ravel(), starts)
    kept = mass > LIGHTEST_CLUSTER * (mass**2).sum() / mass.sum()
    centre = first_moment[kept] / mass[kept]
    spread = np.sqrt(np.maximum(second_moment[kept] / mass[kept] - centre**2, 0))
    return np.column_stack([starts[kept] // len(ink), mass[kept], centre, spread])


def _chains(clusters: Array, reach: float) -> list[Array]:
    """Split the table of clusters into one for each line, by following the lines from left to right."""
    chains: list[list[list[float]]] = []
    levels: list[float] = []  # where each chain has got to, in pixels down the picture
    by_column_heaviest_first = np.lexsort((-clusters[:, _MASS], clusters[:, _COLUMN]))
    for cluster in clusters[by_column_heaviest_first].tolist():
        centre = cluster[_CENTRE]
        distances = [abs(level - centre) for level in levels]
        if distances and min(distances) < reach:
            nearest = distances.index(min(distances))
            chains[nearest].append(cluster)
            levels[nearest] = (levels[nearest] + centre) / 2
        else:
            chains.append([cluster])
            levels.append(centre)
    return [np.array(chain) for chain in chains]


def _fit_line(ink: Ink, chain: Array, column_width: float) -> Line:
    columns = chain[:, _COLUMN]
    mass = chain[:, _MASS].sum()
    shares = chain[:, _MASS] / mass
    x = (columns + 0.5) * column_width
    y = chain[:, _CENTRE]
    dx = x - shares @ x
    dy = y - shares @ y
    variance_within_column = column_width**2 / 12  # keeps a line of one column level
    slope = float(shares @ (dx * dy) / (shares @ dx**2 + variance_within_column))
    intercept = float(shares @ y - slope * shares @ x)
    letter_height = max(LETTER_HEIGHT * float(shares @ chain[:, _SPREAD]), 2)
    left = int(columns.min() * column_width)
    right = min(int((columns.max() + 1) * column_width) + 1, ink.shape[1])

    # Words and gaps are measured in a band of the letters' height, laid along the line.
    band_to_ink = np.array([[1, 0, left], [slope, 1, slope * left + intercept - letter_height / 2]])
    band_size = (right - left, int(letter_height))
    band = cv2.warpAffine(ink, band_to_ink, band_size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST)
    edges = np.flatnonzero(np.diff(band.max(0) > 0.5, prepend=False, append=False))
    runs = np.diff(edges)
    return Line(
        slope=slope,
        intercept=intercept,
        left=left,
        right=right,
        letter_height=letter_height,
        wobble=float(np.sqrt(shares @ (dy - slope * dx) ** 2)),
        mass=float(mass * column_width),
        words=runs[::2],
        gaps=runs[1::2],
    )


def find_lines(ink: Ink) -> list[Line]:
    """Return the lines of writing from top to bottom; none for a blank image."""
    height = _writing_height(ink)
    if not height:
        return []
    width = ink.shape[1]
    columns = min(max(round(width / (COLUMN_WIDTH * height)), FEWEST_COLUMNS), width)
    clusters = _clusters(ink, columns, max(height, 3))
    chains = _chains(clusters, CHAIN_REACH * height)
    least_mass = LIGHTEST_LINE * max(chain[:, _MASS].sum() for chain in chains)
    lines = [_fit_line(ink, chain, width / columns) for chain in chains if chain[:, _MASS].sum() >= least_mass]
    return sorted(lines, key=lambda line: line.intercept + line.slope * width / 2)
