"""Which writing of a document may become a reference, should a person accept the document."""

from collections import defaultdict
from typing import NamedTuple

from edge.document.findings import Circumstances, DoubtCode, Finding, Reason
from edge.verdict import Kind

# A `Comparison.unlikeness` that most honest signatures stay under, and strangers' hardly do. It depends on the
# signature network.
MOST_UNLIKENESS_OF_REFERENCE = 0.4
_NO_WRITING = (Reason.EMPTY, Reason.BROKEN)


class _Writing(NamedTuple):
    """Ink in a place where the claimant writes."""

    number: int
    kind: Kind
    reason: Reason
    name: str | None
    """Whose reference it could be; None if nobody's."""
    log10_lr: float


def could_be_reference(finding: Finding) -> bool:
    """Whether it was wholly lifted, and at least resembles the person. The finding must have its workings."""
    is_doubted = any(doubt.code != DoubtCode.NEVER_RED for doubt in finding.doubts)
    if not finding.is_claimants or not finding.candidates or is_doubted:
        return False
    comparison = finding.workings.comparison
    if comparison and finding.reason in (Reason.UNCLEAR, Reason.DIFFERS):
        return comparison.unlikeness < MOST_UNLIKENESS_OF_REFERENCE
    return finding.reason in (Reason.FITS, Reason.UNCLEAR, Reason.DIFFERS)


class ReferenceChoice:
    """Is shown a document's findings, and chooses at most one for each person."""

    def __init__(self) -> None:
        self._writings: list[_Writing] = []
        self._holds_a_copy = False

    def add(self, number: int, finding: Finding) -> None:
        """Take the finding with this number in the document. It must have its workings."""
        if any(doubt.code in (DoubtCode.COPY, DoubtCode.REPEAT) for doubt in finding.doubts):
            self._holds_a_copy = True
        if finding.is_claimants and finding.reason not in _NO_WRITING:
            name = finding.candidates[0].name if could_be_reference(finding) else None
            self._writings.append(_Writing(number, finding.kind, finding.reason, name, finding.log10_lr or 0))

    def chosen(self, circumstances: Circumstances) -> set[int]:
        """Return the numbers of the chosen findings. A document with a copy, or disputed claims, gives none."""
        if self._holds_a_copy or circumstances.dispute:
            return set()
        writings = [writing for writing in self._writings if writing.kind == circumstances.kind]
        matches = defaultdict[str, list[_Writing]](list)
        for writing in writings:
            if writing.name and writing.reason == Reason.FITS:
                matches[writing.name].append(writing)
        if matches:
            return {max(own, key=lambda writing: writing.log10_lr).number for own in matches.values()}
        return _vouched_for(writings, circumstances)


def _vouched_for(writings: list[_Writing], circumstances: Circumstances) -> set[int]:
    """Writing that did not match is the claimant's only if accepting the document can mean no other."""
    if not circumstances.claim or circumstances.account:
        return set()
    with_a_say = [writing for writing in writings if writing.reason != Reason.SET_ASIDE]
    if len(with_a_say) != 1:
        return set()
    [only] = with_a_say
    # Beside a signature that was set aside, one that differs may be the witness's.
    may_be_anothers = only.reason == Reason.DIFFERS and len(writings) > 1
    return {only.number} if only.name == circumstances.claim and not may_be_anothers else set()
