"""The payload of each topic. `inkgate fleet schemas` writes these out as JSON Schema."""

import secrets
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from edge.store.documents import Document, Role
from edge.store.ledger import utc_text
from edge.strictness import NOT_CHOSEN, Strictness
from edge.verdict import Kind

LARGEST_MESSAGE = 2_000_000  # bytes
LARGEST_SEALED = 2_700_000  # bytes: the largest message, in base64
MOST_OVERDUE = 200  # verdict ids in one status
LONGEST_SHORT = 200  # characters of a name or an id
LONGEST_TEXT = 2000  # characters of a sentence for people
ID_BYTES = 12


def _in_utc(moment: str) -> str:
    return utc_text(datetime.fromisoformat(moment))


Number = Annotated[int, Field(ge=0, lt=2**53)]  # JavaScript holds these exactly
Short = Annotated[str, Field(max_length=LONGEST_SHORT)]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Moment = Annotated[Short, AfterValidator(_in_utc)]


def new_id() -> str:
    """A random id for a message, a verdict or a stream."""
    return secrets.token_hex(ID_BYTES)


def complaint(error: ValidationError) -> str:
    """The first fault in a validation error, in one line and without the value."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    fault = first["msg"].removeprefix("Value error, ")
    return f"{key}: {fault}" if key else fault


class Message(BaseModel):
    """Images are in URL-safe base64. Unknown keys are ignored, so that newer senders can add some."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Envelope(Message):
    """What every ledger entry carries beside its own fields."""

    type: Short
    site: Short
    desk: Short
    stream: Short = Field(description="Names one run of sequence numbers; a new card starts another.")
    seq: Number = Field(description="Orders a stream. Entries other than verdicts take numbers too.")
    time: Short = Field(description="UTC, by the desk's clock.")
    previous: Short
    hash: Short
    resent: bool = False


class VerdictMessage(Envelope, Document):
    """The verdict on one document, with its place in the desk's ledger."""

    id: Short = Field(description="The same in every copy of this verdict.")
    pictures: Number = Field(default=0, description="How many follow on `evidence`.")


class OtherEntry(Envelope):
    """A change to people, a decision, or anything else in the ledger that is not a verdict."""

    body: dict[str, Any]


class Gap(Message):
    """The entries after `after`, through `seq`, were asked for and are no longer at the desk."""

    type: Literal["gap"] = "gap"
    stream: Short
    after: Number
    seq: Number
    hash: Short


class EvidencePicture(Message):
    """One image file, and what it shows."""

    role: Role
    page: Number
    finding: Number | None = Field(default=None, description="A `number` among the verdict's `findings`.")
    image: bytes


class Evidence(Message):
    """The pictures that follow a verdict. `pictures` is empty where they have been erased since."""

    type: Literal["evidence"] = "evidence"
    stream: Short
    seq: Number
    pictures: list[EvidencePicture]
    start: Number = Field(default=0, description="How many of the verdict's pictures come before these.")
    more: bool = Field(default=False, description="Whether others come after them. A receipt asks for those.")


class Offer(Message):
    """A reference that the console asked for. It counts for nothing until someone there approves it."""

    type: Literal["offer"] = "offer"
    request: Short
    name: Short
    kind: Kind
    image: bytes
    signed: Moment | None = Field(default=None, description="For a reference that the desk has had for a while.")


class Position(Message):
    """A place in a site's log of changes to people, or in its log of changes to forms."""

    number: Number = 0
    id: Short = ""


class FormsStatus(Message):
    """How far a desk has followed its site's forms."""

    position: Position
    wanted: Short = Field(default="", description="The SHA-256 of a blank that the next change needs.")
    received: Number = Field(default=0, description="How many bytes of that blank the desk has.")
    unshared: list[Short] = Field(default=[], description="Some of the forms that this desk has and its site has not.")


class Status(Message):
    """A desk's state. It is retained, and the last will is the same with `online` false."""

    online: bool
    state: Short = Field(
        default="ready", description="`ready`, `busy`, `stopped`, `offline`, or a fault such as `jammed`."
    )
    detail: Text = ""
    alarm: Text = Field(default="", description="Why the backlog needs attention.")
    site: Short
    desk: Short
    time: Short
    stream: Short
    last: Number = Field(description="The newest entry in the ledger.")
    published: Number = Field(description="The newest entry that the broker has accepted.")
    backlog: Number = Field(description="Verdicts not yet delivered.")
    people: Position | None = Field(default=None, description="Null for a desk that keeps its own people.")
    unshared: Number = Field(default=0, description="References that this desk holds and its site does not.")
    forms: FormsStatus | None = Field(default=None, description="Null for a desk that takes no forms from the console.")
    handed_back: Number | None = Field(default=None, description="The `until` of the last hand-back for this stream.")
    challenge: Short = Field(default="", description="Set by a desk that takes only sealed messages from the console.")
    overdue: list[Short] = Field(
        default=[], max_length=MOST_OVERDUE, description="Verdicts whose scans the desk wants to delete."
    )


class Health(Message):
    """Sent at intervals. The daemon adds its own measurements."""

    model_config = ConfigDict(extra="allow")

    site: Short
    desk: Short
    time: Short
    backlog: Number


