"""Whether a signature or other writing was really written anew. No hand repeats itself exactly."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from edge.document.findings import Doubt, DoubtCode, Finding, Reason
from edge.document.records import Records
from edge.errors import Unreadable
from edge.judges.base import Trace
from edge.judges.copy_search import ANY_LIKENESS, find_original, numbered
from edge.judges.signature.copies import ALIKE_KEYS, CopyShape, copy_key
from edge.runtime.worker import still_working
from edge.store.seen import Accepted
from edge.verdict import Kind

DERIVED_AT_ONCE = 100  # images whose traces are stored in one transaction
MOST_COPY_TESTS_KEPT = 16  # for `may_repeat`; each holds the arrays of one piece of writing

type IsCopy = Callable[[bytes], bool]
"""Tells whether the writing in question has the strokes of the `Trace` with this body."""


class _Earlier(NamedTuple):
    """Writing that came earlier in the same document."""

    page: int
    kind: Kind
    trace: Trace


class _Searched(NamedTuple):
    """Writing that was sought among what the desk had accepted of one person."""

    name: str
    kind: Kind
    key: bytes
    is_copy: IsCopy | None
    """None where it was not kept, to save memory."""

    def may_be_among(self, accepted: Sequence[Accepted]) -> bool:
        """Whether it is a copy of any of these, or may be because that cannot be tested."""
        own = [writing for writing in accepted if writing.name == self.name and writing.kind == self.kind]
        is_copy = self.is_copy
        if is_copy is None:
            return bool(own)
        keys = numbered([writing.key for writing in own])
        original = find_original(self.key, keys, lambda index: is_copy(own[index].body), _least_likeness(self.kind))
        return original is not None


def _copy_test(strokes: CopyShape) -> IsCopy:
    """The body of a signature's trace is its image file."""
    return lambda image: strokes.is_copy_of(CopyShape.of_file(image))


def _needs_checking(finding: Finding) -> bool:
    """Only ink that could help a document pass. A signature that fails anyway keeps its own verdict."""
    if finding.reason == Reason.SET_ASIDE:
        return finding.workings.comparison is not None and finding.workings.comparison.fits
    if finding.reason == Reason.PRESENT:
        # Two or three letters can repeat themselves by chance.
        return finding.place is not None and finding.place.field.rule != "initials"
    return finding.reason in (Reason.FITS, Reason.UNCLEAR)


class Originality:
    """Checks the writing in one document, in order, against all that the desk knows and against itself."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._earlier: list[_Earlier] = []
        self._searched: list[_Searched] = []

    def may_repeat(self, accepted: Sequence[Accepted]) -> bool:
        """Whether any writing that was checked may be a copy of these, which the desk had not accepted by then."""
        return any(searched.may_be_among(accepted) for searched in self._searched)

    def checked(self, finding: Finding, page: int) -> Finding:
        """Return the finding with its trace, and with a doubt if its writing is a repeat or a copy.

        A signature without a sample is checked too, but gets no trace, so nothing later can be compared with it.
        """
        if not _needs_checking(finding):
            return finding
        signature = finding.workings.questioned
        strokes = None
        if signature:
            strokes = CopyShape(signature.ink)
            key = strokes.key
            is_copy = _copy_test(strokes)
            if finding.sample:
                finding = replace(finding, trace=Trace(key, finding.sample))
        elif finding.trace and finding.workings.is_copy_of:
            key = finding.trace.key
            is_copy = finding.workings.is_copy_of
        else:
            return finding

        doubt = (
            self._accepted_before(finding, key, is_copy)
            or self._among_references(finding, strokes)
            or self._in_this_document(finding.kind, key, is_copy)
        )
        if finding.trace:
            self._earlier.append(_Earlier(page, finding.kind, finding.trace))
        return finding.doubted(doubt) if doubt else finding

    def _accepted_before(self, finding: Finding, key: bytes, is_copy: IsCopy) -> Doubt | None:
        if not finding.candidates:
            return None
        name = finding.candidates[0].name
        kept_test = is_copy if len(self._searched) < MOST_COPY_TESTS_KEPT else None
        self._searched.append(_Searched(name, finding.kind, key, kept_test))
        self._derive_handed_back(name, finding.kind)
        seen = self._records.seen

        def is_copy_of(sighting_id: int) -> bool:
            candidate = seen.get(sighting_id)
            return candidate is not None and is_copy(candidate.body)

        original = find_original(key, seen.keys(name, finding.kind), is_copy_of, _least_likeness(finding.kind))
        sighting = None if original is None else seen.get(original)
        if sighting is None:
            return None
        noun = "signature" if finding.kind == "signature" else "writing"
        text = f"This very {noun} was accepted on an earlier sheet (verdict {sighting.verdict_id})"
        return Doubt(DoubtCode.REPEAT, text, sighting.verdict_id)

    def _derive_handed_back(self, name: str, kind: Kind) -> None:
        """The console hands back images, whose traces are derived when they are first needed."""
        seen = self._records.seen
        while images := seen.underived(name, kind, DERIVED_AT_ONCE):
            seen.set_derived({sighting: self._trace_of(kind, image) for sighting, image in images.items()})
            still_working()

    def _trace_of(self, kind: Kind, image: bytes) -> Trace | None:
        try:
            if kind == "signature":
                return Trace(copy_key(image), image)
            judge = self._records.writer_judge(kind)
            return judge.trace_of(judge.sample_in(image))
        except Unreadable, OSError:
            return None

    def _among_references(self, finding: Finding, strokes: CopyShape | None) -> Doubt | None:
        """For signatures. The other kinds' judges have looked there themselves."""
        comparison = finding.workings.comparison
        if comparison is None:
            return None
        original = self._records.signature_judge.copied_reference(comparison, strokes)
        if original is None:
            return None
        text = f"A copy of one of {comparison.person.name}'s references: no hand repeats itself so exactly"
        return Doubt(DoubtCode.COPY, text, original=original)

    def _in_this_document(self, kind: Kind, key: bytes, is_copy: IsCopy) -> Doubt | None:
        same_kind = [earlier for earlier in self._earlier if earlier.kind == kind]
        keys = numbered([earlier.trace.key for earlier in same_kind])
        original = find_original(key, keys, lambda index: is_copy(same_kind[index].trace.body), _least_likeness(kind))
        if original is None:
            return None
        other = "another signature" if kind == "signature" else "the writing"
        text = f"A copy of {other} on page {same_kind[original].page}: no hand repeats itself so exactly"
        return Doubt(DoubtCode.COPY, text)


def _least_likeness(kind: Kind) -> float:
    """A part of a page may be copied too, so for other writing than signatures the nearest are always tried."""
    return ALIKE_KEYS if kind == "signature" else ANY_LIKENESS
