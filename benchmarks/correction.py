"""Tu and Yan's comparison of corrections, on the `dev` writers of `hanzi` and `cedar-and`. Needs INKGATE_CORPORA.

Each writer enrols one row. Another row is then searched for, clean and with a band of ink lost from each cell.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features import glyphs
from edge.features.contours import trace
from edge.features.glyphs import SIDE, Spread
from edge.hopfield.memory import pack
from edge.inference import shipped
from edge.judges.characters.cells import described
from edge.judges.characters.correction import corrected, mended, shortlist
from edge.judges.characters.evidence import Rows, evidence
from edge.judges.characters.row import Cell
from edge.judges.writers.tables import shipped_tables
from models.training import corpora
from models.training.characters.features import ZOOMS, cell_of
from models.training.handwriting.scans import grey_of, mask_of

GLYPHS = ("1", "10", "13", "15", "and")
Row = list[Cell]
Scores = Iterator[Array]
"""For each questioned row, how well each enrolled writer fits."""
Method = Callable[[list[tuple[int, Row]]], Scores]


def rows_of(corpus: str, writers: int) -> tuple[list[Row], list[tuple[int, Row]]]:
    """The enrolled rows, and the questioned ones with their writers' numbers."""
    sheets: dict[str, dict[str, Row]] = defaultdict(lambda: defaultdict(list))
    for row, data in corpora.samples(corpus, "dev"):
        wanted = row.get("glyph", "and") in GLYPHS and row["sheet"] in ["1", "2", "3", "4", "a", "b"]
        if wanted and (row["writer"] in sheets or len(sheets) < writers):
            mask = mask_of(grey_of(data, ZOOMS[corpus]))
            if np.count_nonzero(mask) > 100:
                sheets[row["writer"]][row["sheet"]].append(Cell(cell_of(mask)))
    people = [[row[:4] for row in own.values()] for own in sheets.values()]
    return [own[0] for own in people], [(at, row) for at, own in enumerate(people) for row in own[1:]]


