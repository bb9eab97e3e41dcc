"""Every way in which the API says no. The same table gives the answers and their description."""

from typing import Any, Literal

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
MEANINGS: dict[Code, tuple[int, str]] = {
    "unauthorized": (401, "The token is missing or wrong."),
    "forbidden": (403, "This desk's people cannot be changed over HTTP."),
    "not_found": (404, "There is no such thing."),
    "method_not_allowed": (405, "The path does not take this method."),
    "too_slow": (408, "The body did not arrive in time."),
    "key_reused": (409, "The key was used for another document, claim, kind or file name."),
    "gone": (410, "The document has had its verdict, which the desk no longer holds."),
    "too_large": (413, "The body is larger than the desk allows."),
    "not_a_file": (415, "The body is a form, JSON or compressed, and not the file itself."),
    "invalid": (422, "A parameter is wrong, or the body is empty."),
    "refused": (422, "The file gives no reference."),
    "too_many": (429, "There were too many requests. See Retry-After."),
    "busy": (503, "Too many documents are waiting. See Retry-After."),
    "desk_fault": (503, "The desk cannot work now, as when its disk is full. See Retry-After."),
}
RETRY_AFTER_S = 2


class Problem(BaseModel):
    """The body of every error."""

    error: Code = Field(description="For programs.")
    detail: str = Field(description="For people.")


class Refusal(Exception):
    def __init__(self, code: Code, detail: str = "", headers: dict[str, str] | None = None) -> None:
        self.status, meaning = MEANINGS[code]
        self.problem = Problem(error=code, detail=detail or meaning)
        self.headers = {"Retry-After": str(RETRY_AFTER_S)} if self.status == 503 else {}
        self.headers |= headers or {}
        super().__init__(self.problem.detail)

    def response(self) -> JSONResponse:
        return JSONResponse(self.problem.model_dump(), self.status, self.headers)


def described(*codes: Code) -> dict[int | str, dict[str, Any]]:
    """FastAPI's `responses` for a route that may give these refusals, and those that any route may give."""
    responses: dict[int | str, dict[str, Any]] = {}
    for code, (status, meaning) in MEANINGS.items():
        if code in (*codes, "unauthorized", "too_large", "invalid", "too_many", "desk_fault"):
            response = responses.setdefault(status, {"model": Problem, "description": ""})
            response["description"] += f"`{code}`: {meaning}\n\n"
    return responses
