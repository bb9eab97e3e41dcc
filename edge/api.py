"""The Python API."""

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


def _label(source: Source) -> str:
    return "" if isinstance(source, bytes) else str(source)


def _decoded(picture: bytes) -> Colour:
    with Image.open(io.BytesIO(picture)) as image:
        return np.asarray(image)


def _enrolment(enrolling: EnrolmentOrder, result: PageResult) -> Enrolment:
    return Enrolment(
        file=_label(enrolling.files[result.file]),
        page=result.page,
        kind=enrolling.kind,
        name=names.tidy(enrolling.name),
        enrolled=bool(result.images),
        reason=result.remark,
    )


class Inkgate:
    """One data folder. The other arguments mean what they do in a desk's config file."""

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
        enrolling = EnrolmentOrder(name, [source], kind, self.zones, take_all=take_all, picked=pick)
        return [_enrolment(enrolling, result) for result in enrol(self.records, enrolling, staff=staff)]

    def preview(
        self,
        name: str,
        sources: Sequence[Source],
        kind: Kind = "signature",
        *,
        take_all: bool = False,
        pick: Collection[int] = (),
    ) -> tuple[list[Enrolment], Colour | None]:
        """What `enroll` would say of each page, and a picture of what it would store. It stores nothing."""
        enrolling = EnrolmentOrder(name, sources, kind, self.zones, take_all=take_all, picked=pick, pictures=True)
        results = propose(self.records, enrolling)
        pictures = [result.picture for result in results if result.picture is not None]
        return [_enrolment(enrolling, result) for result in results], stacked(pictures) if pictures else None

    def check(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> list[Verdict]:
        """A verdict for each page. Records and publishes nothing; a broken file is a verdict, not an exception."""
        return self.examination(source, claim, kind).verdicts

    def examine(self, source: Source, claim: str | None = None, kind: Kind = "signature") -> Iterator[Judgement]:
        """As `check`, with the pictures behind each page's verdict."""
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
        self, source: Source, claim: str | None = None, kind: Kind = "signature", *, pictures: bool = False
    ) -> Examination:
        """All that `edge.document.examine` returns for one file."""
        submission = Submission([source], _label(source), kind, [Claim("the caller", as_name(claim or ""))])
        settings = Settings(
            self.zones,
            self.codes,
            pictures="explanation" if pictures else "none",
            claim_pattern=self.claim_pattern,
            strictness=self.strictness,
        )
        with desk_faults():
            return examine(self.records, submission, settings)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
