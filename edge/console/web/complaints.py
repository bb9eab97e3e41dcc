"""Say in plain words what is wrong with a form or a query."""

from pydantic_core import ErrorDetails

from edge.console.cases.queues import QUEUES

LABELS = {
    "since": "From",
    "until": "To",
    "q": "The search text",
    "required": "How many must",
    "pages": "Pages in one copy",
    **dict.fromkeys(("page", "accounts", *QUEUES), "A page's number"),
}
"""What the pages call those fields whose own names would not be understood."""


def in_words(fault: ErrorDetails) -> str:
    """One of pydantic's faults, as FastAPI reports it, in a sentence for the person who filled in the page."""
    said = fault["msg"].removeprefix("Value error, ")
    _query_or_body, *place = fault["loc"]
    if not place:  # it is about several fields
        return said
    field = str(place[0])
    label = LABELS.get(field, field.capitalize())
    limits = fault.get("ctx", {})
    match fault["type"]:
        case "missing":
            return f"{label} is needed"
        case "string_too_long":
            return f"{label} may have up to {limits['max_length']} characters"
        case "greater_than_equal":
            return f"{label} cannot be below {limits['ge']}"
        case "less_than" | "less_than_equal":
            return f"{label} is too large"
        case "literal_error":
            return f"{label} must be {limits['expected']}"
        case kind if kind.startswith("date_"):
            return f"{label} is not a date. Write it like 2027-01-31"
        case kind if kind.startswith("int_"):
            return f"{label} must be a whole number"
    return f"{label}: {said}"
