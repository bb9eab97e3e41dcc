"""Give a desk that was restored, or got a new card, the writing that it had accepted, so that it knows a repeat."""

from collections.abc import Iterator

from edge.console.cases.case import Case
from edge.console.core import Console
from edge.console.desks import DeskRecord
from edge.mqtt.messages import AcceptedSignature, AcceptedWriting, HandBack
from edge.store.documents import LARGEST_EVIDENCE
from edge.verdict import Verdict

CASES_AT_ONCE = 200


def hand_back(console: Console, desk: DeskRecord, stream: str, after: int) -> HandBack | None:
    """The next message for a desk whose ledger is now `stream`, or None when it has had everything.

    It holds the accepted writing from the cases of the desk's earlier ledgers that follow the case number `after`.
    """
    if not console.streams.has_other(desk, stream):
        return None
    cases = console.cases.of_other_streams(desk, stream, after, CASES_AT_ONCE)
    if not cases:
        return None
    accepted: list[AcceptedSignature] = []
    last_included = after
    for case in cases:
        with_this_case = accepted + list(_accepted_in(console, case))
        if accepted and sum(len(one.image) for one in with_this_case) > LARGEST_EVIDENCE:
            break
        accepted = with_this_case
        last_included = case.n
    signatures = [one for one in accepted if not isinstance(one, AcceptedWriting)]
    writings = [one for one in accepted if isinstance(one, AcceptedWriting)]
    return HandBack(stream=stream, since=after, until=last_included, signatures=signatures, writings=writings)


def _accepted_in(console: Console, case: Case) -> Iterator[AcceptedSignature]:
    message = case.message
    if message.verdict != "match":
        return
    matches = {finding.number: finding for finding in message.findings if finding.verdict == "match"}
    signer_by_page = {page.page: _signer_of_sample(page) for page in message.pages}
    for lifted in console.pictures.all_lifted_writing(case):
        if lifted.finding is None:
            signer = signer_by_page.get(lifted.page)
            if signer:
                yield AcceptedSignature(verdict_id=message.id, name=signer, image=lifted.image)
            continue
        finding = matches.get(lifted.finding)
        if not finding or not finding.compared_with:
            continue
        name = finding.compared_with
        if finding.kind == "signature":
            yield AcceptedSignature(verdict_id=message.id, name=name, image=lifted.image)
        elif finding.kind != "banknote":
            yield AcceptedWriting(verdict_id=message.id, name=name, image=lifted.image, kind=finding.kind)


def _signer_of_sample(page: Verdict) -> str | None:
    """For release 0.1.0, which sent one sample for a page: the signer whose odds are the page's."""
    if page.kind != "signature" or page.verdict != "match":
        return None
    names = [candidate.name for candidate in page.candidates if candidate.log10_lr == page.log10_lr]
    return names[0] if len(names) == 1 else None