class Receipt(Message):
    """The console holds every entry of the stream through `through`, and lacks those from there to `wanted`."""

    stream: Short
    through: Number
    hash: Short
    wanted: Number = 0
    pictures_held: Number = Field(
        default=0, description="If not 0: it has this many pictures of the entry after `through`, and wants the next."
    )
    closed: list[Short] = Field(default=[], description="Those of the desk's `overdue` that have no open case.")
    held: list[Short] = Field(default=[], description="Those that have one.")


class Sealed(Message):
    """Another message under ChaCha20-Poly1305. The associated data is the topic, a space and the challenge."""

    type: Literal["sealed"]
    challenge: Short = Field(description="From the desk's status; empty in what a desk sends.")
    nonce: bytes
    data: bytes


class Request(Message):
    """Asks a desk for `scan`, `claim`, `enrol` or `unshared`. An empty payload is a request with no fields."""

    id: Short = Field(default_factory=new_id, description="Comes back in the response.")
    claim: Short | None = Field(default=None, description="For `enrol`, the person to be enrolled.")
    kind: Kind | None = None
    source: Short | None = Field(default=None, description="Which scanner, where a desk has several.")


class Response(Message):
    """Answers the request with this `id`. `detail` says why it was refused, or gives advice."""

    id: Short
    ok: bool
    detail: str = ""


class Decision(Message):
    """What a reviewer made of a verdict; sent as `request/decision` until it is in the desk's ledger."""

    id: Short
    verdict_id: Short
    action: Literal["confirm", "overrule"]
    outcome: Literal["accepted", "rejected"]
    by: Short
    note: Text
    decided: Short


class Change(Message):
    """One change to a site's people."""

    id: Short = Field(default_factory=new_id)
    change: Literal["enrol", "staff", "remove", "remove reference", "account", "remove account"]
    name: Short
    by: Text
    kind: Kind | None = None
    reference: Short | None = Field(default=None, description="The digest of a reference.")
    image: bytes | None = None
    signed: Moment | None = Field(default=None, description="When the reference was signed, or else enrolled.")
    staff: bool = False
    signers: list[Short] = []
    required: int = 1
    undoes: list[Short] = Field(default=[], description="The enrolments that a removal ends for good.")
    seal: Short = Field(default="", description="Lets a console that was restored from a backup know its own removal.")


class Changes(Message):
    """What takes a desk from `since` to `until`. A `since` at 0 starts again from the beginning."""

    since: Position
    until: Position
    changes: list[Change]


class FormField(Message):
    """One field of a taught form."""

    label: Short
    box: tuple[float, float, float, float] = Field(description="x, y, width and height as shares of the page.")
    page: Number
    rule: Short
    required: bool
    kind: Short


class FormChange(Message):
    """A form as it is now. Without blanks, it has been removed."""

    name: Short
    by: Text
    fields: list[FormField] = []
    strictness: Strictness = NOT_CHOSEN
    blanks: list[Short] = Field(default=[], description="The SHA-256 of each page's PNG.")


class BlankPiece(Message):
    """Part of a blank page's PNG, which may be too large for one message."""

    digest: Short
    start: Number
    data: bytes
    last: bool


class FormsUpdate(Message):
    """On `people`: what takes a desk's forms from `since` to `until`. A `since` at 0 starts again.

    It is sent again with each piece that the desk's status asks for.
    """

    type: Literal["forms"] = "forms"
    since: Position
    until: Position
    change: FormChange | None = None
    piece: BlankPiece | None = None


class AcceptedSignature(Message):
    """A signature that a desk has accepted for this person."""

    verdict_id: Short
    name: Short
    image: bytes


class AcceptedWriting(AcceptedSignature):
    """Other writing that a desk has accepted for this person."""

    kind: Literal["handwriting", "characters"]


class HandBack(Message):
    """On `people`: writing that this desk accepted before its ledger began `stream`, and may have forgotten."""

    type: Literal["hand back"] = "hand back"
    stream: Short
    since: Number = Field(description="The desk's `handed_back`.")
    until: Number
    signatures: list[AcceptedSignature]
    writings: list[AcceptedWriting] = []


class Typed(Message):
    """Tells apart the messages that share a topic."""

    type: Short = ""


class Alert(Message):
    """From the console: something needs a person now."""

    id: Short
    type: Short
    site: Short
    desk: Short
    time: Short
    text: str
    verdict_id: Short | None = None


SCHEMAS: dict[str, type[BaseModel]] = {
    "verdict": VerdictMessage,
    "ledger": OtherEntry,
    "gap": Gap,
    "evidence": Evidence,
    "offer": Offer,
    "status": Status,
    "health": Health,
    "receipt": Receipt,
    "sealed": Sealed,
    "request": Request,
    "response": Response,
    "decision": Decision,
    "people": Changes,
    "forms": FormsUpdate,
    "hand-back": HandBack,
    "alert": Alert,
}


def json_schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each message, by the name of its file."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {name: dialect | model.model_json_schema(mode="serialization") for name, model in SCHEMAS.items()}
