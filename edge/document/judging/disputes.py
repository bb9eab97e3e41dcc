"""Where claims name different people, compare the writing with each of them, so that a reviewer can choose."""

from collections.abc import Sequence

from edge.document.findings import Circumstances, Finding
from edge.document.judging.comparing import best_fit, claim_finding, enrolled_among, odds_of, page_finding
from edge.document.records import Records
from edge.judges.odds import MOST_CANDIDATES
from edge.page.sheet import Page
from edge.strictness import Strictness


def findings_for_each_claim(
    records: Records, page: Page, findings: Sequence[Finding], circumstances: Circumstances, strictness: Strictness
) -> list[Finding]:
    """For each claimed name that has references, the finding on the writing of this page that fits it best.

    `findings` are the page's own, with their workings. Where the claims agree, the result is empty.
    """
    distinct_names = list(dict.fromkeys(circumstances.claimed))
    names = distinct_names[:MOST_CANDIDATES]
    if len(names) < 2 or circumstances.kind == "banknote":
        return []
    best_for_each = []
    for name in names:
        if circumstances.kind == "signature":
            tried = _signatures_against(records, page, findings, name, strictness)
        else:
            tried = [page_finding(records.page_judge(circumstances.kind), page, name)]
        with_odds = [finding for finding in tried if finding.log10_lr is not None and finding.candidates]
        if with_odds:
            best_for_each.append(max(with_odds, key=odds_of))
    return best_for_each


def _signatures_against(
    records: Records, page: Page, findings: Sequence[Finding], name: str, strictness: Strictness
) -> list[Finding]:
    """Each of the signatures that were lifted already, against one person or the signers of one account."""
    scorer = records.signature_judge.scorer.at(strictness)
    account = records.people.account(name)
    people = enrolled_among(scorer, account.signers if account else [name])
    if not people:
        return []
    signatures = [finding.workings.questioned for finding in findings if finding.is_claimants]
    return [claim_finding(page, best_fit(scorer, signature, people)) for signature in signatures if signature]
