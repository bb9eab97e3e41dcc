"""The Python API. The command line and the daemon go through it too."""

import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from edge import names
from edge.errors import InkgateError, Refused, Unreadable
from edge.judges.base import Judge, Judgement
from edge.page.decode import Source, read_pages
from edge.page.sheet import Page, Zone
from edge.store.database import Database
from edge.store.people import People
from edge.verdict import KINDS, Enrolment, Kind, Verdict


def _label(source: Source) -> str:
    return "" if isinstance(source, bytes) else str(source)


class Inkgate:
    """One data folder, with its people and a judge for each kind."""

    def __init__(self, data: str | Path, zones: Sequence[Zone] = ()) -> None:
        self.database = Database(Path(data).expanduser())
        self.people = People(self.database)
        self.zones = zones
        self._judges: dict[Kind, Judge] = {}

    def judge(self, kind: Kind) -> Judge:
        """Loaded on first use: `edge.judges.KIND.judge` holds the class `KindJudge`."""
        if kind not in KINDS:
            raise InkgateError(f"Unknown kind {kind!r}: use one of {', '.join(KINDS)}")
        if kind not in self._judges:
            module = importlib.import_module(f"edge.judges.{kind}.judge")
            self._judges[kind] = getattr(module, f"{kind.title()}Judge")(self.people, self.zones)
        return self._judges[kind]

    def enroll(self, name: str, source: Source, kind: Kind = "signature", *, staff: bool = False) -> list[Enrolment]:
        """Add what each page holds to the references of `name`. A page that is refused changes nothing."""
        judge, name, results = self.judge(kind), names.tidy(name), list[Enrolment]()

        def report(enrolled: bool, reason: str) -> None:
            page = len(results) + 1
            results.append(
                Enrolment(file=_label(source), page=page, kind=kind, name=name, enrolled=enrolled, reason=reason)
            )

        try:
            for page in read_pages(source):
                try:
                    report(True, self._enroll_page(judge, page, names.checked(name), staff))
                except Refused as refusal:
                    report(False, str(refusal))
        except Unreadable as error:
            report(False, str(error))
        return results

    def _enroll_page(self, judge: Judge, page: Page, name: str, staff: bool) -> str:
        images = judge.references(page, name)
        with self.database.transaction():
            for image in images:
                self.people.add(name, judge.kind, image)
            if staff:
                self.people.set_staff(name, True)
            count = len(judge.gallery.templates(name))  # derived now, so that a failure stores nothing
        return f"Added {len(images)}, which makes {count}. {judge.advice(name)}".strip()

    def check(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> list[Verdict]:
        """A verdict for each page. Records and publishes nothing; a broken file is a verdict, not an exception."""
        return [judgement.verdict for judgement in self.examine(source, claim, kind)]

    def examine(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> Iterator[Judgement]:
        """As `check`, a page at a time and with the pictures behind each verdict."""
        number = 0
        try:
            for page in read_pages(source):
                number = page.number
                yield self.examine_page(page, claim, kind, _label(source))
        except Unreadable as error:
            yield Judgement(Verdict.unreadable(_label(source), number + 1, kind, claim, str(error)))

    def examine_page(self, page: Page, claim: str | None, kind: Kind, file: str = "") -> Judgement:
        judge, claim = self.judge(kind), names.tidy(claim or "") or None
        try:
            judgement = judge.check(page, claim)
        except Unreadable as error:
            return Judgement(Verdict.unreadable(file, page.number, kind, claim, str(error)))
        judgement.verdict = judgement.verdict.model_copy(update={"file": file, "page": page.number})
        return judgement

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
