"""The Python API: `Inkgate` opens a data folder, enrols people and checks documents. See docs/api.md."""

import io
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from edge import names
from edge.arrays import Colour
from edge.document.claims import Claim, CodePolicy, as_name
from edge.document.enrol import EnrolmentOrder, PageResult, enrol, propose
from edge.document.examine import Examination, Settings, Submission, examine
from edge.document.records import Records
from edge.document.references.picture import stacked
from edge.document.soundness import desk_faults
from edge.document.teach import Teacher
from edge.judges.base import Judge, Judgement
from edge.page.decode import Source
from edge.page.forms.form import Field as Field
from edge.page.sheet import Zone
from edge.store.database import Database
from edge.strictness import NOT_CHOSEN
from edge.strictness import Strictness as Strictness
from edge.verdict import Enrolment, Kind, Verdict


def _file_label(source: Source) -> str:
    return "" if isinstance(source, bytes) else names.as_utf8(str(source))


def _decoded(picture: bytes) -> Colour:
    with Image.open(io.BytesIO(picture)) as image:
        return np.asarray(image)


def _enrolment(order: EnrolmentOrder, result: PageResult) -> Enrolment:
    return Enrolment(
        file=_file_label(order.files[result.file]),
        page=result.page,
        kind=order.kind,
        name=names.tidy(names.as_utf8(order.name)),
        enrolled=bool(result.images),
        reason=result.remark,
    )


class Inkgate:
    """An open data folder, which is created if need be. Use it as a context manager, or call `close`.

    The arguments after `data` mean what they do in a desk's config file.
    """

    def __init__(
        self,
        data: str | Path,
        zones: Sequence[Zone] = (),
        codes: CodePolicy = "ids",
        *,
        claim_pattern: str = "",
        strictness: Strictness = NOT_CHOSEN,
    ) -> None:
        self.database = Database(Path(data).expanduser())
        self.records = Records(self.database)
        self.people = self.records.people
        self.forms = Teacher(self.records.forms)
        self.zones = zones
        self.codes = codes
        self.claim_pattern = claim_pattern
        self.strictness = strictness

    def judge(self, kind: Kind) -> Judge:
        """Return the judge of this kind, which loads its models on first use."""
        return self.records.judge(kind)

    def enroll(
        self,
        name: str,
        source: Source,
        kind: Kind = "signature",
        *,
        staff: bool = False,
        take_all: bool = False,
        pick: Collection[int] = (),
    ) -> list[Enrolment]:
        """Add what each page holds to the references of `name`. A page that is refused changes nothing.

        `take_all` says that every signature is this person's. `pick` takes the writings that `preview` numbers so.
        """
        order = EnrolmentOrder(name, [source], kind, self.zones, take_all=take_all, picked=pick)
        return [_enrolment(order, result) for result in enrol(self.records, order, staff=staff)]

    def preview(
        self,
        name: str,
        sources: Sequence[Source],
        kind: Kind = "signature",
        *,
        take_all: bool = False,
        pick: Collection[int] = (),
    ) -> tuple[list[Enrolment], Colour | None]:
        """Return what `enroll` would say of each page, and a picture of what it would store. Stores nothing."""
        order = EnrolmentOrder(name, sources, kind, self.zones, take_all=take_all, picked=pick, pictures=True)
        results = propose(self.records, order)
        enrolments = [_enrolment(order, result) for result in results]
        pictures = [result.picture for result in results if result.picture is not None]
        if not pictures:
            return enrolments, None
        return enrolments, stacked(pictures)

    def check(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> list[Verdict]:
        """Judge a file against the claimed person or account or, without a claim, against everybody.

        Returns a verdict for each page. Records and publishes nothing; a broken file is a verdict, not an exception.
        """
        return self.examination(source, claim, kind, verdicts_only=True).verdicts

    def examine(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> Iterator[Judgement]:
        """Like `check`, but yields each page's verdict together with the pictures behind it."""
        examination = self.examination(source, claim, kind, pictures=True)
        images = {(picture.role, picture.page): picture.image for picture in examination.pictures}
        for verdict in examination.verdicts:
            judgement = Judgement(verdict)
            if explanation := images.get(("explanation", verdict.page)):
                judgement.explain = partial(_decoded, explanation)
            if sample := images.get(("sample", verdict.page)):
                judgement.sample = partial(bytes, sample)
            yield judgement

    def examination(
        self,
        source: Source,
        claim: str | None = None,
        kind: Kind = "signature",
        *,
        pictures: bool = False,
        verdicts_only: bool = False,
    ) -> Examination:
        """Like `check`, but returns all that `edge.document.examine` found. Not part of the public API."""
        claims = [Claim("the caller", as_name(claim or ""))]
        submission = Submission([source], _file_label(source), kind, claims)
        settings = Settings(
            self.zones,
            self.codes,
            pictures="explanation" if pictures else "none",
            claim_pattern=self.claim_pattern,
            strictness=self.strictness,
            verdicts_only=verdicts_only,
        )
        with desk_faults():
            return examine(self.records, submission, settings)

    def close(self) -> None:
        """Close the database. The object cannot be used afterwards."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
