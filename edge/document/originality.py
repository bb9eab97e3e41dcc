"""Whether a signature was really written anew. No hand repeats itself exactly."""

from dataclasses import replace
from typing import NamedTuple

from edge.document.findings import Doubt, DoubtCode, Finding, Reason
from edge.document.records import Records
from edge.judges.signature.copies import key_of, likely_copies, same_strokes
from edge.judges.signature.scales import Questioned
from edge.page.reference import from_image


class _Earlier(NamedTuple):
    """A signature that came earlier in the same document."""

    page: int
    key: bytes
    image: bytes


def _needs_checking(finding: Finding) -> bool:
    """Only ink that could help a document pass. A signature that fails anyway keeps its own verdict."""
    if finding.reason == Reason.SET_ASIDE:
        return finding.workings.weighing is not None and finding.workings.weighing.fits
    if finding.reason == Reason.PRESENT:
        # Two or three letters can repeat themselves by chance.
        return finding.place is not None and finding.place.field.rule != "initials"
    return finding.reason in (Reason.FITS, Reason.UNCLEAR)


class Originality:
    """Checks the signatures of one document, in order, against all that the desk knows and against each other."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._earlier: list[_Earlier] = []

    def checked(self, finding: Finding, page: int) -> Finding:
        """The finding with its key, and with a doubt if its signature is a repeat or a copy."""
        signature = finding.workings.questioned
        if signature is None or finding.sample is None or not _needs_checking(finding):
            return finding
        key = key_of(signature.ink).tobytes()
        doubt = self._known_to_the_desk(finding, key) or self._in_this_document(signature, key)
        self._earlier.append(_Earlier(page, key, finding.sample))
        finding = replace(finding, copy_key=key)
        return finding.doubted(doubt) if doubt else finding

    def _known_to_the_desk(self, finding: Finding, key: bytes) -> Doubt | None:
        weighing = finding.workings.weighing
        if weighing is None:
            return None
        name = weighing.person.name
        keys = self._records.seen.keys(name)
        ids = list(keys)
        for index in likely_copies(key, list(keys.values())):
            sighting = self._records.seen.get(ids[index])
            if sighting and same_strokes(weighing.questioned.ink, from_image(sighting.image)[0]):
                text = f"This very signature was accepted on an earlier sheet (verdict {sighting.verdict_id})"
                return Doubt(DoubtCode.REPEAT, text, sighting.verdict_id)
        if self._records.signature_judge.copies_a_reference(weighing):
            return Doubt(DoubtCode.COPY, f"A copy of one of {name}'s references: no hand repeats itself so exactly")
        return None

    def _in_this_document(self, signature: Questioned, key: bytes) -> Doubt | None:
        for index in likely_copies(key, [earlier.key for earlier in self._earlier]):
            earlier = self._earlier[index]
            if same_strokes(signature.ink, from_image(earlier.image)[0]):
                text = f"A copy of another signature on page {earlier.page}: no hand repeats itself so exactly"
                return Doubt(DoubtCode.COPY, text)
        return None
