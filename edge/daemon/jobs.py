"""What passes between the daemon and the process that judges."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.config import Config
from edge.document.claims import Claim
from edge.runtime.worker import Worker
from edge.splitting import SplitBy, SplitSigns
from edge.store.documents import FindingVerdict, Picture
from edge.store.seen import Accepted
from edge.verdict import Kind, Offered, Verdict


class Load(NamedTuple):
    """Load the models, so that the first customer does not wait for them."""

    self_test: bool = False
    """Also try every other model that is installed."""


class Examine(NamedTuple):
    """Answered by `Examined`."""

    files: Sequence[Path]
    label: str
    kind: Kind
    claims: Sequence[Claim]
    incomplete: str
    source: str


class Examined(NamedTuple):
    """All that is committed for one document."""

    verdicts: list[Verdict]
    model: str = ""
    pictures: Sequence[Picture] = ()
    accepted: Sequence[Accepted] = ()
    torn: bool = True
    """A page did not decode, so the file may still be on its way."""
    stages_s: Mapping[str, float] = {}
    may_show: Sequence[str] = ()
    findings: Sequence[FindingVerdict] = ()


class Lift(NamedTuple):
    """Answered by the references on the sheet, as `Offered`."""

    files: Sequence[Path]
    kind: Kind
    name: str


class Cut(NamedTuple):
    """Cut a file of several pages into `folder`. Answered by the path of each page."""

    file: Path
    folder: Path
    first_number: int


class ReadMarks(NamedTuple):
    """Answered by the `SplitSigns` on one page of a batch."""

    page: Path
    by: SplitBy


Job = Load | Examine | Lift | Cut | ReadMarks
Answer = Examined | Offered | Path | SplitSigns | None
"""None is a sign of life."""
ExaminerProcess = Worker[Job, Answer]


def start_examiner(config: Config) -> Callable[[Job], Iterator[Answer]]:
    from edge.daemon.examiner import Examiner  # brings numpy, OpenCV and onnxruntime

    return Examiner(config).work
