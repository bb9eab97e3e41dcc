"""What every judge does, and what it hands back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from edge.arrays import Colour
from edge.page.sheet import Page
from edge.store.gallery import Gallery, Template
from edge.store.people import People
from edge.verdict import Kind, Verdict

Progress = Callable[[float], None]
"""Told the share of the work that is done."""


class Trace(NamedTuple):
    """What is kept of accepted writing, so that a copy of it is known."""

    key: bytes
    """An int8 vector. Copies have nearly the same."""
    body: bytes


@dataclass
class Judgement:
    """A verdict, and the pictures behind it. They are made only when called for."""

    verdict: Verdict
    explain: Callable[[], Colour] | None = None
    """The page's findings, the questioned sample beside the references, and where they differ."""
    sample: Callable[[], bytes] | None = None
    """The questioned sample as an image file that `People.add` would take as a reference."""
    trace: Trace | None = None
    """For writing that matched."""
    is_copy_of: Callable[[bytes], bool] = lambda _: False
    """Whether the writing has the very strokes of the `Trace` with this body."""


class Judge(ABC):
    """Compares samples of one kind with the enrolled references."""

    kind: ClassVar[Kind]

    def __init__(self, people: People) -> None:
        self.gallery = Gallery(people, self.kind, self.template_version(), self.template)

    @abstractmethod
    def template_version(self) -> str:
        """Changes whenever `template` would give something else, so that templates are derived anew."""

    def version(self) -> str:
        """Names all the models behind a verdict."""
        return self.template_version()

    @abstractmethod
    def template(self, image: bytes) -> Template:
        """What is compared, from a reference image alone."""

    def advice(self, name: str) -> str:
        """What to tell whoever has just added to this person's references."""
        return ""

    def finish_enrolment(self, progress: Progress) -> None:
        """Work that is done once after a batch of references. `check` does it too where it is still due."""
        progress(1)


class PageJudge(Judge):
    """A judge that takes a whole picture as one sample: a page, or a field of a form."""

    @abstractmethod
    def references(self, page: Page, name: str) -> list[bytes]:
        """The image files to keep from this page as references of `name`. Stores nothing; raises Refused."""

    @abstractmethod
    def check(self, page: Page, claim: str | None) -> Judgement:
        """Judge a page against the claim or, without one, against everybody. Records nothing."""
