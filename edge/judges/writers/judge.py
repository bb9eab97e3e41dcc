"""From a page to a verdict, in the same steps for handwriting and for characters."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Protocol

from edge.arrays import Array
from edge.errors import Refused
from edge.inference import shipped
from edge.judges.base import Judgement, PageJudge, Trace
from edge.judges.odds import Thresholds, ranked, search_reason
from edge.judges.picture import Panel, fitted, side_by_side, with_boxes
from edge.judges.writers.fuzzy import in_words
from edge.judges.writers.lifting import LiftedText, lift
from edge.judges.writers.tables import shipped_tables
from edge.page.reference import from_image
from edge.page.sheet import Page
from edge.verdict import Candidate, Outcome, Region, Verdict

SHORTLIST = 30
MOST_REFERENCES = 8  # the newest are used
UPSIDE_DOWN = 0.5  # log10 of the odds against a sheet being fed that way
ALWAYS_NOTABLE = 3.3  # a log10 ratio that no search, however large, puts down to chance
OTHER_SCALE = 0.25  # log of the ratio of sizes from which an unknown resolution may be to blame


class WritingSample(Protocol):
    @property
    def key(self) -> Array: ...

    def image(self) -> bytes: ...


@dataclass(frozen=True)
class WriterComparison:
    log10_lr: float
    size_change: float
    """The log of the writing's size over the references'."""
    true_size: bool
    """Whether the references' resolution was known."""
    remarks: str = ""
    doubt: str = ""
    """Why no firm verdict can be given, whatever the ratio."""


