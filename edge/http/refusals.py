"""Every way in which the API says no. The same table gives the answers and their description."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

Code = Literal[
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "too_slow",
    "key_reused",
    "gone",
    "too_large",
    "not_a_file",
    "invalid",
    "refused",
    "too_many",
    "busy",
    "desk_fault",
]


class Meaning(NamedTuple):
    """A refusal's HTTP status, and its description."""

    status: int
    text: str


MEANINGS: dict[Code, Meaning] = {
    "unauthorized": Meaning(401, "The token is missing or wrong."),
    "forbidden": Meaning(403, "This desk's people cannot be changed over HTTP."),
    "not_found": Meaning(404, "There is no such thing."),
    "method_not_allowed": Meaning(405, "The path does not take this method."),
    "too_slow": Meaning(408, "The body did not arrive in time."),
    "key_reused": Meaning(409, "The key was used for another document, claim, kind or file name."),
    "gone": Meaning(410, "The document has had its verdict, which the desk no longer holds."),
    "too_large": Meaning(413, "The body is larger than the desk allows."),
    "not_a_file": Meaning(415, "The body is a form, JSON or compressed, and not the file itself."),
    "invalid": Meaning(422, "A parameter is wrong, or the body is empty."),
    "refused": Meaning(422, "The file gives no reference."),
    "too_many": Meaning(429, "There were too many requests. See Retry-After."),
    "busy": Meaning(503, "Too many documents are waiting. See Retry-After."),
    "desk_fault": Meaning(503, "The desk cannot work now, as when its disk is full. See Retry-After."),
}
ON_ANY_ROUTE: tuple[Code, ...] = ("unauthorized", "too_large", "invalid", "too_many", "desk_fault")
RETRY_AFTER_S = 2  # for the refusals with status 503


class Problem(BaseModel):
    """The body of every error."""

    error: Code = Field(description="For programs.")
    detail: str = Field(description="For people.")


class Refusal(Exception):
    """Raise it to answer a request with an error. `detail` is by default the code's description."""

    def __init__(self, code: Code, detail: str = "", headers: dict[str, str] | None = None) -> None:
        meaning = MEANINGS[code]
        self.status = meaning.status
        self.problem = Problem(error=code, detail=detail or meaning.text)
        self.headers = {"Retry-After": str(RETRY_AFTER_S)} if self.status == 503 else {}
        self.headers |= headers or {}
        super().__init__(self.problem.detail)

    def response(self) -> JSONResponse:
        """The answer to send."""
        return JSONResponse(self.problem.model_dump(), self.status, self.headers)


def described(*codes: Code) -> dict[int | str, dict[str, Any]]:
    """FastAPI's `responses` for a route that may give these refusals, and those that any route may give."""
    responses: dict[int | str, dict[str, Any]] = {}
    for code, meaning in MEANINGS.items():
        if code in codes or code in ON_ANY_ROUTE:
            response = responses.setdefault(meaning.status, {"model": Problem, "description": ""})
            response["description"] += f"`{code}`: {meaning.text}\n\n"
    return responses
