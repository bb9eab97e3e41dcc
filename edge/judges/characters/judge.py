"""The judge of rows of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.arrays import Array, Ink, Mask
from edge.errors import Unreadable
from edge.features.glyphs import half_turned
from edge.hopfield.memory import PATTERNS
from edge.inference import shipped
from edge.judges.characters.cells import CELL, describe_cells, key_of, log_size
from edge.judges.characters.correction import mended, shortlist
from edge.judges.characters.evidence import Rows, evidence, likeness
from edge.judges.characters.explanation import draw_cells, draw_overlay
from edge.judges.characters.row import Cell, cells_of, masks_in, strip_of
from edge.judges.odds import Thresholds, counted
from edge.judges.picture import Panel
from edge.judges.signature.copies import same_strokes
from edge.judges.writers.judge import SHORTLIST, Comparisons, WriterComparison, WriterJudge
from edge.judges.writers.lifting import LiftedText, from_reference, to_reference
from edge.judges.writers.tables import shipped_tables
from edge.page.quality import is_writing
from edge.store.gallery import Template

# Likenesses, which are cosines between direction indices.
SAME_CHARACTER = 0.6  # one character reaches this in nearly any two hands
POSSIBLE_COPY = 0.93  # above this, two cells are compared stroke by stroke
# On characters unlike any that it was fitted on, the network is surer than it should be.
UNFAMILIAR = 0.79
FAMILIAR = 0.82
UNFAMILIAR_TRUST = 0.6  # the share of the log ratio that is kept for such characters

COPIED_SHARE = 0.5  # of the cells, since a simple character can repeat itself by chance
ALWAYS_ENOUGH_CELLS = 3  # for a firm verdict, however plain they are
ADVISED_CELLS = 4  # with fewer enrolled, the user is asked for more
PEOPLE_FOR_TURN_TEST = 5


@dataclass(frozen=True)
class CharactersSample:
    """A row of characters, measured."""

    records: Array
    """A CELL record for each cell, of its mended ink."""
    cells: list[Cell]
    """As they were scanned. Only these are ever kept, never what the Hopfield network adds."""
    mended: list[Mask]

    @property
    def scanned(self) -> list[Mask]:
        """The ink of each cell as it was scanned."""
        return [cell.mask for cell in self.cells]

    @property
    def key(self) -> Array:
        """An int8 vector for the quick search."""
        return key_of(self.records)

    def image(self) -> bytes:
        """Return the cells side by side, as a PNG file."""
        return to_reference(strip_of(self.scanned), bool(self.records["true_size"].all()))


def _sample_of(cells: list[Cell], true_size: bool) -> CharactersSample | None:
    """Measure the cells as they are, leaving out those with too little outline."""
    records, indices = describe_cells([cell.mask for cell in cells], shipped_tables("characters"), true_size)
    if not indices:
        return None
    usable = [cells[index] for index in indices]
    return CharactersSample(records, usable, mended=[cell.mask for cell in usable])


def _as_ink(mask: Mask, margin: int) -> Ink:
    return np.pad(mask, margin).astype(np.float32)


def _copied_cells(sample: CharactersSample, original: Array, read_image: Callable[[], bytes | None]) -> Mask:
    """Tell for each cell of the sample whether it has the very strokes of a cell of an earlier row.

    `original` holds that row's CELL records. Its image is read only if some cell is very like one of them.
    """
    copied = np.zeros(len(sample.records), bool)
    alike = likeness(Rows.of([sample.records]), Rows.of([original]))[0]
    possible_copies = np.flatnonzero(alike.max(1) > POSSIBLE_COPY)
    image = read_image() if len(possible_copies) else None
    if not image:
        return copied
    original_masks = masks_in(from_reference(image).mask)
    for index in possible_copies:
        most_alike = original_masks[alike[index].argmax()]
        copied[index] = same_strokes(_as_ink(sample.cells[index].mask, margin=4), _as_ink(most_alike, margin=4))
    return copied


class CharactersJudge(WriterJudge[CharactersSample]):
    """Compares each cell of a row with its best counterpart among a person's enrolled cells."""

    kind = "characters"
    thresholds = Thresholds(match=1.3, suspect=-1.6, per_tenfold=0.8)
    boxed = True
    missing_reason = "There is no row of handwritten characters on this page"

    def _enrolled_cells(self, name: str) -> Array:
        return self.records_in_use(name, CELL)

    def sample_in(self, image: bytes) -> CharactersSample:
        """Measure a reference's image file. Raises Unreadable if it holds no characters."""
        writing = from_reference(image)
        sample = _sample_of([Cell(mask) for mask in masks_in(writing.mask)], writing.true_size)
        if not sample:
            raise Unreadable("The reference holds no characters")
        return sample

    def template(self, image: bytes) -> Template:
        """Return a reference's search key and its CELL records."""
        sample = self.sample_in(image)
        return Template(sample.key.tobytes(), sample.records.tobytes())

    def advice(self, name: str) -> str:
        """Ask for more while the person has only a few cells enrolled."""
        if len(self._enrolled_cells(name)) < ADVISED_CELLS:
            return "Add another row for firmer verdicts."
        return ""

    def describe(self, writing: LiftedText) -> CharactersSample | None:
        """Cut the main row into cells and measure them. Return None if there are none."""
        return _sample_of(cells_of(writing), writing.true_size)

    def describe_questioned(self, writing: LiftedText, claim: str | None) -> CharactersSample | None:
        """Measure the row, after putting back the ink that boxes or rules hid."""
        sample = self.describe(writing)
        if not sample or all(cell.hidden is None for cell in sample.cells):
            return sample
        masks = self._mend(sample, claim)
        records = describe_cells(masks, shipped_tables(self.kind), writing.true_size).records
        return CharactersSample(records, sample.cells, masks)

    def _mend(self, sample: CharactersSample, claim: str | None) -> list[Mask]:
        """Return each cell mended by a memory of the nearest enrolled patterns, filled up with fixed ones.

        For a claim, only that person's patterns are used, so that the verdict never depends on who else is enrolled.
        """
        names = [claim] if claim else self.gallery.nearest(sample.key, SHORTLIST)
        most_enrolled = PATTERNS // 2 if claim else PATTERNS
        enrolled = np.concatenate([np.empty(0, CELL), *(self._enrolled_cells(name) for name in names)])
        tables = shipped_tables(self.kind)
        masks = []
        for cell, moments in zip(sample.cells, sample.records["moments"], strict=True):
            if cell.hidden is None:
                masks.append(cell.mask)
                continue
            nearest = shortlist(moments, enrolled["moments"], most_enrolled)
            fillers = shortlist(moments, tables["fixed.moments"], PATTERNS - len(nearest))
            patterns = np.vstack([enrolled["pattern"][nearest], tables["fixed.patterns"][fillers]])
            masks.append(mended(cell.mask, cell.hidden, patterns))
        return masks

    def too_little(self, sample: CharactersSample) -> str:
        """Return a reason if the row is only a plain stroke or two, or else an empty string."""
        if len(sample.cells) >= ALWAYS_ENOUGH_CELLS:
            return ""
        if any(is_writing(_as_ink(mask, margin=2)) for mask in sample.scanned):
            return ""
        return "There is too little writing: a stroke or two tell nothing"

    def compare(self, sample: CharactersSample, names: Sequence[str]) -> Comparisons:
        """Compare the row with all enrolled cells of each of these people who has references."""
        people = {name: self._enrolled_cells(name) for name in names}
        people = {name: cells for name, cells in people.items() if len(cells)}
        if not people:
            return {}
        questioned = Rows.of([sample.records])
        enrolled = Rows.of(list(people.values()))
        (ratios,) = shipped("characters-decision")(evidence(questioned, enrolled))
        trust = np.interp(sample.records["familiarity"].mean(), [UNFAMILIAR, FAMILIAR], [UNFAMILIAR_TRUST, 1])
        shared_counts = (likeness(questioned, enrolled).max(2) >= SAME_CHARACTER).sum(1)
        size = log_size(sample.records["moments"])

        comparisons = {}
        for (name, cells), ratio, shared in zip(people.items(), ratios * trust, shared_counts, strict=True):
            comparisons[name] = WriterComparison(
                log10_lr=float(ratio),
                size_change=size - log_size(cells["moments"]),
                true_size=bool(cells["true_size"].all()),
                remarks=f"Compared {counted(shared, 'cell')} of {len(sample.records)}",
                doubt="" if shared else f"These are not the characters that {name} enrolled",
            )
        return comparisons

    def may_be_upside_down(self, sample: CharactersSample, names: Sequence[str]) -> bool:
        """Tell whether a half turn makes the cells look more like the characters of the first few people."""
        turned = sample.records.copy()
        turned["direction"] = half_turned(turned["direction"])
        enrolled = np.concatenate([self._enrolled_cells(name) for name in names[:PEOPLE_FOR_TURN_TEST]])
        alike = likeness(Rows.of([sample.records, turned]), Rows.of([enrolled]))
        upright_likeness, turned_likeness = alike.max(2).mean(1)
        return bool(turned_likeness > upright_likeness)

    def is_copy(self, sample: CharactersSample, name: str) -> bool:
        """Tell whether most cells repeat cells of the person's references, be it of one or of several."""
        copied = np.zeros(len(sample.records), bool)
        for reference_id, template in self.gallery.templates(name).items():
            read_image = partial(self.gallery.image, reference_id)
            copied |= _copied_cells(sample, np.frombuffer(template.body, CELL), read_image)
        return bool(copied.mean() > COPIED_SHARE)

    def trace_body(self, sample: CharactersSample) -> bytes:
        """Return the row's image file, which is smaller than its records."""
        return sample.image()

    def has_strokes_of(self, sample: CharactersSample, trace_body: bytes) -> bool:
        """Tell whether most cells repeat the row that `trace_body` was kept of."""
        copied = _copied_cells(sample, self.sample_in(trace_body).records, lambda: trace_body)
        return bool(copied.mean() > COPIED_SHARE)

    def panels(self, sample: CharactersSample, name: str | None) -> list[Panel]:
        """Draw the cells, and each over its counterpart among this person's."""
        panels = [draw_cells(sample.scanned, sample.mended)]
        if name:
            enrolled = self._enrolled_cells(name)
            if len(enrolled):
                panels.append(draw_overlay(sample.records, enrolled))
        return panels
