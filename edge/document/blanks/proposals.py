"""Propose a form's fields from the fields of a fillable PDF, or from the places where people signed."""

import re
from collections.abc import Iterable, Sequence

from edge.page.forms.form import Field
from edge.page.sheet import Widget, Zone
from edge.store.form_checks import SMALLEST_SIDE

LONGEST_LABEL = 60  # characters; a longer tooltip is an instruction, not a name

SIGNATURE = re.compile(r"\b(signatures?|sign|sig|signed|unterschrift|handtekening|assinatura|подпись)\b|签名|署名|امضا")
INITIALS = re.compile(r"\b(initials|initial here|paraphe)\b|^initial( \d+)?$")
# What stands beside a signature, and often mentions it: "Date of signature", "Signature: print name".
BESIDE = re.compile(
    r"\b(dated?|datum|day|month|year|time|place|city|title|capacity|pin|phone|email|address|printed|middle|"
    r"first name|last name|print (your |full )?name|name of|name and initials)\b|\bname( \d+)?$"
)
# A tooltip may start with the heading of its section: "Sign here. Your occupation."
HEADING = re.compile(r"\bsign here\.\s+(?=\w)", re.IGNORECASE)
SIGNATURE_AND_DATE = re.compile(r"\b(signature|sign) and (date|title)\b")
WITNESS = re.compile(r"\b(witness|witnesses|notary)\b")
STAFF = re.compile(r"\b(staff|clerk|office use|official use|received by|accepted by)\b")
SECOND_PARTY = re.compile(r"\b(spouse|joint|co applicant|co signer|cosigner|guarantor|guardian|parent|preparer)\b")
OPTIONAL = re.compile(r"\b(optional|if any|if applicable)\b")


def fields_from_widgets(widgets: Iterable[Widget]) -> list[Field]:
    """A field for each signature widget, and for each text field that asks for a signature or initials.

    A field is the claimed person's and required, unless its name or tooltip says otherwise.
    """
    fields = []
    for widget in sorted(widgets, key=_reading_order):
        _, _, width, height = widget.box
        is_large_enough = min(width, height) >= SMALLEST_SIDE  # a certificate's signature has no size
        if is_large_enough and (widget.is_signature or _asks_for_ink(widget)):
            fields.append(_field_for(widget))
    return _with_distinct_labels(fields)


def fields_from_places(places: Sequence[tuple[int, Zone]]) -> list[Field]:
    """A field of the claimed person for each page number and box."""
    return _with_distinct_labels(Field("signature", box, page) for page, box in places)


def _reading_order(widget: Widget) -> tuple[int, float, float]:
    x, y, _, _ = widget.box
    return widget.page, y, x


def _words(text: str) -> str:
    """Lower-case words between single spaces: "Witness1_SigField[0]" gives "witness 1 sig field 0"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced)).lower()


def _asks_for_ink(widget: Widget) -> bool:
    texts = [_words(widget.name), _words(HEADING.sub("", widget.tooltip))]
    if any(BESIDE.search(SIGNATURE_AND_DATE.sub("signature", text)) for text in texts):
        return False
    return any(SIGNATURE.search(text) or INITIALS.search(text) for text in texts)


def _field_for(widget: Widget) -> Field:
    texts = [_words(widget.name), _words(widget.tooltip)]

    def says(pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(text) for text in texts)

    field = Field(_label_for(widget), widget.box, widget.page, required=not says(OPTIONAL))
    if says(INITIALS):
        return field._replace(rule="initials")
    if says(WITNESS):
        return field._replace(rule="anybody")
    if says(STAFF):
        return field._replace(rule="staff", required=False)  # the clerk often signs after the scan
    if says(SECOND_PARTY):
        return field._replace(rule="anybody", required=False)
    return field


def _label_for(widget: Widget) -> str:
    """The tooltip or the name, in a form that can be typed before the `=` of `--field`."""
    for text in (widget.tooltip, re.sub(r"\[\d+\]$", "", widget.name)):
        kept = "".join(character if character.isprintable() and character != "=" else " " for character in text)
        label = " ".join(kept.split()).rstrip(".:")
        if 0 < len(label) <= LONGEST_LABEL:
            return label
    return "signature"


def _with_distinct_labels(fields: Iterable[Field]) -> list[Field]:
    by_label: dict[str, Field] = {}
    for field in fields:
        label = field.label
        number = 1
        while label in by_label:
            number += 1
            label = f"{field.label} {number}"
        by_label[label] = field._replace(label=label)
    return list(by_label.values())
