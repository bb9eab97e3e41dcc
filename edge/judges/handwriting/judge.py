"""The judge of handwritten pages."""

import json
from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.errors import Unreadable
from edge.features.contours import HINGE_BINS
from edge.features.hand_measures import MEASURES
from edge.features.vlad import unit
from edge.inference import shipped
from edge.judges.handwriting.copies import ANCHORS_ALONE, anchors_of, is_copy_of
from edge.judges.handwriting.evidence import TRAITS, Profiles, network_input, style_evidence, trait_differences
from edge.judges.handwriting.explanation import draw_geometry
from edge.judges.handwriting.hand import HAND, whitened
from edge.judges.handwriting.sample import HandwritingSample, sample_of
from edge.judges.odds import Thresholds
from edge.judges.picture import Panel
from edge.judges.writers.judge import Comparisons, WriterComparison, WriterJudge
from edge.judges.writers.lifting import LiftedText, from_reference
from edge.judges.writers.tables import shipped_tables
from edge.judges.writers.wording import name_differences
from edge.store.gallery import Template

# Amounts of text, in points of outline.
LEAST_TEXT = 150  # a letter or two; less is no handwriting at all
FIRM_TEXT = 900  # three words; less gives no firm verdict
ADVISED_TEXT = 8000  # three lines; with less enrolled, the user is asked for more

# Signs that a page lies upside down, in its hinges after a half turn.
TURNED_LIKENESS = 0.3  # their cosine with somebody's
TURNED_ODDNESS = 0.9  # their distance from the usual hand, over that before the turn

_LETTER_HEIGHT = MEASURES.index("letter height")


class HandwritingJudge(WriterJudge[HandwritingSample]):
    """Compares the styles and an examiner's measures of a page with those of each person's pooled pages."""

    kind = "handwriting"
    thresholds = Thresholds(match=1.5, suspect=-1.5, per_tenfold=0.7)
    boxed = False
    missing_reason = "There is no handwriting on this page"

    def _hands(self, name: str) -> Array:
        return self.records_in_use(name, HAND)

    def sample_in(self, image: bytes) -> HandwritingSample:
        """Measure a reference's image file. Raises Unreadable if it holds no handwriting."""
        sample = sample_of(from_reference(image))
        if not sample:
            raise Unreadable("The reference holds no handwriting")
        return sample

    def template(self, image: bytes) -> Template:
        """Return a reference's search key and its HAND record."""
        sample = self.sample_in(image)
        return Template(sample.key.tobytes(), sample.hand.tobytes())

    def describe(self, writing: LiftedText) -> HandwritingSample | None:
        """Measure the writing. Return None if it is less than a letter or two."""
        sample = sample_of(writing)
        if not sample or sample.hand["amount"] < LEAST_TEXT:
            return None
        return sample

    def too_little(self, sample: HandwritingSample) -> str:
        """Return a reason if the sample has under about three words, or else an empty string."""
        if sample.hand["amount"] < FIRM_TEXT:
            return "There is too little handwriting: it takes a few words"
        return ""

    def advice(self, name: str) -> str:
        """Ask for more while the person has under about three lines enrolled."""
        if self._hands(name)["amount"].sum() < ADVISED_TEXT:
            return "Add a few more lines for firmer verdicts."
        return ""

    def compare(self, sample: HandwritingSample, names: Sequence[str]) -> Comparisons:
        """Compare the page with the pooled pages of each of these people who has references."""
        people = {name: self._hands(name) for name in names}
        people = {name: hands for name, hands in people.items() if len(hands)}
        if not people:
            return {}
        questioned = Profiles.of(sample.hand[None])
        pages = Profiles.of(np.concatenate(list(people.values())))
        enrolled = pages.pooled([len(hands) for hands in people.values()])

        network = shipped("handwriting-decision")
        # The traits that the network takes, each with a usual and a rare difference between one hand's pages.
        ranges = json.loads(network.metadata["traits"])
        selected = np.array([TRAITS.index(trait) for trait in ranges])
        styles = style_evidence(questioned, enrolled)[0]
        differences = trait_differences(questioned, enrolled)[0]
        (ratios,) = network(network_input(styles, differences, selected))

        usual, rare = np.array(list(ranges.values())).T
        unlikeness = ((differences[:, selected] - usual) / (rare - usual)).clip(0, 1)
        size_changes = questioned.measures[0, _LETTER_HEIGHT] - enrolled.measures[:, _LETTER_HEIGHT]
        return {
            name: WriterComparison(
                log10_lr=float(ratios[index]),
                size_change=float(size_changes[index]),
                true_size=bool(hands["true_size"].all()),
                remarks=name_differences(dict(zip(ranges, unlikeness[index], strict=True))),
            )
            for index, (name, hands) in enumerate(people.items())
        }

    def may_be_upside_down(self, sample: HandwritingSample, names: Sequence[str]) -> bool:
        """Tell whether a half turn brings the hinges nearer to these people's, or to the usual hand."""
        histograms = sample.raw_hinges.reshape(-1, HINGE_BINS, HINGE_BINS)
        raw_turned = np.roll(histograms, HINGE_BINS // 2, axis=(1, 2)).ravel()
        upright, turned = whitened(np.array([sample.raw_hinges, raw_turned]), shipped_tables(self.kind), "hinges")
        if np.linalg.norm(turned) < TURNED_ODDNESS * np.linalg.norm(upright):
            return True
        enrolled = unit(np.concatenate([self._hands(name)["hinges"] for name in names]).astype(np.float32))
        upright_likeness = (enrolled @ unit(upright)).max(initial=-1)
        turned_likeness = (enrolled @ unit(turned)).max(initial=-1)
        return bool(turned_likeness > max(upright_likeness, TURNED_LIKENESS))

    def is_copy(self, sample: HandwritingSample, name: str) -> bool:
        """Tell whether the page repeats any of the person's references, however old."""
        templates = self.gallery.templates(name).values()
        return any(is_copy_of(sample.shapes, np.frombuffer(template.body, HAND)[0]) for template in templates)

    def trace_body(self, sample: HandwritingSample) -> bytes:
        """Return the page's anchors and their places."""
        return anchors_of(sample.hand).tobytes()

    def has_strokes_of(self, sample: HandwritingSample, trace_body: bytes) -> bool:
        """Tell whether the page repeats the one that `trace_body` was kept of."""
        return is_copy_of(sample.shapes, np.frombuffer(trace_body, ANCHORS_ALONE)[0])

    def panels(self, sample: HandwritingSample, name: str | None) -> list[Panel]:
        """Draw the lines and strokes that were measured."""
        return draw_geometry(sample.writing.mask, sample.geometry)
