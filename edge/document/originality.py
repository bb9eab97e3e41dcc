"""Whether a signature or other writing was really written anew. No hand repeats itself exactly."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from edge.document.findings import Doubt, DoubtCode, Finding, Reason
from edge.document.records import Records
from edge.errors import Unreadable
from edge.judges.base import Trace
from edge.judges.signature.copies import KEY_BYTES, Strokes, copy_key, likely_copies
from edge.verdict import Kind

IsCopy = Callable[[bytes], bool]
"""Tells whether the writing in question has the strokes of the `Trace` with this body."""


class _Earlier(NamedTuple):
    """Writing that came earlier in the same document."""

    page: int
    kind: Kind
    trace: Trace


def _needs_checking(finding: Finding) -> bool:
    """Only ink that could help a document pass. A signature that fails anyway keeps its own verdict."""
    if finding.reason == Reason.SET_ASIDE:
        return finding.workings.weighing is not None and finding.workings.weighing.fits
    if finding.reason == Reason.PRESENT:
        # Two or three letters can repeat themselves by chance.
        return finding.place is not None and finding.place.field.rule != "initials"
    return finding.reason in (Reason.FITS, Reason.UNCLEAR)


class Originality:
    """Checks the writing in one document, in order, against all that the desk knows and against itself."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._earlier: list[_Earlier] = []

    def checked(self, finding: Finding, page: int) -> Finding:
        """The finding with its trace, and with a doubt if its writing is a repeat or a copy."""
        if not _needs_checking(finding):
            return finding
        signature = finding.workings.questioned
        strokes = None
        is_copy: IsCopy
        if signature and finding.sample:
            strokes = own_strokes = Strokes(signature.ink)
            trace = Trace(strokes.key, finding.sample)
            is_copy = lambda image: own_strokes.is_copy_of(Strokes.of_file(image))  # noqa: E731
        elif finding.trace and finding.workings.is_copy_of:
            trace = finding.trace
            is_copy = finding.workings.is_copy_of
        else:
            return finding
        doubt = (
            self._accepted_before(finding, trace, is_copy)
            or self._among_references(finding, strokes)
            or self._in_this_document(finding.kind, trace, is_copy)
        )
        self._earlier.append(_Earlier(page, finding.kind, trace))
        finding = replace(finding, trace=trace)
        return finding.doubted(doubt) if doubt else finding

    def _accepted_before(self, finding: Finding, trace: Trace, is_copy: IsCopy) -> Doubt | None:
        if not finding.candidates:
            return None
        seen = self._records.seen
        keys = seen.keys(finding.candidates[0].name, finding.kind)
        keys |= {sighting: self._derive_key(sighting) for sighting, key in keys.items() if not key}
        ids = list(keys)
        for index in _likely_originals(finding.kind, trace.key, list(keys.values())):
            sighting = seen.get(ids[index])
            if sighting and is_copy(sighting.body):
                noun = "signature" if finding.kind == "signature" else "writing"
                text = f"This very {noun} was accepted on an earlier sheet (verdict {sighting.verdict_id})"
                return Doubt(DoubtCode.REPEAT, text, sighting.verdict_id)
        return None

    def _derive_key(self, sighting_id: int) -> bytes:
        """For a signature that the console has handed back. One that cannot be read is like no other."""
        sighting = self._records.seen.get(sighting_id)
        try:
            key = copy_key(sighting.body if sighting else b"")
        except (Unreadable, OSError):
            key = bytes(KEY_BYTES)
        self._records.seen.set_key(sighting_id, key)
        return key

    def _among_references(self, finding: Finding, strokes: Strokes | None) -> Doubt | None:
        """For signatures. The other kinds' judges have looked there themselves."""
        weighing = finding.workings.weighing
        if weighing and (original := self._records.signature_judge.copied_reference(weighing, strokes)):
            text = f"A copy of one of {weighing.person.name}'s references: no hand repeats itself so exactly"
            return Doubt(DoubtCode.COPY, text, original=original)
        return None

    def _in_this_document(self, kind: Kind, trace: Trace, is_copy: IsCopy) -> Doubt | None:
        same_kind = [earlier for earlier in self._earlier if earlier.kind == kind]
        for index in _likely_originals(kind, trace.key, [earlier.trace.key for earlier in same_kind]):
            earlier = same_kind[index]
            if is_copy(earlier.trace.body):
                other = "another signature" if kind == "signature" else "the writing"
                text = f"A copy of {other} on page {earlier.page}: no hand repeats itself so exactly"
                return Doubt(DoubtCode.COPY, text)
        return None


def _likely_originals(kind: Kind, key: bytes, keys: list[bytes]) -> list[int]:
    """A part of a page may be copied too, so for other writing than signatures the nearest are always tried."""
    return likely_copies(key, keys) if kind == "signature" else likely_copies(key, keys, least=-1)
