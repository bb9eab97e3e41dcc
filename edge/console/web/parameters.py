"""Types for the handlers' parameters, from which FastAPI knows where to find each and how to check it."""

from typing import Annotated

from fastapi import Path, Query, UploadFile
from pydantic import AfterValidator

from edge import names
from edge.console.fields import PageFields
from edge.console.imaging import UploadedFile
from edge.console.store import LARGEST_ID
from edge.mqtt.topics import Label

IdInPath = Annotated[int, Path(ge=0, le=LARGEST_ID)]
PageNumber = Annotated[int, Query(ge=1)]
CheckedName = Annotated[str, AfterValidator(names.checked)]


class SiteChoice(PageFields):
    """The query of a page that shows one site, by default the first."""

    site: Label | None = None


class NameAtSite(PageFields):
    """The fields that say which person, account or form is meant."""

    site: Label
    name: CheckedName


class WithFiles(PageFields):
    """A form with a file input."""

    files: list[UploadFile] = []  # noqa: RUF012

    def read_files(self) -> list[UploadedFile]:
        """The name and content of each file that was chosen."""
        return [UploadedFile(file.filename, file.file.read()) for file in self.files if file.filename]
