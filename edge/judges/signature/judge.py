"""The verdict on a page's signatures: against a person, an account, or everybody."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from edge.judges.base import Judge, Judgement
from edge.judges.odds import ranked, search_reason
from edge.judges.signature import enrolment, explanation
from edge.judges.signature.copies import key_of
from edge.judges.signature.originality import origin_of
from edge.judges.signature.scales import THRESHOLDS, Enrolled, Questioned, Scales, Weighing, template_of
from edge.judges.signature.traits import traits_version
from edge.page.fingerprint import sheet_print
from edge.page.sheet import Lifted, Page, Zone
from edge.page.signatures import find_signatures, survey
from edge.store.gallery import Template
from edge.store.people import Account, People
from edge.store.seen import Seen, Sighting
from edge.verdict import Candidate, Outcome, Region, Signers, Verdict, account_reason

MOST_SIGNATURES = 24  # on one page


@dataclass
class Conclusion:
    outcome: Outcome
    reason: str
    log10_lr: float | None = None
    candidates: list[Candidate] = field(default_factory=list)
    weighings: list[Weighing] = field(default_factory=list)
    """Those that the outcome rests on."""
    signers: Signers | None = None
    repeat_of: str | None = None


@dataclass
class SignatureJudgement(Judgement):
    accepted: Sequence[Weighing] = ()


BY_STAFF = Conclusion("missing", "Only staff have signed")


def _odds(weighing: Weighing) -> float:
    return weighing.log10_lr


def _sharing_chances(fits: list[Weighing], needed: int) -> list[Weighing]:
    """Best first. Signatures beyond those needed are further tries, so favourable odds are divided among them."""
    cost = math.log10(max(len(fits) / needed, 1))
    shared = [replace(fit, log10_lr=max(fit.log10_lr - cost, min(fit.log10_lr, 0))) for fit in fits]
    return sorted(shared, key=_odds, reverse=True)


def _for_account(fits: list[Weighing], required: int, candidates: list[Candidate]) -> Conclusion:
    matched = [fit for fit in fits if fit.log10_lr >= THRESHOLDS.match]
    signed = list({fit.person.name: fit for fit in reversed(matched)}.values())
    signers = Signers(signed=sorted(fit.person.name for fit in signed), required=required)
    if len(signed) >= required or len(matched) == len(fits):
        weakest = min(sorted(map(_odds, signed))[-required:])
        outcome: Outcome = "match" if len(signed) >= required else "review"
        return Conclusion(outcome, account_reason(signers), weakest, candidates, matched, signers)
    miss = fits[len(matched)]
    reason = f"{account_reason(signers)}. Nearest is {miss.person.name}: {explanation.reason(miss)}"
    return Conclusion(miss.outcome, reason, miss.log10_lr, candidates, [miss, *matched], signers)


class SignatureJudge(Judge):
    kind = "signature"

    def __init__(self, people: People, zones: Sequence[Zone] = ()) -> None:
        super().__init__(people, zones)
        self.scales, self.seen = Scales(self.gallery), Seen(people)

    def template_version(self) -> str:
        return traits_version()

    def version(self) -> str:
        return f"{traits_version()}-{self.scales.network().version}"

    def template(self, image: bytes) -> Template:
        return template_of(image)

    def references(self, page: Page, name: str) -> list[bytes]:
        return enrolment.new_references(self.scales, find_signatures(page, self.zones)[:MOST_SIGNATURES], name)

    def advice(self, name: str) -> str:
        return enrolment.advice(self.scales, name)

    def check(self, page: Page, claim: str | None) -> Judgement:
        found, runners_up = survey(page, self.zones)
        prepared = cache(Questioned.of)
        conclusion = self._conclude(found, claim, prepared)
        # Before anybody is accused or sent back: the finder may have passed over their signature.
        if claim and conclusion.outcome in ("suspect", "missing") and (more := runners_up()):
            second = self._conclude(found + more, claim, prepared)
            if second.outcome in ("match", "review") and second.weighings and second.weighings[0].fits:
                found, conclusion = found + more, second
        conclusion = self._original(conclusion, page)
        verdict = Verdict(
            kind=self.kind,
            claim=claim,
            verdict=conclusion.outcome,
            log10_lr=None if conclusion.log10_lr is None else round(conclusion.log10_lr, 3),
            reason=conclusion.reason,
            candidates=conclusion.candidates,
            regions=[Region(box=page.in_file(lifted.box)) for lifted in found],
            signers=conclusion.signers,
            repeat_of=conclusion.repeat_of,
        )
        weighings, boxes = conclusion.weighings, [lifted.box for lifted in found]
        fresh = not conclusion.repeat_of and (verdict.verdict == "match" or verdict.signers)
        return SignatureJudgement(
            verdict,
            explain=lambda: explanation.picture(page, boxes, weighings, self.gallery),
            sample=weighings[0].questioned.image if weighings else None,
            accepted=[w for w in weighings if fresh and w.log10_lr >= THRESHOLDS.match],
        )

    def remember(self, page: Page, judgement: Judgement, verdict_id: str) -> None:
        for weighing in judgement.accepted if isinstance(judgement, SignatureJudgement) else ():
            sighting = Sighting(verdict_id, weighing.questioned.image(), sheet_print(page))
            self.seen.add(weighing.person.name, key_of(weighing.questioned.ink).tobytes(), sighting)

    def _conclude(self, found: list[Lifted], claim: str | None, prepared: Callable[[Lifted], Questioned]) -> Conclusion:
        if not found:
            return Conclusion("missing", "There is no signature on this page")
        if len(found) > MOST_SIGNATURES:
            return Conclusion("review", f"The page holds more than {MOST_SIGNATURES} signatures")
        account = self.people.account(claim) if claim else None
        names = account.signers if account else [claim] if claim else []
        people = [person for person in map(self.scales.enrolled, names) if person]
        if claim and not people:
            return Conclusion("unknown", f"No signature is enrolled for {claim}")
        poor = next((lifted.too_poor for lifted in found if lifted.too_poor), "")
        signatures = [prepared(lifted) for lifted in found if not lifted.too_poor]
        if not signatures:
            return Conclusion("unreadable", poor)
        conclusion = self._claim(signatures, people, account) if claim else self._search(signatures)
        # The signature that could not be read may be the very one that was asked for.
        return Conclusion("unreadable", poor) if poor and conclusion.outcome != "match" else conclusion

    def _claim(self, signatures: list[Questioned], people: list[Enrolled], account: Account | None) -> Conclusion:
        names = [person.name for person in people]
        table = [[self.scales.weigh_any_way_up(signature, person) for person in people] for signature in signatures]
        # Each signature counts for the one person whom it fits best.
        fits = [max(row, key=_odds) for row in table]
        fits = [fit for fit in fits if not self.scales.is_staff(fit.questioned, fit.log10_lr, besides=names)]
        if not fits:
            return BY_STAFF
        fits = _sharing_chances(fits, account.required if account else 1)
        candidates = ranked({fit.person.name: fit.log10_lr for fit in reversed(fits)})
        if account:
            return _for_account(fits, account.required, candidates)
        return Conclusion(fits[0].outcome, explanation.reason(fits[0]), fits[0].log10_lr, candidates, fits[:1])

    def _search(self, signatures: list[Questioned]) -> Conclusion:
        staff, results = set(self.people.staff()), []
        for signature in signatures:
            found = [weighing for weighing in self.scales.search(signature) if weighing.person.name not in staff]
            if not self.scales.is_staff(signature, found[0].log10_lr if found else -math.inf, []):
                results.append(found)
        if not results:
            return BY_STAFF
        found = max(results, key=lambda weighings: weighings[0].log10_lr if weighings else -math.inf)
        candidates = ranked({w.person.name: w.log10_lr - math.log10(len(results)) for w in found})
        outcome = THRESHOLDS.of_search(candidates, self.gallery.size())
        log10_lr = candidates[0].log10_lr if candidates else None
        return Conclusion(outcome, search_reason(outcome, candidates), log10_lr, candidates, found[:1])

    def _original(self, conclusion: Conclusion, page: Page) -> Conclusion:
        """A copy goes to review however well it fits. The same sheet scanned again keeps its verdict."""
        for weighing in conclusion.weighings if conclusion.outcome in ("match", "review") else ():
            origin = origin_of(self.gallery, self.seen, weighing, page)
            if origin.copied:
                return replace(conclusion, outcome="review", reason=origin.copied, signers=None)
            conclusion = replace(conclusion, repeat_of=conclusion.repeat_of or origin.repeat_of)
        if conclusion.repeat_of and not conclusion.signers:
            return replace(conclusion, reason=f"A repeat: this same sheet was accepted before. {conclusion.reason}")
        return conclusion