def damaged(cell: Cell, rng: np.random.Generator) -> Cell:
    """A level band, an eighth of the cell's height, is lost."""
    lost, height = np.zeros_like(cell.mask), len(cell.mask)
    top = rng.integers(height // 5, 4 * height // 5)
    lost[top : top + max(height // 8, 2)] = True
    return Cell(cell.mask & ~lost, lost)


def by_box(mask: Mask) -> Mask:
    return glyphs.pattern(mask, np.diag([SIDE / mask.shape[1], SIDE / len(mask), 0])[:2])


def by_centroid(mask: Mask) -> Mask:
    return glyphs.pattern(mask, Spread.of(glyphs.ink_points(mask)).placement())


def _removable(first_pass: bool) -> Array:
    """Zhang and Suen's rule for each ring of eight neighbours, clockwise from the top."""
    ring = np.arange(256)[:, None] >> np.arange(8) & 1
    north, east, south, west = np.roll(ring[:, ::2], 0 if first_pass else 2, axis=1).T
    simple = (np.roll(ring, -1, axis=1) > ring).sum(1) == 1
    return np.asarray(simple & (ring.sum(1) >= 2) & (ring.sum(1) <= 6) & (east * south * (north | west) == 0))


_RULES = _removable(True), _removable(False)


def by_thinning(mask: Mask) -> Mask:
    """The skeleton, grown again to one width."""
    image, ring = by_box(mask).astype(np.uint8), np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
    for rule in _RULES * 5:
        image[rule[cv2.filter2D(image, -1, ring, borderType=cv2.BORDER_CONSTANT).astype(int)]] = 0
    return np.asarray(cv2.dilate(image, np.ones((3, 3), np.uint8)) > 0)


def _moments(image: Mask) -> Array:
    return glyphs.moments(glyphs.ink_points(image)) if image.any() else np.zeros(glyphs.MOMENTS, np.float32)


def paper_features(image: Mask) -> list[Array]:
    outline = trace(image, 1, 2)[0]
    standard = (outline.points / SIDE - (0.5 + 0.5j)) * glyphs.SPAN
    return [glyphs.wigner(image), glyphs.direction_index(outline, standard), _moments(image)]


def scores_by_paper(
    enrolled: list[Row], asked: list[tuple[int, Row]], normal: Callable[[Mask], Mask], fix: Callable[[Cell], Mask]
) -> Scores:
    """The three features' standardised distances are summed, and then each cell's best over the row."""
    known = [np.array(f) for f in zip(*(paper_features(normal(c.mask)) for row in enrolled for c in row), strict=True)]
    starts = np.cumsum([0, *map(len, enrolled)])[:-1]
    for _, row in asked:
        total = np.zeros(len(enrolled))
        for cell in row:
            distances = (np.linalg.norm(a - b, axis=1) for a, b in zip(known, paper_features(fix(cell)), strict=True))
            best = np.array([np.minimum.reduceat(distance, starts) for distance in distances])
            total += [0.25, 1, 0.25] @ (best / best.std(1, keepdims=True))
        yield -total


def scores_by_judge(enrolled: list[Row], asked: list[tuple[int, Row]], colony: bool | None) -> Scores:
    """With `colony` None, nothing is mended."""
    tables = shipped_tables("characters")[0]
    cells = [described([cell.mask for cell in row], tables, True)[0] for row in enrolled]
    known, every = Rows.of(cells), np.concatenate(cells)
    for _, row in asked:
        masks = [cell.mask for cell in row]
        for at, (mask, lost) in enumerate(row):
            if colony is not None and lost is not None:
                nearest = shortlist(glyphs.moments(glyphs.ink_points(mask) / 2), every["moments"])
                masks[at] = mended(mask, lost, every["pattern"][nearest], colony)
        yield shipped("characters-decision")(evidence(Rows.of([described(masks, tables, True)[0]]), known))[0]


def methods(enrolled: list[Row]) -> dict[str, Method]:
    masks = [cell.mask for row in enrolled for cell in row]
    patterns = pack(np.array([by_centroid(mask).ravel() for mask in masks]))
    moments = np.array([glyphs.moments(glyphs.ink_points(mask)) for mask in masks])

    def plain(normal: Callable[[Mask], Mask]) -> Method:
        return partial(scores_by_paper, enrolled, normal=normal, fix=lambda cell: normal(cell.mask))

    def hopfield(colony: bool) -> Method:
        def fix(cell: Cell) -> Mask:
            nearest = shortlist(glyphs.moments(glyphs.ink_points(cell.mask)), moments)
            return corrected(by_centroid(cell.mask), patterns[nearest], colony=colony)

        return partial(scores_by_paper, enrolled, normal=by_centroid, fix=fix)

    return {
        "Bounding box only": plain(by_box),
        "Centroid normalisation": plain(by_centroid),
        "Thinning": plain(by_thinning),
        "Hopfield": hopfield(False),
        "Hopfield, ant-colony thresholds": hopfield(True),
        "Inkgate, no mending": partial(scores_by_judge, enrolled, colony=None),
        "Inkgate, Hopfield mending": partial(scores_by_judge, enrolled, colony=False),
        "Inkgate, mending with ant-colony thresholds": partial(scores_by_judge, enrolled, colony=True),
    }


def summary(method: Method, asked: list[tuple[int, Row]], are_ratios: bool) -> str:
    scores = np.array(list(method(asked)))
    own = np.arange(scores.shape[1]) == np.array([writer for writer, _ in asked])[:, None]
    ranks = (scores > scores[own][:, None]).sum(1)
    ratios = f"(log10 LR {scores[own].mean():.2f}, best rival {np.where(own, -9, scores).max(1).mean():.2f})"
    return f"{100 * np.mean(ranks < 1):5.1f} / {100 * np.mean(ranks < 10):5.1f} {ratios * are_ratios} "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=120, help="at most this many of each corpus")
    writers = parser.parse_args().writers
    for corpus in ZOOMS:
        (enrolled, clean), rng = rows_of(corpus, writers), np.random.default_rng(0)
        broken = [(writer, [damaged(cell, rng) for cell in row]) for writer, row in clean]
        print(f"{corpus}: {len(enrolled)} writers, {len(clean)} rows. Top-1 / top-10 in %, clean and damaged")
        for name, method in methods(enrolled).items():
            figures = (summary(method, asked, name.startswith("Inkgate")) for asked in (clean, broken))
            print(f"  {name:45}", *figures, flush=True)


if __name__ == "__main__":
    main()
