"""Fields as they are typed: LABEL=X,Y,WIDTH,HEIGHT[,page=N][,rule=RULE][,kind=KIND][,optional]."""

import math
from collections.abc import Sequence
from typing import Any

from edge import names
from edge.errors import InkgateError
from edge.page.forms.form import Field, Form

SYNTAX = "LABEL=X,Y,WIDTH,HEIGHT"
SETTINGS = "page=N, rule=RULE, kind=KIND, optional or required"


def parse_field(text: str, existing: Sequence[Field] = ()) -> Field:
    """The field that `text` describes. What it leaves out comes from the existing field of that label, if any."""
    label, equals, rest = text.partition("=")
    label = names.tidy(label)
    parts = [part.strip() for part in rest.split(",") if part.strip()]
    if not equals or not parts:
        raise InkgateError(f"--field {text}: write it as {SYNTAX}")
    shares = []
    changes: dict[str, Any] = {}
    for part in parts:
        share = _share(part)
        if share is not None:
            shares.append(share)
            continue
        key, value = _setting(part, text)
        if key in changes:
            raise InkgateError(f"--field {text}: {key} is given twice")
        changes[key] = value
    before = next((field for field in existing if field.label == label), None)
    if len(shares) == 4:
        x, y, width, height = shares
        box = x, y, width, height
    elif before and not shares:
        box = before.box
    else:
        raise InkgateError(
            f"--field {text}: a box is four numbers with decimal points, as in {label or 'LABEL'}=0.1,0.8,0.4,0.05"
        )
    return (before or Field(label, box))._replace(box=box, **changes)


def edited_fields(form: Form, drop: Sequence[str], rename: Sequence[str], change: Sequence[str]) -> list[Field]:
    """A form's fields after `--drop`, `--rename` and `--field`, in that order."""
    fields = list(form.fields)

    def position(label: str) -> int:
        labels = [field.label for field in fields]
        if names.tidy(label) not in labels:
            raise InkgateError(f"The form {form.name} has no field {label}; it has {', '.join(labels)}")
        return labels.index(names.tidy(label))

    for label in drop:
        del fields[position(label)]
    for text in rename:
        old, equals, new = text.partition("=")
        if not equals:
            raise InkgateError(f"--rename {text}: write it as OLD=NEW")
        fields[position(old)] = fields[position(old)]._replace(label=names.tidy(new))
    for text in change:
        field = parse_field(text, fields)
        if any(other.label == field.label for other in fields):
            fields[position(field.label)] = field
        else:
            fields.append(field)
    return fields


def _share(text: str) -> float | None:
    """A number such as 0.25 or 25%, or None for other text."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return round(number / 100, 6) if text.endswith("%") else number


def _setting(part: str, whole: str) -> tuple[str, object]:
    key, _, value = (word.strip() for word in part.lower().partition("="))
    if key in ("optional", "required") and not value:
        return "required", key == "required"
    if key == "page" and value.isdecimal() and len(value) < 10:
        return key, int(value)
    if key in ("rule", "kind") and value:
        return key, value  # the store knows which there are
    raise InkgateError(f"--field {whole}: {part!r} is neither a number nor one of {SETTINGS}")


def box_as_text(field: Field) -> str:
    return ",".join(f"{share:.4g}" for share in field.box)
