"""What callers send and get. The OpenAPI description is made from these."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from edge import names
from edge.errors import Refused
from edge.store.documents import Document, Role
from edge.verdict import Kind

KEY_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$"
USUAL_WAIT_S = 30
LONGEST_WAIT_S = 120


def _checked_name(name: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in name:
        raise ValueError("it is not percent-encoded UTF-8")
    try:
        return names.checked(name)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


Name = Annotated[str, Field(min_length=1, max_length=names.LONGEST), AfterValidator(_checked_name)]


class Parameters(BaseModel):
    """A request's query. An unknown parameter is an error: a misspelt `claim` must not turn into a search."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Patience(Parameters):
    """The query of a request that may wait for a verdict."""

    wait_s: float = Field(USUAL_WAIT_S, ge=0, le=LONGEST_WAIT_S, description="How long to wait for the verdict.")


class DocumentForm(Patience):
    """What the caller says about a document."""

    claim: Name | None = Field(None, description="The person or account. Codes on the sheet are claims too.")
    kind: Kind | None = Field(None, description="By default, what a code on the sheet or the desk's config says.")
    file: Name | None = Field(None, description="What the verdict calls the document; by default, the key.")


class EnrolmentForm(Parameters):
    """Whose references a file holds, and of which kind."""

    name: Name = Field(description="The person or, for banknotes, the value.")
    kind: Kind = "signature"


class RecordedVerdict(Document):
    """The verdict on one document, as the desk's ledger holds it."""

    id: str = Field(description="The same as over MQTT and at the console.")
    seq: int = Field(description="Its number in the ledger.")
    time: str = Field(description="UTC, by the desk's clock.")


class Waiting(BaseModel):
    """The document is safe on the desk's disk, and will get its verdict. Ask again under its key."""

    state: Literal["waiting"]
    key: str


class PictureLink(BaseModel):
    """One of the pictures behind a verdict."""

    role: Role
    page: int
    finding: int | None = Field(description="A `number` among the verdict's `findings`.")
    path: str = Field(description="Where to get the image.")


class PictureList(BaseModel):
    """All the pictures behind a verdict."""

    pictures: list[PictureLink] = Field(description="Empty where they were erased, or dropped to make room.")


class Enrolled(BaseModel):
    """What an enrolment has stored."""

    name: str
    kind: Kind
    added: int = Field(description="How many references the file gave.")
    advice: str = Field(description="That a reference does not fit, or that more are needed.")


class HealthReport(BaseModel):
    """The desk's state, with the further measurements of the MQTT topic `health`."""

    model_config = ConfigDict(extra="allow")

    state: str = Field(description="`ready`, or a fault such as `disk full`.")
    detail: str
    version: str
    queue: int = Field(description="Documents that wait for their verdict, from all sources.")
