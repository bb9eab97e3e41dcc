"""Go from a page to a verdict on its writer, in the same steps for handwriting and for characters."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from edge.arrays import Array, Colour
from edge.errors import Refused
from edge.inference import shipped
from edge.judges.base import Judgement, PageJudge, Trace
from edge.judges.odds import Thresholds, ranked, search_reason
from edge.judges.picture import Panel, fitted, side_by_side, with_boxes
from edge.judges.writers.lifting import LiftedText, from_reference, lift
from edge.judges.writers.printed import PRINT_NETWORK
from edge.judges.writers.tables import tables_version
from edge.judges.writers.wording import in_words
from edge.page.sheet import Page
from edge.verdict import Candidate, Outcome, Region, Verdict

SHORTLIST = 30  # people whom a search compares in full
MOST_REFERENCES = 8  # of one person; the newest are used
UPSIDE_DOWN_COST = 0.5  # log10 of the odds against a sheet being fed that way
ALWAYS_NOTABLE = 3.3  # a log10 ratio that no search, however large, puts down to chance
SUSPICIOUS_SIZE_CHANGE = 0.25  # log of the ratio of sizes from which an unknown resolution may be to blame

SHOWN_REFERENCES = 3  # in an explanation
REFERENCE_WIDTH = 520  # pixels of the explanation
REFERENCE_HEIGHT = 300


class WritingSample(Protocol):
    """What a judge has measured of one piece of writing."""

    @property
    def key(self) -> Array:
        """An int8 vector that is alike for writing by one hand, for a quick search."""

    def image(self) -> bytes:
        """Return the writing as an image file that can be kept as a reference."""


@dataclass(frozen=True)
class WriterComparison:
    """How a sample compares with the references of one person."""

    log10_lr: float
    size_change: float
    """The log of the writing's size over the references'."""
    true_size: bool
    """Whether the references' resolution was known."""
    remarks: str = ""
    """Details for the verdict's reason."""
    doubt: str = ""
    """Why no firm verdict can be given, whatever the ratio."""


type Comparisons = dict[str, WriterComparison]
"""By the name of the person."""


class _Compared[Sample](NamedTuple):
    sample: Sample
    comparisons: Comparisons


class _Ruling(NamedTuple):
    outcome: Outcome
    reason: str


def _best_ratio(comparisons: Comparisons) -> float:
    return max((comparison.log10_lr for comparison in comparisons.values()), default=0)


def _fits_better_turned(upright: Comparisons, turned: Comparisons) -> bool:
    return _best_ratio(turned) - UPSIDE_DOWN_COST > max(_best_ratio(upright), 0)


