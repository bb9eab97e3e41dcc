"""Patterns such as `*/{name}/*`, which say where in a file's path the person's name stands."""

import re
from pathlib import PurePosixPath

from edge import names
from edge.errors import InkgateError

NAME = "{name}"
WILDCARD_EXPRESSIONS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "#": "[0-9]+"}
WILDCARD = re.compile(r"(\*\*/|\*\*|\*|#)")
MOST_WILDCARDS = 3  # on each side of the name; every further one multiplies the time to match


class NamePattern:
    """The value of `--names`.

    `*` is any text within a folder's or a file's name, `**` any text at all, and `#` a number.
    """

    def __init__(self, text: str) -> None:
        """Raises InkgateError for a pattern without exactly one `{name}`, or with too many wildcards."""
        if text.count(NAME) != 1:
            raise InkgateError(f"--names needs {NAME} once, as in '{NAME}/*' or '{NAME}_#'")
        self.text = text
        posix_text = text.replace("\\", "/").removeprefix("./")
        before, _, after = posix_text.partition(NAME)
        self._before = _as_expression(before)
        self._after = _as_expression(after)

    def possible_names(self, path: PurePosixPath) -> set[str]:
        """Return every name that the path could hold. The pattern may leave out the file's ending."""
        return self._names_in(str(path.with_suffix(""))) or self._names_in(str(path))

    def _names_in(self, text: str) -> set[str]:
        # One regular expression would give only one of several ways to match, and hide that the path is ambiguous.
        positions = range(len(text) + 1)
        starts = [start for start in positions if self._before.fullmatch(text, 0, start)]
        ends = [end for end in positions if self._after.fullmatch(text, end)]
        found = {names.tidy(text[start:end]) for start in starts for end in ends}
        return {name for name in found if name and "/" not in name}


def _as_expression(part: str) -> re.Pattern[str]:
    """The regular expression for the part of a pattern before or after the name."""
    if len(WILDCARD.findall(part)) > MOST_WILDCARDS:
        raise InkgateError(f"--names takes up to {MOST_WILDCARDS} wildcards on each side of {NAME}")
    pieces = [WILDCARD_EXPRESSIONS.get(piece) or re.escape(piece) for piece in WILDCARD.split(part)]
    return re.compile("".join(pieces), re.IGNORECASE | re.DOTALL)
