"""What a data folder knows, as examining and enrolling need it."""

import importlib
from typing import TYPE_CHECKING, Any, cast

from edge.errors import InkgateError
from edge.judges.base import Judge, PageJudge
from edge.store.database import Database
from edge.store.forms import Forms
from edge.store.people import People
from edge.store.seen import Seen
from edge.verdict import KINDS, Kind

if TYPE_CHECKING:
    from edge.judges.signature.judge import SignatureJudge
    from edge.judges.writers.judge import WriterJudge


class Records:
    """The stores of one data folder, and a judge for each kind. It holds nothing of any document."""

    def __init__(self, database: Database) -> None:
        self.people = People(database)
        self.forms = Forms(database)
        self.seen = Seen(self.people)
        self._judges: dict[Kind, Judge] = {}

    def judge(self, kind: Kind) -> Judge:
        """Return the judge of a kind, loading it on first use. Raises InkgateError for an unknown kind.

        The module `edge.judges.KIND.judge` holds the class `KindJudge`.
        """
        if kind not in KINDS:
            raise InkgateError(f"Unknown kind {kind!r}: use one of {', '.join(KINDS)}")
        if kind not in self._judges:
            module = importlib.import_module(f"edge.judges.{kind}.judge")
            judge_class = getattr(module, f"{kind.title()}Judge")
            self._judges[kind] = judge_class(self.people)
        return self._judges[kind]

    @property
    def signature_judge(self) -> SignatureJudge:
        """The judge of signatures, with its own type."""
        return cast("SignatureJudge", self.judge("signature"))

    def page_judge(self, kind: Kind) -> PageJudge:
        """The judge of any kind but signatures."""
        return cast(PageJudge, self.judge(kind))

    def writer_judge(self, kind: Kind) -> WriterJudge[Any]:
        """The judge of handwriting or of characters."""
        return cast("WriterJudge[Any]", self.judge(kind))