class WriterJudge[Sample: WritingSample](PageJudge):
    """Lifts the writing, tries it either way up, and decides. A subclass measures and compares its own kind."""

    thresholds: ClassVar[Thresholds]
    boxed: ClassVar[bool]
    """Whether the writing may stand in small boxes."""
    missing_reason: ClassVar[str]
    """What to say of a page without such writing."""

    @abstractmethod
    def describe(self, writing: LiftedText) -> Sample | None:
        """Measure the writing as it was scanned. Return None if it holds nothing of this kind."""

    def describe_questioned(self, writing: LiftedText, claim: str | None) -> Sample | None:
        """Measure writing that is to be judged. Unlike a reference, it may be repaired first."""
        return self.describe(writing)

    @abstractmethod
    def sample_in(self, image: bytes) -> Sample:
        """Return the sample whose `image` this is. Raises Unreadable if it holds none."""

    @abstractmethod
    def compare(self, sample: Sample, names: Sequence[str]) -> Comparisons:
        """Compare the sample with each of these people who has references."""

    @abstractmethod
    def may_be_upside_down(self, sample: Sample, names: Sequence[str]) -> bool:
        """Guess quickly whether a half turn would help. This spares most strangers' pages a second reading."""

    @abstractmethod
    def too_little(self, sample: Sample) -> str:
        """Return why this is too little writing to enrol or for a firm verdict, or an empty string."""

    @abstractmethod
    def is_copy(self, sample: Sample, name: str) -> bool:
        """Tell whether these are the very strokes of one of the person's references."""

    @abstractmethod
    def trace_body(self, sample: Sample) -> bytes:
        """Return the little that `has_strokes_of` needs to know this writing again."""

    @abstractmethod
    def has_strokes_of(self, sample: Sample, trace_body: bytes) -> bool:
        """Tell whether these are the very strokes of an earlier sample."""

    @abstractmethod
    def panels(self, sample: Sample, name: str | None) -> list[Panel]:
        """Draw what was measured, and how it compares with this person's references."""

    def trace_of(self, sample: Sample) -> Trace:
        """Return what to remember of accepted writing, so that a copy of it is recognised."""
        return Trace(sample.key.tobytes(), self.trace_body(sample))

    def template_version(self) -> str:
        """Return the version of the fitted tables, which are all that a template depends on."""
        return tables_version(self.kind)

    def version(self) -> str:
        """Return the versions of the tables, the decision network and the network that finds print."""
        decision = shipped(f"{self.kind}-decision")
        return f"{self.template_version()}-{decision.version}-{shipped(PRINT_NETWORK).version}"

    def records_in_use(self, name: str, dtype: np.dtype) -> Array:
        """Return the records in the templates of a person's newest references, as one array."""
        templates = list(self.gallery.templates(name).values())[-MOST_REFERENCES:]
        return np.frombuffer(b"".join(template.body for template in templates), dtype)

    def references(self, page: Page, name: str) -> list[bytes]:
        """Return the page's writing as one reference, the same way up as the person's others.

        Raises Refused if there is none or too little, if the scan is poor, or if it is enrolled already.
        """
        writing = lift(page, self.boxed)
        sample = self.describe(writing) if writing else None
        if not writing or not sample:
            raise Refused(self.missing_reason)
        if reason := self.too_little(sample) or writing.scan_fault():
            raise Refused(reason)
        if not self.gallery.templates(name):
            return [sample.image()]

        turned = self.describe(writing.upside_down())
        if self.is_copy(sample, name) or (turned and self.is_copy(turned, name)):
            raise Refused(f"This is a duplicate of a reference that {name} already has")
        if turned and _fits_better_turned(self.compare(sample, [name]), self.compare(turned, [name])):
            return [turned.image()]
        return [sample.image()]

    def check(self, page: Page, claim: str | None) -> Judgement:
        """Judge the writing on a page against the claim or, without one, against everybody."""
        writing = lift(page, self.boxed)
        upright = self.describe_questioned(writing, claim) if writing else None
        if not writing or not upright:
            missing = Verdict(kind=self.kind, claim=claim, verdict="missing", reason=self.missing_reason)
            return Judgement(missing, lambda: side_by_side([[(self.missing_reason, with_boxes(page.grey, []))]]))

        sample, comparisons = self._compare_either_way_up(writing, upright, claim)
        candidates = ranked({name: comparison.log10_lr for name, comparison in comparisons.items()})
        ruling = self._rule_on_claim(claim, candidates, comparisons) if claim else self._rule_on_search(candidates)
        best_name = candidates[0].name if candidates else None
        if best_name:
            ruling = self._overrule(ruling, writing, sample, best_name, comparisons[best_name])

        verdict = Verdict(
            kind=self.kind,
            claim=claim,
            verdict=ruling.outcome,
            log10_lr=candidates[0].log10_lr if candidates else None,
            reason=ruling.reason,
            candidates=candidates,
            regions=[Region(box=page.in_file(writing.box))],
        )
        judgement = Judgement(verdict, partial(self._explain, page, writing, sample, best_name), sample.image)
        if ruling.outcome == "match":
            judgement.trace = self.trace_of(sample)
            judgement.is_copy_of = partial(self.has_strokes_of, sample)
        return judgement

    def _compare_with_likely(self, sample: Sample, claim: str | None) -> Comparisons:
        names = [claim] if claim else self.gallery.nearest(sample.key, SHORTLIST)
        return self.compare(sample, names)

    def _compare_either_way_up(self, writing: LiftedText, upright: Sample, claim: str | None) -> _Compared[Sample]:
        """Compare the sample as it lies and, if that gives no match, upside down. Return the better way."""
        comparisons = self._compare_with_likely(upright, claim)
        as_it_lies = _Compared(upright, comparisons)
        if not comparisons or _best_ratio(comparisons) >= self.thresholds.match:
            return as_it_lies
        if not self.may_be_upside_down(upright, list(comparisons)):
            return as_it_lies
        turned = self.describe_questioned(writing.upside_down(), claim)
        if not turned:
            return as_it_lies
        turned_comparisons = self._compare_with_likely(turned, claim)
        if not _fits_better_turned(comparisons, turned_comparisons):
            return as_it_lies
        discounted = {
            name: replace(comparison, log10_lr=comparison.log10_lr - UPSIDE_DOWN_COST)
            for name, comparison in turned_comparisons.items()
        }
        return _Compared(turned, discounted)

    def _rule_on_claim(self, claim: str, candidates: list[Candidate], comparisons: Comparisons) -> _Ruling:
        if not candidates:
            return _Ruling("unknown", f"{claim} has no {self.kind} reference")
        log10_lr = candidates[0].log10_lr
        reason = in_words(log10_lr)
        if remarks := comparisons[claim].remarks:
            reason += f". {remarks}"
        return _Ruling(self.thresholds.of_claim(log10_lr), reason)

    def _rule_on_search(self, candidates: list[Candidate]) -> _Ruling:
        searched = self.gallery.size()
        outcome = self.thresholds.of_search(candidates, searched)
        # Among N people, somebody is likely to fit a stranger with a ratio of N.
        ratio_by_chance = min(math.log10(max(searched, 1)), ALWAYS_NOTABLE)
        if candidates and candidates[0].log10_lr < ratio_by_chance:
            outcome = "unknown"
        reason = search_reason(outcome, candidates)
        if outcome != "unknown":
            reason += f". {in_words(candidates[0].log10_lr)}"
        return _Ruling(outcome, reason)

    def _overrule(
        self, ruling: _Ruling, writing: LiftedText, sample: Sample, name: str, comparison: WriterComparison
    ) -> _Ruling:
        """Return the ruling by the ratio, unless a copy, too little writing or a poor scan speaks against it."""
        if ruling.outcome == "unknown":
            return ruling
        if ruling.outcome != "suspect" and self.is_copy(sample, name):
            return _Ruling("review", f"A copy of one of {name}'s references: no hand repeats itself so exactly")
        if doubt := self.too_little(sample) or comparison.doubt:
            return _Ruling("review", doubt)
        if ruling.outcome != "suspect":
            return ruling

        if fault := writing.scan_fault():
            return _Ruling("unreadable", fault)
        sizes_are_known = writing.true_size and comparison.true_size
        if abs(comparison.size_change) > SUSPICIOUS_SIZE_CHANGE and not sizes_are_known:
            reason = "The writing differs in size from the references, and a file does not give its resolution"
            return _Ruling("review", reason)
        return ruling

    def _explain(self, page: Page, writing: LiftedText, sample: Sample, name: str | None) -> Colour:
        reference_ids = list(self.gallery.templates(name)) if name else []
        references: list[Panel] = []
        for reference_id in reference_ids[-SHOWN_REFERENCES:]:
            if image := self.gallery.image(reference_id):
                grey = np.where(from_reference(image).mask, np.uint8(0), np.uint8(255))
                picture, _ = fitted(grey, REFERENCE_WIDTH, REFERENCE_HEIGHT)
                references.append(("Reference", picture))
        whole_page = [("Page", with_boxes(page.grey, [writing.box]))]
        return side_by_side([whole_page, self.panels(sample, name), references])
