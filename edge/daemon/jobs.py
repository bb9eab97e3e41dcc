"""What passes between the daemon and the process that judges."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.capture.claims import Claim
from edge.config import Config
from edge.runtime.worker import Worker
from edge.store.documents import Picture
from edge.verdict import Kind, Verdict


class Load(NamedTuple):
    """Load the models, so that the first customer does not wait for them."""


class Examine(NamedTuple):
    """Answered by a Verdict for each page, and then a Summary. A Restart voids the pages before it."""

    files: Sequence[Path]
    label: str
    kind: Kind
    claims: Sequence[Claim]


class Restart(NamedTuple):
    """A code on a later page has changed the claim."""


class Summary(NamedTuple):
    model: str
    dispute: str
    pictures: list[Picture]
    stages_s: dict[str, float]


class Remember(NamedTuple):
    """The document last examined has been recorded."""

    verdict_id: str


class Lift(NamedTuple):
    """Answered by each reference on the sheet."""

    files: Sequence[Path]
    kind: Kind
    name: str


Job = Load | Examine | Remember | Lift
Answer = Verdict | Restart | Summary | bytes | None
"""None is a sign of life."""
ExaminerProcess = Worker[Job, Answer]


def start_examiner(config: Config) -> Callable[[Job], Iterator[Answer]]:
    from edge.daemon.examiner import Examiner  # brings numpy, OpenCV and onnxruntime

    return Examiner(config).work
