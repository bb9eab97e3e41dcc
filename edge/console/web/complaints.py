"""Say in plain words what is wrong with a form or a query."""

from pydantic import BaseModel, ValidationError


def in_words(error: ValidationError, model: type[BaseModel]) -> str:
    """The first fault, under the name that the page gives its field."""
    fault = error.errors()[0]
    if not fault["loc"]:
        return fault["msg"].removeprefix("Value error, ")
    key = str(fault["loc"][0])
    field = model.model_fields.get(key)
    label = (field and field.title) or key.capitalize()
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
    return f"{label}: {fault['msg'].removeprefix('Value error, ')}"
