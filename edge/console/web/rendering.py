"""The templates, with the filters and names that they use."""

from datetime import datetime
from urllib.parse import urlencode

import jinja2

from edge.console.web.limits import LARGEST_UPLOAD, MOST_FILES
from edge.odds import strength_in_words
from edge.verdict import KINDS

LARGEST_LOG10_ODDS = 12  # beyond which the figure stops growing
IN_MINUTES_FROM_S = 120
IN_HOURS_FROM_S = 7200


def link(path: str, **query: object) -> str:
    """The address of a page with this query. Values that are None or empty are left out."""
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _local_time(moment: float | str, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    """A Unix or ISO time in the console's time zone. What a desk has sent may be neither, and is shown as it is."""
    try:
        parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
        return parsed.astimezone().strftime(pattern)
    except ValueError, OverflowError:
        return str(moment)


def _odds(log10_lr: float) -> str:
    """How many times likelier the likelier side is, to two significant digits: `3.2`, or `1,300`."""
    strength = min(abs(log10_lr), LARGEST_LOG10_ODDS)
    rounded = float(f"{10**strength:.2g}")
    decimals = 1 if strength < 1 else 0
    return f"{rounded:,.{decimals}f}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < IN_MINUTES_FROM_S:
        return f"{seconds:.0f} s"
    if seconds < IN_HOURS_FROM_S:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.console.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    local=_local_time, odds=_odds, strength=strength_in_words, duration=_duration, thousands="{:,}".format
)
templates.globals.update(link=link, KINDS=KINDS, LARGEST_UPLOAD=LARGEST_UPLOAD, MOST_FILES=MOST_FILES)
