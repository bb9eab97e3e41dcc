"""What a form must be like before it is stored, whoever hands it in."""

from typing import get_args

from edge import names
from edge.errors import Refused
from edge.page.forms.form import Field, Form, Rule
from edge.verdict import Kind

MAX_FORM_PAGES = 50
MAX_FIELDS = 200
MAX_BLANK_BYTES = 20_000_000  # of one page's PNG
SMALLEST_SIDE = 0.005  # of a field, as a share of the page: 1 mm across A4
ROUNDING = 0.001  # how far a typed box may overshoot the page's edge
RULES: tuple[Rule, ...] = get_args(Rule)
FIELD_KINDS: tuple[Kind, ...] = ("signature", "handwriting", "characters")


def checked_form(form: Form) -> Form:
    """Return the form with its name and labels tidied. Raises Refused, naming the first fault."""
    name = names.checked(form.name)
    check_page_count(form.pages)
    if not form.fields:
        raise Refused(f"The form {name} needs at least one field")
    if len(form.fields) > MAX_FIELDS:
        raise Refused(f"A form may have up to {MAX_FIELDS} fields, not {len(form.fields)}")
    fields: dict[str, Field] = {}
    for given in form.fields:
        field = _checked_field(given, form.pages)
        if field.label in fields:
            raise Refused(f"Two fields have the label {field.label}")
        fields[field.label] = field
    return form._replace(name=name, fields=tuple(fields.values()))


def check_page_count(pages: int) -> None:
    """Raise Refused unless a form may have this many pages."""
    if not 1 <= pages <= MAX_FORM_PAGES:
        raise Refused(f"A form may have 1 to {MAX_FORM_PAGES} pages")


def _checked_field(field: Field, pages: int) -> Field:
    try:
        label = names.checked(field.label)
    except Refused as error:
        raise Refused(f"A field needs a usable label. {error}") from None
    if not 1 <= field.page <= pages:
        raise Refused(f"The field {label} is on page {field.page}, but the form's last page is {pages}")
    if field.rule not in RULES:
        raise Refused(f"The field {label} has the unknown rule {field.rule!r}: use one of {', '.join(RULES)}")
    if field.kind not in FIELD_KINDS:
        raise Refused(f"The field {label} cannot hold {field.kind!r}: use one of {', '.join(FIELD_KINDS)}")
    x, y, width, height = (float(share) for share in field.box)
    on_page = x >= 0 and y >= 0 and x + width <= 1 + ROUNDING and y + height <= 1 + ROUNDING
    if not on_page:
        raise Refused(
            f"The field {label} runs off the page. X, Y, WIDTH and HEIGHT are shares of the page from 0 to 1, "
            "counted from its top left corner"
        )
    if min(width, height) < SMALLEST_SIDE:
        raise Refused(f"The field {label} is too small: its width and height must be at least {SMALLEST_SIDE}")
    return field._replace(label=label, box=(x, y, width, height), required=bool(field.required))