class WriterJudge[S: WritingSample](PageJudge):
    thresholds: ClassVar[Thresholds]
    boxed: ClassVar[bool]
    nothing: ClassVar[str]
    """The reason for `missing`."""

    @abstractmethod
    def describe(self, writing: LiftedText, claim: str | None) -> S | None:
        """None where there is nothing of this kind. With an empty claim it is meant as a reference."""

    @abstractmethod
    def sample_in(self, image: bytes) -> S:
        """The sample whose `image` this is. Raises Unreadable if it holds none."""

    @abstractmethod
    def weigh(self, sample: S, names: Sequence[str]) -> dict[str, WriterComparison]:
        """Against each of these people who has references."""

    @abstractmethod
    def may_be_upside_down(self, sample: S, names: Sequence[str]) -> bool:
        """A quick guess, which spares most strangers' pages a second reading."""

    @abstractmethod
    def is_copy(self, sample: S, name: str) -> bool:
        """Whether these are the very strokes of one of the person's references."""

    @abstractmethod
    def trace_body(self, sample: S) -> bytes:
        """The little that `has_strokes_of` needs to know this writing again."""

    @abstractmethod
    def has_strokes_of(self, sample: S, trace_body: bytes) -> bool:
        """Whether these are the very strokes of an earlier sample."""

    @abstractmethod
    def panels(self, sample: S, name: str | None) -> list[Panel]:
        """What was measured, and how it compares."""

    def trace_of(self, sample: S) -> Trace:
        return Trace(sample.key.tobytes(), self.trace_body(sample))

    def too_little(self, sample: S) -> str:
        return ""

    def template_version(self) -> str:
        return shipped_tables(self.kind)[1]

    def version(self) -> str:
        return "-".join(
            [self.template_version(), *(shipped(n).version for n in (f"{self.kind}-decision", "handwriting-print"))]
        )

    def bodies(self, name: str) -> list[bytes]:
        return [template.body for template in self.gallery.templates(name).values()][-MOST_REFERENCES:]

    def references(self, page: Page, name: str) -> list[bytes]:
        writing = lift(page, self.boxed)
        sample = self.describe(writing, "") if writing else None
        if not writing or not sample:
            raise Refused(self.nothing)
        if reason := self.too_little(sample) or writing.fault():
            raise Refused(reason)
        if self.bodies(name):
            turned = self.describe(writing.upside_down(), "")
            if any(self.is_copy(view, name) for view in (sample, turned) if view):
                raise Refused(f"This is a duplicate of a reference that {name} already has")
            # All of a person's references must lie the same way up.
            if turned and self._fits_better(self.weigh(turned, [name]), self.weigh(sample, [name])):
                sample = turned
        return [sample.image()]

    def _weighed(self, sample: S, claim: str | None) -> dict[str, WriterComparison]:
        return self.weigh(sample, [claim] if claim else self.gallery.nearest(sample.key, SHORTLIST))

    @staticmethod
    def _best(weighings: dict[str, WriterComparison]) -> float:
        return max((weighing.log10_lr for weighing in weighings.values()), default=0)

    def _fits_better(self, turned: dict[str, WriterComparison], upright: dict[str, WriterComparison]) -> bool:
        return self._best(turned) - UPSIDE_DOWN > max(self._best(upright), 0)

    def _either_way_up(
        self, writing: LiftedText, sample: S, claim: str | None
    ) -> tuple[S, dict[str, WriterComparison]]:
        weighings = self._weighed(sample, claim)
        doubtful = (
            weighings
            and self._best(weighings) < self.thresholds.match
            and self.may_be_upside_down(sample, list(weighings))
        )
        if doubtful and (turned := self.describe(writing.upside_down(), claim)):
            others = self._weighed(turned, claim)
            if self._fits_better(others, weighings):
                return turned, {name: replace(w, log10_lr=w.log10_lr - UPSIDE_DOWN) for name, w in others.items()}
        return sample, weighings

    def _of_search(self, candidates: list[Candidate]) -> Outcome:
        """Among N people, somebody is likely to fit a stranger with a ratio of N."""
        searched = self.gallery.size()
        if candidates and candidates[0].log10_lr < min(math.log10(max(searched, 1)), ALWAYS_NOTABLE):
            return "unknown"
        return self.thresholds.of_search(candidates, searched)

    def _guarded(
        self, outcome: Outcome, writing: LiftedText, sample: S, name: str, weighing: WriterComparison
    ) -> tuple[Outcome, str] | None:
        """What overrules the ratio."""
        if outcome in ("match", "review") and self.is_copy(sample, name):
            return "review", f"A copy of one of {name}'s references: no hand repeats itself so exactly"
        if outcome != "unknown" and (doubt := self.too_little(sample) or weighing.doubt):
            return "review", doubt
        if outcome != "suspect":
            return None
        if fault := writing.fault():
            return "unreadable", fault
        if abs(weighing.size_change) > OTHER_SCALE and not (writing.trusted and weighing.true_size):
            return "review", "The writing differs in size from the references, and a file does not give its resolution"
        return None

    def check(self, page: Page, claim: str | None) -> Judgement:
        writing = lift(page, self.boxed)
        found = self.describe(writing, claim) if writing else None
        if not writing or not found:
            missing = Verdict(kind=self.kind, claim=claim, verdict="missing", reason=self.nothing)
            return Judgement(missing, lambda: side_by_side([[(self.nothing, with_boxes(page.grey, []))]]))
        sample, weighings = self._either_way_up(writing, found, claim)
        candidates = ranked({name: weighing.log10_lr for name, weighing in weighings.items()})
        name, log10_lr = (candidates[0].name, candidates[0].log10_lr) if candidates else (None, None)
        outcome: Outcome
        if not claim:
            outcome = self._of_search(candidates)
            reason = search_reason(outcome, candidates)
            if outcome != "unknown":
                reason += f". {in_words(candidates[0].log10_lr)}"
        elif log10_lr is None:
            outcome, reason = "unknown", f"{claim} has no {self.kind} reference"
        else:
            outcome = self.thresholds.of_claim(log10_lr)
            reason = ". ".join(filter(None, [in_words(log10_lr), weighings[claim].remarks]))
        if name:
            outcome, reason = self._guarded(outcome, writing, sample, name, weighings[name]) or (outcome, reason)
        verdict = Verdict(
            kind=self.kind,
            claim=claim,
            verdict=outcome,
            log10_lr=log10_lr,
            reason=reason,
            candidates=candidates,
            regions=[Region(box=page.in_file(writing.box))],
        )
        judgement = Judgement(verdict, lambda: self._picture(page, writing, sample, name), sample.image)
        if outcome == "match":
            judgement.trace = self.trace_of(sample)
            judgement.is_copy_of = partial(self.has_strokes_of, sample)
        return judgement

    def _picture(self, page: Page, writing: LiftedText, sample: S, name: str | None) -> Array:
        images = [self.gallery.image(reference) for reference in list(self.gallery.templates(name or ""))[-3:]]
        greys = [(255 - 255 * from_image(image)[0]).astype("u1") for image in images if image]
        references = [("Reference", fitted(grey, 520, 300)[0]) for grey in greys]
        return side_by_side([[("Page", with_boxes(page.grey, [writing.box]))], self.panels(sample, name), references])
