"""Fields as they are typed: LABEL=X,Y,WIDTH,HEIGHT[,page=N][,rule=RULE][,kind=KIND][,optional]."""

import math
from collections.abc import Sequence
from typing import Any

from edge import names
from edge.errors import InkgateError
from edge.page.forms.form import Field, Form

SYNTAX = "LABEL=X,Y,WIDTH,HEIGHT"
SETTINGS = "page=N, rule=RULE, kind=KIND, optional or required"
MOST_PAGE_DIGITS = 9  # a longer number would not fit the database
SHARE_DECIMALS = 6  # so that 7% is 0.07, without the error of a binary fraction


def parse_field(text: str, existing: Sequence[Field] = ()) -> Field:
    """Return the field that `text` describes. Raises InkgateError, with the right syntax, if it describes none.

    What the text leaves out comes from the `existing` field of the same label, if there is one.
    """
    label, equals, rest = text.partition("=")
    label = names.tidy(label)
    parts = [part.strip() for part in rest.split(",") if part.strip()]
    if not equals or not parts:
        raise InkgateError(f"--field {text}: write it as {SYNTAX}")

    shares = []
    settings: dict[str, Any] = {}
    for part in parts:
        share = _parse_share(part)
        if share is not None:
            shares.append(share)
            continue
        key, value = _parse_setting(part, text)
        if key in settings:
            raise InkgateError(f"--field {text}: {key} is given twice")
        settings[key] = value

    old_field = next((field for field in existing if field.label == label), None)
    if old_field and not shares:
        return old_field._replace(**settings)
    if len(shares) != 4:
        raise InkgateError(
            f"--field {text}: a box is four numbers with decimal points, as in {label or 'LABEL'}=0.1,0.8,0.4,0.05"
        )
    x, y, width, height = shares
    box = (x, y, width, height)
    field = old_field or Field(label, box)
    return field._replace(box=box, **settings)


def edited_fields(form: Form, drop: Sequence[str], rename: Sequence[str], change: Sequence[str]) -> list[Field]:
    """Return a form's fields after `--drop`, `--rename` and `--field`, in that order."""
    fields = list(form.fields)

    def index_of(label: str) -> int:
        labels = [field.label for field in fields]
        if names.tidy(label) not in labels:
            raise InkgateError(f"The form {form.name} has no field {label}; it has {', '.join(labels)}")
        return labels.index(names.tidy(label))

    for label in drop:
        del fields[index_of(label)]
    for text in rename:
        old_label, equals, new_label = text.partition("=")
        if not equals:
            raise InkgateError(f"--rename {text}: write it as OLD=NEW")
        index = index_of(old_label)
        fields[index] = fields[index]._replace(label=names.tidy(new_label))
    for text in change:
        field = parse_field(text, fields)
        if any(other.label == field.label for other in fields):
            fields[index_of(field.label)] = field
        else:
            fields.append(field)
    return fields


def box_as_text(field: Field) -> str:
    """Return a field's box as it would be typed after `LABEL=`."""
    return ",".join(f"{share:.4g}" for share in field.box)


def _parse_share(text: str) -> float | None:
    """A number such as 0.25 or 25%, or None for other text."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    if text.endswith("%"):
        return round(number / 100, SHARE_DECIMALS)
    return number


def _parse_setting(part: str, whole_text: str) -> tuple[str, object]:
    """The name of the attribute of `Field` that a part such as `page=2` sets, and its value."""
    key, _, value = part.lower().partition("=")
    key = key.strip()
    value = value.strip()
    if key in ("optional", "required") and not value:
        return "required", key == "required"
    if key == "page" and value.isdecimal() and len(value) <= MOST_PAGE_DIGITS:
        return key, int(value)
    if key in ("rule", "kind") and value:
        return key, value  # the store knows which there are
    raise InkgateError(f"--field {whole_text}: {part!r} is neither a number nor one of {SETTINGS}")
