from functools import cache

from edge.synthetic.forms import form, saved
from edge.synthetic.order import FIELDS, blank_order

BLANKS = {"order": blank_order, "application": form}


@cache
def blank_file(name):
    return saved(BLANKS[name](), compress_level=1)


def teach(desk, fields=FIELDS, name="order", pages=("order",)):
    """Teach a form whose pages are the synthetic order or application."""
    desk.forms.add(name, list(map(blank_file, pages)), fields, replace=True)
