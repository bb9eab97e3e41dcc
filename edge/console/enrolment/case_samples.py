"""Which writing on a case may become a reference. The desk has chosen it; the console adds what only it knows."""

from edge.console.cases.case import Case
from edge.console.cases.copies import CopyChecker
from edge.console.cases.pictures import CasePictures
from edge.console.sites.store import Sites
from edge.errors import Refused

NOTHING_TO_TAKE = "Nothing on this case is surely an enrolled person's own, original writing"


class CaseSamples:
    """Finds the writing on a case that is fit to be a reference."""

    def __init__(self, pictures: CasePictures, copies: CopyChecker, sites: Sites) -> None:
        self._pictures = pictures
        self._copies = copies
        self._sites = sites

    def choices(self, case: Case) -> dict[str, int | None]:
        """The enrolled people who could gain a reference, each with the number of the finding.

        For a desk before release 0.3.0, None stands for the sample of the deciding page.
        """
        message = case.message
        if not message.pictures or case.is_copy:
            return {}
        chosen: dict[str | None, int | None] = {}
        if any(finding.may_be_reference is not None for finding in message.findings):
            chosen = {finding.compared_with: finding.number for finding in message.findings if finding.may_be_reference}
        elif message.verdict == "match":  # an older desk does not say which doubts it had, but any prevented a match
            chosen = {case.subject: None}
        people = self._sites.people(case.site)
        return {name: finding for name, finding in chosen.items() if name and people.find(name)}

    def images(self, case: Case) -> dict[str, bytes]:
        """The chosen writing, by name. Raises Refused if there is none."""
        choices = self.choices(case)
        if not choices:
            raise Refused(NOTHING_TO_TAKE)
        images = {}
        for name, finding in choices.items():
            image = self._pictures.lifted_writing(case, finding)
            if image:
                images[name] = image
        if not images:
            raise Refused("The pictures have not come yet" if case.pictures_due else "The case has no picture of it")
        return images

    def holds(self, case: Case, image: bytes) -> bool:
        """Whether this very image is writing from the case."""
        return self._pictures.is_lifted_from(case, image)

    def objection(self, case: Case, name: str) -> str:
        """Why this person's writing from the case must not be approved now; empty if it may."""
        if case.is_copy:
            return "Its signature is a copy"
        if name not in self.choices(case):
            return NOTHING_TO_TAKE
        if self._copies.is_due(case.n):
            return "It is still being checked for copies"
        return ""
