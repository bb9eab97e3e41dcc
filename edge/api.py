"""The Python API."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from edge import names
from edge.arrays import Colour
from edge.document.claims import Claim, CodePolicy, as_name
from edge.document.enrol import Enrolling, enrol
from edge.document.examine import Examination, Settings, Submission, examine
from edge.document.records import Records
from edge.document.soundness import desk_faults
from edge.document.teach import Teacher
from edge.judges.base import Judge, Judgement
from edge.page.decode import Source
from edge.page.forms.form import Field as Field
from edge.page.limits import MAX_PAGES
from edge.page.sheet import Zone
from edge.store.database import Database
from edge.verdict import Enrolment, Kind, Verdict


def _label(source: Source) -> str:
    return "" if isinstance(source, bytes) else str(source)


def _decoded(picture: bytes) -> Colour:
    with Image.open(io.BytesIO(picture)) as image:
        return np.asarray(image)


class Inkgate:
    """One data folder. `zones` and `codes` mean what they do in a desk's config file."""

    def __init__(self, data: str | Path, zones: Sequence[Zone] = (), codes: CodePolicy = "ids") -> None:
        self.database = Database(Path(data).expanduser())
        self.records = Records(self.database)
        self.people = self.records.people
        self.forms = Teacher(self.records.forms)
        self.zones = zones
        self.codes = codes

    def judge(self, kind: Kind) -> Judge:
        return self.records.judge(kind)

    def enroll(self, name: str, source: Source, kind: Kind = "signature", *, staff: bool = False) -> list[Enrolment]:
        """Add what each page holds to the references of `name`. A page that is refused changes nothing."""
        results = enrol(self.records, Enrolling(name, [source], kind, self.zones), staff=staff)
        return [
            Enrolment(
                file=_label(source),
                page=result.page,
                kind=kind,
                name=names.tidy(name),
                enrolled=bool(result.images),
                reason=f"{result.reason} {result.advice}".strip(),
            )
            for result in results
        ]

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
        settings = Settings(self.zones, self.codes, pictured_pages=MAX_PAGES if pictures else 0)
        with desk_faults():
            return examine(self.records, submission, settings)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
