"""From an accepted sheet to a reference: on a lone desk, and the last check that the console makes too."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.document.records import Records
from edge.errors import InkgateError, Refused, Unreadable
from edge.judges.signature.scorer import Questioned
from edge.page.reference import from_image
from edge.store.documents import LIFTED, Document
from edge.store.ledger import Ledger, LedgerEntry, utc_now
from edge.verdict import Kind


class ReferenceSample(NamedTuple):
    """Lifted writing that is meant to become a reference."""

    name: str
    kind: Kind
    image: bytes


def enrol_accepted(records: Records, verdict_id: str) -> list[ReferenceSample]:
    """Store the writing on a recorded verdict's sheet as references, all or none. A person vouches for the sheet."""
    people = records.people
    if site := people.ledger.fleet():
        raise Refused(f"This desk is in a fleet: accept the case at the console of {site}")
    entry = people.ledger.find(verdict_id)
    if not entry or entry.type != "verdict":
        raise InkgateError(f"There is no verdict {verdict_id}: `inkgate ledger list` shows their ids")
    if _was_rejected(people.ledger, entry):
        raise Refused("A reviewer has rejected this sheet at the console")
    samples = _samples_of(people.ledger, entry)
    for fault in faults_of(records, samples):
        if fault:
            raise Refused(fault)
    with people.database.transaction():
        people.ledger.append("accepted", {"verdict_id": verdict_id, "by": "local"})
        for sample in samples:
            # The desk's clock may have been wrong then, so the time is kept between the enrolment and now.
            signed = max(entry.time, people.get(sample.name).since)
            signed = min(signed, utc_now())
            people.add(sample.name, sample.kind, sample.image, signed=signed)
    return samples


def _was_rejected(ledger: Ledger, verdict: LedgerEntry) -> bool:
    """Whether the newest decision on this verdict is a rejection."""
    verdict_id = verdict.body["id"]
    decisions = (entry.body for entry in ledger.entries(verdict.seq) if entry.type == "decision")
    outcomes = [decision.get("outcome") for decision in decisions if decision.get("verdict_id") == verdict_id]
    return bool(outcomes) and outcomes[-1] == "rejected"


def _samples_of(ledger: Ledger, verdict: LedgerEntry) -> list[ReferenceSample]:
    """The writing that was chosen when the sheet was judged. Raises Refused if there is none."""
    document = Document.model_validate_json(verdict.text)
    chosen = {finding.number: finding for finding in document.findings if finding.may_be_reference}
    if not chosen and any(finding.may_be_reference is not None for finding in document.findings):
        raise Refused(
            "Nothing on this sheet is surely an enrolled person's own, original signature. "
            f"Its verdict was {document.verdict}: {document.reason}"
        )
    samples = []
    for picture in ledger.pictures(verdict.seq):
        finding = chosen.get(picture.finding or 0)
        if picture.role in LIFTED and finding and finding.compared_with:
            samples.append(ReferenceSample(finding.compared_with, finding.kind, picture.image))
    if not samples:
        raise Refused("The desk has kept no signature of this sheet. If you have its scan, use `inkgate enroll`")
    return samples


def faults_of(records: Records, samples: Sequence[ReferenceSample]) -> list[str]:
    """For each sample, why it cannot be a reference, or an empty text. Stores nothing.

    Each is checked against the person's references, and against the sound samples before it.
    """
    faults = [""] * len(samples)
    for kind in {sample.kind for sample in samples}:
        with records.judge(kind).gallery.trial() as add_on_trial:
            for index, sample in enumerate(samples):
                if sample.kind != kind:
                    continue
                try:
                    records.people.check_may_add(sample.name, sample.kind, sample.image)
                    if _is_duplicate(records, sample):
                        raise Refused(f"This is a duplicate of a reference that {sample.name} already has")
                    add_on_trial(sample.name, sample.image)
                except (Refused, Unreadable) as refusal:
                    faults[index] = str(refusal)
                except OSError:  # Pillow's
                    faults[index] = "The picture cannot be read"
    return faults


def _is_duplicate(records: Records, sample: ReferenceSample) -> bool:
    if sample.kind == "banknote":  # all notes of a value look alike
        return False
    if sample.kind != "signature":
        judge = records.writer_judge(sample.kind)
        return judge.is_copy(judge.sample_in(sample.image), sample.name)
    scorer = records.signature_judge.scorer
    person = scorer.enrolled(sample.name)
    if not person:
        return False
    ink, dpi = from_image(sample.image)
    height, width = ink.shape
    signature = Questioned((0, 0, width, height), ink, dpi)
    return records.signature_judge.copied_reference(scorer.compare(signature, person)) is not None
