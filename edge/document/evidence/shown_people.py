"""Whose writing a document may show, so that removing any of them erases its scan and its pictures."""

from collections.abc import Sequence

from edge.document.findings import Finding, Reason
from edge.document.judging.comparing import enrolled_among
from edge.document.records import Records


def people_claimed(records: Records, claims: Sequence[str]) -> set[str]:
    """The claims, and every signer of those that are accounts."""
    names = set(claims)
    for claim in claims:
        if account := records.people.account(claim):
            names.update(account.signers)
    return names


def people_found(records: Records, findings: Sequence[Finding]) -> set[str]:
    """The nearest person to each piece of writing, and clerks who countersigned. The findings need their workings."""
    names = set()
    for finding in findings:
        signature = finding.workings.questioned
        if finding.candidates:
            names.add(finding.candidates[0].name)
        if signature and finding.reason == Reason.SET_ASIDE:
            scorer = records.signature_judge.scorer
            clerks = enrolled_among(scorer, records.people.staff())
            names.update(clerk.name for clerk in clerks if scorer.compare(signature, clerk).fits)
    return names
