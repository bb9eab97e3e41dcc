"""Give a desk that was restored, or got a new card, the writing that it had accepted, so that it knows a repeat."""

from collections.abc import Iterator

from edge.console.desks import DeskRecord
from edge.console.store import Store
from edge.mqtt.messages import AcceptedSignature, AcceptedWriting, HandBack, VerdictMessage
from edge.store.documents import LARGEST_EVIDENCE
from edge.verdict import Verdict

CASES_AT_ONCE = 200


def hand_back(store: Store, desk: DeskRecord, stream: str, after: int) -> HandBack | None:
    """The accepted writing from the desk's next cases of other streams than its present one; None when done."""
    if not store.value("SELECT 1 FROM streams WHERE desk = ? AND stream != ?", desk.id, stream):
        return None
    cases = store.rows(
        """SELECT n, body FROM (SELECT n FROM verdicts WHERE desk = ? AND n > ? ORDER BY n LIMIT ?)
           JOIN details USING (n) WHERE json_extract(body, '$.stream') != ? ORDER BY n""",
        *(desk.id, after, CASES_AT_ONCE, stream),
    )
    if not cases:
        return None
    accepted: list[AcceptedSignature] = []
    through = after
    for n, body in cases:
        more = list(_accepted_in(store, n, VerdictMessage.model_validate_json(body)))
        if accepted and sum(len(one.image) for one in accepted + more) > LARGEST_EVIDENCE:
            break
        accepted += more
        through = n
    signatures = [one for one in accepted if not isinstance(one, AcceptedWriting)]
    writings = [one for one in accepted if isinstance(one, AcceptedWriting)]
    return HandBack(stream=stream, since=after, until=through, signatures=signatures, writings=writings)


def _accepted_in(store: Store, n: int, message: VerdictMessage) -> Iterator[AcceptedSignature]:
    if message.verdict != "match":
        return
    matches = {finding.number: finding for finding in message.findings if finding.verdict == "match"}
    signer_by_page = {page.page: _signer_of_sample(page) for page in message.pages}
    pictures = store.rows("SELECT finding, page, image FROM pictures WHERE n = ? AND role IN ('sample', 'ink')", n)
    for finding_number, page_number, image in pictures:
        if finding_number is None and (name := signer_by_page.get(page_number)):
            yield AcceptedSignature(verdict_id=message.id, name=name, image=image)
        finding = matches.get(finding_number)
        if not finding or not finding.compared_with:
            continue
        if finding.kind == "signature":
            yield AcceptedSignature(verdict_id=message.id, name=finding.compared_with, image=image)
        elif finding.kind != "banknote":
            yield AcceptedWriting(verdict_id=message.id, name=finding.compared_with, image=image, kind=finding.kind)


def _signer_of_sample(page: Verdict) -> str | None:
    """For release 0.1.0, which sent one sample for a page: the signature whose odds are the page's."""
    if (page.kind, page.verdict) != ("signature", "match"):
        return None
    names = [candidate.name for candidate in page.candidates if candidate.log10_lr == page.log10_lr]
    return names[0] if len(names) == 1 else None
