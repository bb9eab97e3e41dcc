"""The base classes of all judges, and the records that they return."""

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
"""A callback that receives the share of the work that is done, from 0 to 1."""


class Trace(NamedTuple):
    """A compact record of accepted writing, by which a later copy of it is recognised."""

    key: bytes
    """An int8 vector for a quick search: a copy has nearly the same one."""
    body: bytes
    """The details for the exact comparison, in a format of the judge's own."""


@dataclass
class Judgement:
    """A verdict, with functions that draw the pictures behind it on demand."""

    verdict: Verdict
    explain: Callable[[], Colour] | None = None
    """Draws the page's findings, the questioned sample beside the references, and where they differ."""
    sample: Callable[[], bytes] | None = None
    """Returns the questioned sample as an image file that `People.add` would take as a reference."""
    trace: Trace | None = None
    """What to remember of the writing. Set only if it matched."""
    is_copy_of: Callable[[bytes], bool] = lambda _: False
    """Given the body of an earlier `Trace`, tells whether this writing is a copy of it."""


class Judge(ABC):
    """Compares samples of one kind with the enrolled references."""

    kind: ClassVar[Kind]

    def __init__(self, people: People) -> None:
        self.gallery = Gallery(people, self.kind, self.template_version(), self.template)

    @abstractmethod
    def template_version(self) -> str:
        """Return a name that changes whenever `template` does, so that stored templates are derived again."""

    def version(self) -> str:
        """Return a name for all the models behind a verdict."""
        return self.template_version()

    @abstractmethod
    def template(self, image: bytes) -> Template:
        """Compute the features that are compared, from a reference's image file alone."""

    def advice(self, name: str) -> str:
        """Return a hint for the user who has just added references for `name`, or an empty string."""
        return ""

    def finish_enrolment(self, progress: Progress) -> None:
        """Do the work that follows a batch of new references. If it is skipped, the next check does it."""
        progress(1)


class PageJudge(Judge):
    """A judge that takes a whole picture as one sample: a page, or a field of a form."""

    @abstractmethod
    def references(self, page: Page, name: str) -> list[bytes]:
        """Return the image files to keep from this page as references of `name`, without storing them.

        Raises Refused, with the reason, if the page holds nothing fit to be a reference.
        """

    @abstractmethod
    def check(self, page: Page, claim: str | None) -> Judgement:
        """Judge a page against the claim or, without one, against everybody. Records nothing."""
