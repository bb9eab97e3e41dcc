"""All that is compared of one signature."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.arrays import INT8_PEAK, Array, Ink, Mask, to_int8
from edge.features import canvas
from edge.features.elastic import DEPTH, Cells
from edge.features.ink import pen_width
from edge.features.local_strokes import LOCAL_GROUPS, local_strokes
from edge.features.resize import resized
from edge.features.signature_measures import GROUPS, measure
from edge.features.trapezoids import code_strokes
from edge.hopfield import mending, recall
from edge.inference import SHIPPED, shipped

FORMAT = 3  # raise it with any change to the code that turns ink into traits
MOST_PIXELS = 250_000
MOST_ZOOM = 2
NEAR_ENOUGH = (0.7, 1.4)  # zooms that are not worth making
HIDDEN = 0.25  # the share of a pixel that was lost, from which it is mended
MOST_CELLS = 198  # keeps a template under 20 kB
LEAST_WEIGHT = 0.03  # of a cell that counts, as a share of the heaviest
TABLES = SHIPPED / "signature-tables.npz"

_HEAD = np.dtype(
    [
        ("hesitancy", "<f4"),
        ("rarity", "<f4"),
        ("size", "<f4"),
        ("measures", "<f4", sum(GROUPS.values())),
        ("pattern", "<u8", recall.ROWS * recall.COLUMNS // 64),
    ]
)
_CELL = np.dtype(
    [("place", "<u2"), ("weight", "<f2"), ("descriptor", "i1", DEPTH), ("local", "i1", sum(LOCAL_GROUPS.values()))]
)


@cache
def tables() -> dict[str, Array]:
    """The codebooks, what is usual for each measure and distance, and the Hopfield memories' synthetic patterns."""
    with np.load(TABLES) as archive:
        return dict(archive)


@cache
def traits_version() -> str:
    """A name that changes with anything that would change the traits of an image."""
    parts = f"{FORMAT} {shipped('signature-descriptors').version}".encode() + TABLES.read_bytes()
    return hashlib.sha256(parts).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class Traits:
    """The descriptors and measures of one signature."""

    cells: Cells
    local: Array  # what trapezoids and junctions say of each cell
    hesitancy: float  # the network's impression of a forger's strokes
    rarity: float  # how unlike the usual its cells are, in standard deviations of the training signatures
    size: float  # log of the ink's spread, in inches; NaN where the dpi is unknown
    measures: Array
    pattern: Array

    def to_bytes(self) -> bytes:
        """The body of a template."""
        cells = np.empty(len(self.cells.place), _CELL)
        cells["place"] = self.cells.place
        cells["weight"] = self.cells.weight
        cells["descriptor"] = to_int8(self.cells.descriptor)
        cells["local"] = (self.local * INT8_PEAK).round()
        head = np.array((self.hesitancy, self.rarity, self.size, self.measures, self.pattern), _HEAD)
        return head.tobytes() + cells.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Traits:
        """Read the body of a template."""
        head = np.frombuffer(data, _HEAD, 1)[0]
        cells = np.frombuffer(data, _CELL, offset=_HEAD.itemsize)
        descriptor = cells["descriptor"].astype(np.float32)
        descriptor /= np.linalg.norm(descriptor, axis=1, keepdims=True)
        return cls(
            Cells(cells["place"].astype(np.intp), cells["weight"].astype(np.float32), descriptor),
            cells["local"] / np.float32(INT8_PEAK),
            float(head["hesitancy"]),
            float(head["rarity"]),
            float(head["size"]),
            head["measures"].copy(),
            head["pattern"].copy(),
        )


def at_working_size(ink: Ink, dpi: float | None) -> tuple[Ink, float | None, float]:
    """The ink with strokes near the width that trapezoids and mending are made for; its dpi and stroke width."""
    # Rounded, because the last bits of the sums vary from run to run, and whole steps are taken from the width.
    pen = max(round(pen_width(ink), 3), 1)
    zoom = min(mending.PEN / pen, math.sqrt(MOST_PIXELS / ink.size), MOST_ZOOM)
    if NEAR_ENOUGH[0] < zoom < NEAR_ENOUGH[1]:
        return ink, dpi, pen
    return resized(ink, zoom), dpi and dpi * zoom, max(round(pen * zoom, 3), 1)


def restored(ink: Ink, dpi: float | None, lost: Mask | None) -> tuple[Ink, float | None]:
    """The ink with its strokes continued where a rule or a stamp hid them."""
    if lost is None or not lost.any():
        return ink, dpi
    ink, dpi, _ = at_working_size(ink, dpi)
    hidden = cv2.resize(lost.astype(np.float32), ink.shape[::-1]) > HIDDEN
    return mending.mend(ink, hidden, tables()["patches"]), dpi


def described(drawn: Ink) -> tuple[Cells, float]:
    """The inked cells of a canvas as the descriptor network sees them, and its impression of hesitancy."""
    descriptor, weight, hesitancy = (output[0] for output in shipped("signature-descriptors")(drawn[None, None]))
    count = min((weight > LEAST_WEIGHT * weight.max()).sum(), MOST_CELLS)
    inked = np.sort(np.argsort(-weight, kind="stable")[:count])
    return Cells(inked, weight[inked] / weight[inked].sum(), descriptor[inked]), float(hesitancy)


def distance_from_usual(cells: Cells, usual_cells: Array) -> float:
    """How far the cells lie, on average, from the nearest of these usual descriptors."""
    return float(cells.weight @ (1 - (cells.descriptor @ usual_cells.T).max(1)))


def traits_of(ink: Ink, dpi: float | None) -> Traits:
    """Describe a signature. `dpi` is None where its size on paper is unknown."""
    ink, dpi, pen = at_working_size(ink, dpi)
    strokes = code_strokes(ink, pen)
    gaps = mending.dry_gaps(ink.shape, strokes, pen)
    if gaps is not None:
        ink = mending.mend(ink, gaps, tables()["patches"])
    frame = canvas.frame_of(ink)
    drawn = canvas.draw(ink, frame, pen)
    cells, hesitancy = described(drawn)
    mean, deviation = tables()["rarity"]
    return Traits(
        cells=cells,
        local=local_strokes(strokes, frame, cells.place),
        hesitancy=hesitancy,
        rarity=float((distance_from_usual(cells, tables()["cells"]) - mean) / deviation),
        size=math.log(math.sqrt(frame.along * frame.across) / (dpi or math.nan)),
        measures=measure(ink, frame, pen, strokes, tables()["junctions"]),
        pattern=recall.pattern_of(drawn),
    )
