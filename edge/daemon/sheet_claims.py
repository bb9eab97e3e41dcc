"""Which of the codes on a sheet are claims. Forms also carry web addresses, form numbers and postage."""

import re
from collections.abc import Sequence
from typing import Literal

from edge.capture.claims import Claim, is_prefixed, parse_code
from edge.page.codes import Code
from edge.store.people import People

ID = re.compile(r"\w[\w.@-]{0,63}")


class SheetClaims:
    """Gathers the claims of one document."""

    def __init__(self, people: People, policy: Literal["ids", "prefixed", "off"], given: Sequence[Claim]) -> None:
        self._people, self._policy = people, policy
        self._certain, self._doubtful = list(given), list[Claim]()

    def all(self) -> list[Claim]:
        """A QR code with a word that fits nobody counts only where no other claim is made."""
        return self._certain + ([] if any(claim.name for claim in self._certain) else self._doubtful[:1])

    def add(self, codes: Sequence[Code], page: int) -> None:
        for code in codes:
            claim = parse_code(code.text, f"the code on page {page}")
            if is_prefixed(code.text):
                self._certain.append(claim)
            elif self._policy == "ids":
                if claim.kind or (claim.name and self._is_id(claim.name)):
                    self._certain.append(claim)
                elif code.is_qr and ID.fullmatch(claim.name or "") and not code.text.lower().startswith("www."):
                    self._doubtful.append(claim)

    def _is_id(self, name: str) -> bool:
        """Enrolled, or the same as an enrolled name but for its digits."""
        pattern = "".join("[0-9]" if c in "0123456789" else f"[{c}]" if c in "*?[" else c for c in name)
        database = self._people.database
        # Asking for the name itself first spares the usual case a walk through the table.
        return any(
            database.value(f"SELECT 1 FROM {table} WHERE name {test} ? LIMIT 1", value)
            for test, value in (("=", name), ("GLOB", pattern))
            for table in ("people", "accounts")
        )
