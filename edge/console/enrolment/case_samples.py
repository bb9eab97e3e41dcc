"""Which writing on a case may become a reference. The desk has chosen it; the console adds what only it knows."""

from edge.console.cases.store import Case
from edge.console.sites.store import Sites
from edge.console.store import Store
from edge.errors import Refused

NOTHING_TO_TAKE = "Nothing on this case is surely an enrolled person's own, original writing"
_LIFTED = "FROM pictures WHERE n = ? AND role IN ('sample', 'ink')"


class CaseSamples:
    def __init__(self, store: Store, sites: Sites) -> None:
        self._store = store
        self._sites = sites

    def choices(self, case: Case) -> dict[str, int | None]:
        """The enrolled people who could gain a reference, each with the number of the finding.

        For a desk before release 0.3.0, None stands for the sample of the deciding page.
        """
        message = case.message
        if not message.pictures or case.is_copy:
            return {}
        named: dict[str | None, int | None]
        if any(finding.may_be_reference is not None for finding in message.findings):
            named = {one.compared_with: one.number for one in message.findings if one.may_be_reference}
        else:  # an older desk does not say which doubts it had, but with any it gave no match
            named = {case.subject: None} if message.verdict == "match" else {}
        people = self._sites.people(case.site)
        return {name: number for name, number in named.items() if name and people.find(name)}

    def images(self, case: Case) -> dict[str, bytes]:
        """The chosen writing, by name. Raises Refused if there is none."""
        choices = self.choices(case)
        if not choices:
            raise Refused(NOTHING_TO_TAKE)
        images = {name: image for name, number in choices.items() if (image := self._image(case, number))}
        if not images:
            raise Refused("The pictures have not come yet" if case.pictures_due else "The case has no picture of it")
        return images

    def _image(self, case: Case, finding: int | None) -> bytes | None:
        image: bytes | None
        if finding is None:
            of_page = f"SELECT image {_LIFTED} AND role = 'sample' AND page = ?"
            image = self._store.value(of_page, case.n, case.message.page)
        else:
            image = self._store.value(f"SELECT image {_LIFTED} AND finding = ?", case.n, finding)
        return image

    def holds(self, case: Case, image: bytes) -> bool:
        return bool(self._store.value(f"SELECT 1 {_LIFTED} AND image = ?", case.n, image))

    def objection(self, case: Case, name: str) -> str:
        """Why this person's writing from the case must not be approved now; empty if it may."""
        if case.is_copy:
            return "Its signature is a copy"
        if name not in self.choices(case):
            return NOTHING_TO_TAKE
        if self._store.value("SELECT 1 FROM pictures JOIN samples ON picture = id WHERE n = ? AND NOT checked", case.n):
            return "It is still being checked for copies"
        return ""
