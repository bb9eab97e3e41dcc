"""The pictures that come with a case, in one or more `evidence` messages after its verdict."""

from typing import NamedTuple

from edge.console.cases.case import Case
from edge.console.store import Store
from edge.mqtt.messages import Evidence
from edge.store.documents import Role

_LIFTED_WRITING = "FROM pictures WHERE n = ? AND role IN ('sample', 'ink')"


class StoredPicture(NamedTuple):
    """What a picture belongs to, and the id by which its image is fetched."""

    id: int
    role: Role
    page: int
    finding: int | None
    """The number of the signature or field. Pages have none, and neither has any picture from release 0.1.0."""


class LiftedImage(NamedTuple):
    """Writing that a desk has lifted from a page."""

    page: int
    finding: int | None
    image: bytes


class CasePictures:
    """The store of pictures."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, case: Case, evidence: Evidence) -> None:
        """Keep those of a message's pictures that are next in order. Call it only while `are_due` holds."""
        held = self._store.value("SELECT count(*) FROM pictures WHERE n = ?", case.n)
        if evidence.start > held:
            return
        possible_references = {finding.number for finding in case.message.findings if finding.may_be_reference}
        insert = "INSERT INTO pictures (n, role, page, image, finding) VALUES (?, ?, ?, ?, ?) RETURNING id"
        for picture in evidence.pictures[held - evidence.start :]:
            picture_id = self._store.value(insert, case.n, picture.role, picture.page, picture.image, picture.finding)
            may_be_reference = picture.role == "ink" and picture.finding in possible_references
            if case.message.kind == "signature" and (picture.role == "sample" or may_be_reference):
                # This queues it for `CopyChecker`.
                self._store.rows("INSERT INTO samples (picture, checked) VALUES (?, 0)", picture_id)
        if not evidence.more:
            self.expect_no_more(case.n)

    def are_due(self, case_number: int) -> bool:
        """Whether more pictures of a case are expected. None are if they may show a person who has been removed."""
        return bool(self._store.value("SELECT pictures_due FROM details WHERE n = ?", case_number))

    def expect_no_more(self, case_number: int) -> None:
        """Stop waiting for pictures of a case."""
        self._store.rows("UPDATE details SET pictures_due = 0 WHERE n = ?", case_number)

    def of_case(self, case_number: int) -> list[StoredPicture]:
        """A case's pictures, in the order in which they came."""
        rows = self._store.rows("SELECT id, role, page, finding FROM pictures WHERE n = ? ORDER BY id", case_number)
        return [StoredPicture(**row) for row in rows]

    def image(self, picture_id: int) -> bytes | None:
        """A picture's image file, or None if it has been erased."""
        image: bytes | None = self._store.value("SELECT image FROM pictures WHERE id = ?", picture_id)
        return image

    def lifted_writing(self, case: Case, finding: int | None) -> bytes | None:
        """The image of the writing of a finding or, for None, the sample of the deciding page. None if not here."""
        image: bytes | None
        if finding is None:
            select = f"SELECT image {_LIFTED_WRITING} AND role = 'sample' AND page = ?"
            image = self._store.value(select, case.n, case.message.page)
        else:
            image = self._store.value(f"SELECT image {_LIFTED_WRITING} AND finding = ?", case.n, finding)
        return image

    def all_lifted_writing(self, case: Case) -> list[LiftedImage]:
        """All writing that was lifted from the case's sheets, and is still here."""
        rows = self._store.rows(f"SELECT page, finding, image {_LIFTED_WRITING}", case.n)
        return [LiftedImage(**row) for row in rows]

    def is_lifted_from(self, case: Case, image: bytes) -> bool:
        """Whether this very image is writing that was lifted from the case's sheets."""
        return bool(self._store.value(f"SELECT 1 {_LIFTED_WRITING} AND image = ?", case.n, image))
