"""The verdict on a row of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.arrays import Array, Mask
from edge.errors import Unreadable
from edge.features.glyphs import half_turned
from edge.hopfield.memory import PATTERNS, unpack
from edge.inference import shipped
from edge.judges.characters.cells import CELL, described, key_of
from edge.judges.characters.correction import mended, shortlist
from edge.judges.characters.evidence import Rows, evidence, likeness
from edge.judges.characters.row import Cell, cells_of, masks_in, strip_of
from edge.judges.odds import Thresholds, counted
from edge.judges.picture import RED, Panel, fitted
from edge.judges.signature.copies import same_strokes
from edge.judges.writers.judge import SHORTLIST, WriterComparison, WriterJudge
from edge.judges.writers.lifting import LiftedText, from_reference, to_reference
from edge.judges.writers.tables import shipped_tables
from edge.page.quality import is_writing
from edge.store.gallery import Template

SAME_CHARACTER = 0.6  # a likeness that one character reaches in nearly any two hands
COPY_LIKENESS = 0.93
COPIED_SHARE = 0.5  # of the cells, since a simple character can repeat itself by chance
UNFAMILIAR = 0.6
ENOUGH = 4


@dataclass(frozen=True)
class Row:
    cells: Array
    masks: list[Mask]
    """As they were scanned: what the Hopfield network adds is never kept."""
    judged: list[Mask]

    @property
    def key(self) -> Array:
        return key_of(self.cells)

    def image(self) -> bytes:
        return to_reference(strip_of(self.masks), bool(self.cells["true_size"].all()))


def _size(cells: Array) -> float:
    return float(cells["moments"][:, :2].mean() / 2)


def _copied_cells(sample: Row, cells: Array, read_image: Callable[[], bytes | None]) -> Mask:
    """Which cells of the sample have the very strokes of one of `cells`. Their image is read only if some may."""
    copied = np.zeros(len(sample.cells), bool)
    alike = likeness(Rows.of([sample.cells]), Rows.of([cells]))[0]
    suspects = np.flatnonzero(alike.max(1) > COPY_LIKENESS)
    if len(suspects) and (image := read_image()):
        originals = masks_in(from_reference(image).mask)
        for at in suspects:
            pair = sample.masks[at], originals[alike[at].argmax()]
            copied[at] = same_strokes(*(np.pad(mask, 4).astype(np.float32) for mask in pair))
    return copied


class CharactersJudge(WriterJudge[Row]):
    kind = "characters"
    thresholds = Thresholds(match=1.3, suspect=-1.6, per_tenfold=0.8)
    boxed = True
    nothing = "There is no row of handwritten characters on this page"

    def sample_in(self, image: bytes) -> Row:
        writing = from_reference(image)
        cells, masks = described(masks_in(writing.mask), shipped_tables(self.kind)[0], writing.trusted)
        if not len(cells):
            raise Unreadable("The reference holds no characters")
        return Row(cells, masks, masks)

    def template(self, image: bytes) -> Template:
        row = self.sample_in(image)
        return Template(row.key.tobytes(), row.cells.tobytes())

    def _cells(self, name: str) -> Array:
        return np.frombuffer(b"".join(self.bodies(name)), CELL)

    def advice(self, name: str) -> str:
        return "Add another row for firmer verdicts." if len(self._cells(name)) < ENOUGH else ""

    def describe(self, writing: LiftedText, claim: str | None) -> Row | None:
        tables, found = shipped_tables(self.kind)[0], cells_of(writing)
        cells, masks = described([cell.mask for cell in found], tables, writing.trusted)
        if not len(cells):
            return None
        found = [cell for cell in found if any(cell.mask is mask for mask in masks)]
        if claim == "" or all(cell.lost is None for cell in found):
            return Row(cells, masks, masks)
        judged = self._mend(found, cells, claim)
        return Row(described(judged, tables, writing.trusted)[0], masks, judged)

    def _mend(self, found: list[Cell], cells: Array, claim: str | None) -> list[Mask]:
        """A claim's memory is filled up with fixed patterns, so that it never depends on who else is enrolled."""
        names, tables = (
            [claim] if claim else self.gallery.nearest(key_of(cells), SHORTLIST),
            shipped_tables(self.kind)[0],
        )
        enrolled, masks = np.concatenate([np.empty(0, CELL), *map(self._cells, names)]), []
        for (mask, lost), moments in zip(found, cells["moments"], strict=True):
            own = enrolled["pattern"][shortlist(moments, enrolled["moments"], PATTERNS // 2 if claim else PATTERNS)]
            fixed = tables["fixed.patterns"][shortlist(moments, tables["fixed.moments"], PATTERNS - len(own))]
            masks.append(mask if lost is None else mended(mask, lost, np.vstack([own, fixed])))
        return masks

    def too_little(self, sample: Row) -> str:
        if any(is_writing(np.pad(mask, 2).astype(np.float32)) for mask in sample.masks) or len(sample.masks) > 2:
            return ""
        return "There is too little writing: a stroke or two tell nothing"

    def weigh(self, sample: Row, names: Sequence[str]) -> dict[str, WriterComparison]:
        people = {name: cells for name in names if len(cells := self._cells(name))}
        if not people:
            return {}
        ours, theirs = Rows.of([sample.cells]), Rows.of(list(people.values()))
        (ratios,) = shipped("characters-decision")(evidence(ours, theirs))
        # On characters unlike any that it was fitted on, the network is surer than it should be.
        ratios = ratios * np.interp(sample.cells["familiarity"].mean(), [0.79, 0.82], [UNFAMILIAR, 1])
        shared, size = (likeness(ours, theirs).max(2) >= SAME_CHARACTER).sum(1), _size(sample.cells)
        return {
            name: WriterComparison(
                float(ratio),
                size - _size(cells),
                bool(cells["true_size"].all()),
                f"Compared {counted(count, 'cell')} of {len(sample.cells)}",
                "" if count else f"These are not the characters that {name} enrolled",
            )
            for (name, cells), ratio, count in zip(people.items(), ratios, shared, strict=True)
        }

    def may_be_upside_down(self, sample: Row, names: Sequence[str]) -> bool:
        turned = sample.cells.copy()
        turned["direction"] = half_turned(turned["direction"])
        enrolled = Rows.of([np.concatenate([self._cells(name) for name in names[:5]])])
        upright, other = likeness(Rows.of([sample.cells, turned]), enrolled).max(2).mean(1)
        return bool(other > upright)

    def is_copy(self, sample: Row, name: str) -> bool:
        copied = np.zeros(len(sample.cells), bool)
        for reference, template in self.gallery.templates(name).items():
            copied |= _copied_cells(sample, np.frombuffer(template.body, CELL), partial(self.gallery.image, reference))
        return bool(copied.mean() > COPIED_SHARE)

    def trace_body(self, sample: Row) -> bytes:
        return sample.image()

    def has_strokes_of(self, sample: Row, trace_body: bytes) -> bool:
        cells = np.frombuffer(self.template(trace_body).body, CELL)
        return bool(_copied_cells(sample, cells, lambda: trace_body).mean() > COPIED_SHARE)

    def panels(self, sample: Row, name: str | None) -> list[Panel]:
        scanned, judged = strip_of(sample.masks), strip_of(sample.judged)
        picture = np.where(scanned[..., None], 0, np.where(judged[..., None], RED, 255)).astype(np.uint8)
        panels = [("Cells (mended ink in red)", fitted(picture, 900, 220)[0])]
        if name and len(theirs := self._cells(name)):
            partners = theirs[likeness(Rows.of([sample.cells]), Rows.of([theirs]))[0].argmax(1)]
            ours, other = (
                np.hstack(list(unpack(c["pattern"].copy()).reshape(-1, 64, 64) > 0)) for c in (sample.cells, partners)
            )
            overlay = np.where(np.dstack([other, ours | other, ours]), np.uint8(40), np.uint8(255))
            panels.append(("Each cell (red) over the nearest enrolled one (blue)", fitted(overlay, 900, 220)[0]))
        return panels
