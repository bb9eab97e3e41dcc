"""Patterns such as `*/{name}/*`, which say where in a file's path the person's name stands."""

import re
from pathlib import PurePosixPath

from edge import names
from edge.errors import InkgateError

NAME = "{name}"
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "#": "[0-9]+"}
WILDCARD = re.compile(r"(\*\*/|\*\*|\*|#)")
MOST_WILDCARDS = 3  # on each side of the name; every further one multiplies the time to match


def _compiled(part: str) -> re.Pattern[str]:
    if len(WILDCARD.findall(part)) > MOST_WILDCARDS:
        raise InkgateError(f"--names takes up to {MOST_WILDCARDS} wildcards on each side of {NAME}")
    pieces = [WILDCARDS.get(piece) or re.escape(piece) for piece in WILDCARD.split(part)]
    return re.compile("".join(pieces), re.IGNORECASE | re.DOTALL)


class NamePattern:
    """`*` is any text within a folder's or a file's name, `**` any text at all, and `#` a number."""

    def __init__(self, text: str) -> None:
        if text.count(NAME) != 1:
            raise InkgateError(f"--names needs {NAME} once, as in '{NAME}/*' or '{NAME}_#'")
        self.text = text
        before, _, after = text.replace("\\", "/").removeprefix("./").partition(NAME)
        self._before = _compiled(before)
        self._after = _compiled(after)

    def readings(self, path: PurePosixPath) -> set[str]:
        """Every name that the path could hold. The pattern may leave out the file's ending."""
        return self._readings(str(path.with_suffix(""))) or self._readings(str(path))

    def _readings(self, text: str) -> set[str]:
        places = range(len(text) + 1)
        starts = [start for start in places if self._before.fullmatch(text, 0, start)]
        ends = [end for end in places if self._after.fullmatch(text, end)]
        found = {names.tidy(text[start:end]) for start in starts for end in ends}
        return {name for name in found if name and "/" not in name}
