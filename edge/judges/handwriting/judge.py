"""The verdict on a page of handwriting."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Mask
from edge.errors import Unreadable
from edge.features.hand_measures import MEASURES, HandGeometry
from edge.features.vlad import unit
from edge.inference import shipped
from edge.judges.handwriting import evidence, explanation
from edge.judges.handwriting.evidence import TRAITS, Profiles
from edge.judges.handwriting.hand import HAND, Spots, bare_hand, key_of, raw_styles, read, whitened, with_styles
from edge.judges.odds import Thresholds
from edge.judges.picture import Panel
from edge.judges.writers.fuzzy import remarks
from edge.judges.writers.judge import WriterComparison, WriterJudge
from edge.judges.writers.lifting import LiftedText, from_reference, to_reference
from edge.judges.writers.tables import shipped_tables
from edge.store.gallery import Template

LEAST, FIRM, ENOUGH = 150, 900, 8000  # points of outline: a letter or two, three words, three lines
REFERENCE_BYTES = 22_000
TURNED_LIKENESS = 0.3
HEIGHT = MEASURES.index("letter height")
ANCHORED = np.dtype([(name, HAND[name]) for name in ("anchors", "places")])


@dataclass(frozen=True)
class Script:
    writing: LiftedText
    hand: Array
    spots: Spots
    survey: HandGeometry
    hinges: Array

    @property
    def key(self) -> Array:
        return key_of(self.hand)

    def image(self) -> bytes:
        """As many lines from the top as fit a small file."""
        mask = self.writing.mask
        while len(image := to_reference(mask, self.writing.trusted)) > REFERENCE_BYTES and len(mask) > 100:
            mask = mask[: _between_lines(mask, REFERENCE_BYTES / len(image))]
        return image


def _between_lines(mask: Mask, share: float) -> int:
    """The emptiest row shortly before `share` of the ink has passed."""
    profile = np.count_nonzero(mask, axis=1)
    end = int(np.clip(np.searchsorted(profile.cumsum(), share * profile.sum()), 100, len(mask) - 1))
    return end - int(profile[end : max(end - 130, end // 2) : -1].argmin())


def script_of(writing: LiftedText) -> Script | None:
    tables, reading = shipped_tables("handwriting")[0], read(writing.mask)
    if not reading:
        return None
    raw, spots = raw_styles(reading, tables)
    hand = with_styles(bare_hand(reading, spots, tables, writing.trusted), raw, tables)
    return Script(writing, hand, spots, reading.survey, raw["hinges"])


class HandwritingJudge(WriterJudge[Script]):
    kind = "handwriting"
    thresholds = Thresholds(match=1.5, suspect=-1.5, per_tenfold=0.7)
    boxed = False
    nothing = "There is no handwriting on this page"

    def sample_in(self, image: bytes) -> Script:
        script = script_of(from_reference(image))
        if not script:
            raise Unreadable("The reference holds no handwriting")
        return script

    def template(self, image: bytes) -> Template:
        script = self.sample_in(image)
        return Template(script.key.tobytes(), script.hand.tobytes())

    def describe(self, writing: LiftedText, claim: str | None) -> Script | None:
        script = script_of(writing)
        return script if script and script.hand["amount"] >= LEAST else None

    def too_little(self, sample: Script) -> str:
        return "There is too little handwriting: it takes a few words" if sample.hand["amount"] < FIRM else ""

    def _hands(self, name: str) -> Array:
        return np.frombuffer(b"".join(self.bodies(name)), HAND)

    def advice(self, name: str) -> str:
        return "Add a few more lines for firmer verdicts." if self._hands(name)["amount"].sum() < ENOUGH else ""

    def weigh(self, sample: Script, names: Sequence[str]) -> dict[str, WriterComparison]:
        people = {name: hands for name in names if len(hands := self._hands(name))}
        if not people:
            return {}
        ours = Profiles.of(sample.hand[None])
        theirs = Profiles.of(np.concatenate(list(people.values()))).pooled([len(hands) for hands in people.values()])
        network, differences = shipped("handwriting-decision"), evidence.trait_differences(ours, theirs)[0]
        ranges = json.loads(network.metadata["traits"])  # the selected ones, and how far one hand's pages differ
        selected = np.array([TRAITS.index(trait) for trait in ranges])
        (ratios,) = network(evidence.network_input(evidence.style_evidence(ours, theirs)[0], differences, selected))
        usual, rare = np.array(list(ranges.values())).T
        unlikeness = ((differences[:, selected] - usual) / (rare - usual)).clip(0, 1)
        growth = ours.measures[0, HEIGHT] - theirs.measures[:, HEIGHT]
        return {
            name: WriterComparison(
                float(ratios[at]),
                float(growth[at]),
                bool(hands["true_size"].all()),
                remarks(dict(zip(ranges, unlikeness[at], strict=True))),
            )
            for at, (name, hands) in enumerate(people.items())
        }

    def may_be_upside_down(self, sample: Script, names: Sequence[str]) -> bool:
        """A half turn shifts the hinge histogram by half its bins. Does that bring it nearer to anybody's?"""
        turned = np.roll(sample.hinges.reshape(-1, 16, 16), 8, axis=(1, 2)).ravel()
        ours = whitened(np.array([sample.hinges, turned]), shipped_tables(self.kind)[0], "hinges")
        theirs = unit(np.concatenate([self._hands(name)["hinges"] for name in names]).astype(np.float32))
        upright, other = (unit(ours) @ theirs.T).max(1, initial=-1)
        return bool(other > max(upright, TURNED_LIKENESS) or np.linalg.norm(ours[1]) < 0.9 * np.linalg.norm(ours[0]))

    def is_copy(self, sample: Script, name: str) -> bool:
        hands = (np.frombuffer(template.body, HAND)[0] for template in self.gallery.templates(name).values())
        return any(evidence.share_copied(sample.spots, hand) >= evidence.COPIED for hand in hands)

    def trace_body(self, sample: Script) -> bytes:
        return np.array((sample.hand["anchors"], sample.hand["places"]), ANCHORED).tobytes()

    def has_strokes_of(self, sample: Script, trace_body: bytes) -> bool:
        return evidence.share_copied(sample.spots, np.frombuffer(trace_body, ANCHORED)[0]) >= evidence.COPIED

    def panels(self, sample: Script, name: str | None) -> list[Panel]:
        return explanation.panels(sample.writing.mask, sample.survey)
