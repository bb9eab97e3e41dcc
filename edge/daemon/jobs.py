"""What passes between the daemon and the processes that judge.

Jobs compare by identity: two that name the same path may well be about different files.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge.config import Config
from edge.document.claims import Claim
from edge.runtime.worker import Worker
from edge.splitting import SplitBy, SplitSigns
from edge.store.documents import FindingVerdict, Picture
from edge.store.seen import Accepted
from edge.verdict import Kind, Offered, Verdict


@dataclass(frozen=True, eq=False)
class Load:
    """Load the models, so that the first customer does not wait for them. It has no answer."""

    self_test: bool = False
    """Also try every other model that is installed."""


@dataclass(frozen=True, eq=False)
class Examine:
    """Judge one document. Answered by `Examined` as soon as the verdict is known, and then by `LatePictures`."""

    files: Sequence[Path]
    label: str
    kind: Kind
    claims: Sequence[Claim]
    incomplete: str
    source: str


class Examined(NamedTuple):
    """All that is committed with the verdict on one document."""

    verdicts: list[Verdict]
    model: str = ""
    pictures: Sequence[Picture] = ()
    """Those that needed no drawing, such as the lifted writing."""
    late_picture_count: int = 0
    accepted: Sequence[Accepted] = ()
    torn: bool = True
    """A page did not decode, so the file may still be on its way."""
    stages_s: Mapping[str, float] = {}
    may_show: Sequence[str] = ()
    findings: Sequence[FindingVerdict] = ()


class LatePictures(NamedTuple):
    """The pictures that were drawn after the verdict."""

    pictures: Sequence[Picture]


@dataclass(frozen=True, eq=False)
class MayRepeat:
    """Could the document just examined hold a copy of any of this writing? Answered by a bool."""

    accepted: Sequence[Accepted]


@dataclass(frozen=True, eq=False)
class Lift:
    """Take the references from a sheet, and store none. Answered by `Offered`."""

    files: Sequence[Path]
    kind: Kind
    name: str


@dataclass(frozen=True, eq=False)
class Cut:
    """Cut a file of several pages into `folder`. Answered by the path of each page."""

    file: Path
    folder: Path
    first_number: int


@dataclass(frozen=True, eq=False)
class ReadMarks:
    """Look for what splits a batch on one of its pages. Answered by `SplitSigns`."""

    page: Path
    by: SplitBy


type Job = Load | Examine | MayRepeat | Lift | Cut | ReadMarks
type Answer = Examined | LatePictures | bool | Offered | Path | SplitSigns
type ExaminerProcess = Worker[Job, Answer]


def start_examiner(config: Config) -> Callable[[Job], Iterator[Answer]]:
    """Runs in an examiner's process. Returns the function that does the jobs."""
    from edge.daemon.examiner import Examiner  # brings numpy, OpenCV and onnxruntime, which the daemon does without

    return Examiner(config).work
