"""Flag a signature that is a copy of one that its desk does not know, such as one from another desk."""

import json
import logging
from typing import Any

from edge.console import imaging
from edge.console.cases.store import COPY_FLAG, CaseStore
from edge.console.store import Store
from edge.errors import InkgateError
from edge.judges.copy_search import find_original, numbered

log = logging.getLogger(__name__)

MOST_COMPARED = 500


class CopyChecker:
    def __init__(self, store: Store, cases: CaseStore) -> None:
        self.store, self.cases, self.imaging = store, cases, imaging.Imaging()

    def check_some(self) -> int:
        """Returns how many samples were due."""
        due = self.store.rows(
            """SELECT picture, n, key FROM samples JOIN pictures ON id = picture
               WHERE NOT checked ORDER BY picture LIMIT 50"""
        )
        for sample in due:
            try:
                self._check(sample)
            except InkgateError as error:
                log.warning("Case %d was not checked for copies: %s", sample["n"], error)
        if due:
            self.store.rows("UPDATE samples SET checked = 1 WHERE NOT checked AND picture <= ?", due[-1]["picture"])
        return len(due)

    def _image(self, sample: Any) -> bytes:
        return self.store.value("SELECT image FROM pictures WHERE id = ?", sample["picture"]) or b""

    def _key(self, sample: Any) -> bytes:
        """Derived only once there is something to compare with. Empty for a broken image."""
        key: bytes | None = sample["key"]
        if key is None:
            try:
                key = self.imaging.call(imaging.copy_key, self._image(sample))
            except InkgateError as error:
                log.warning("The sample of case %d cannot be read: %s", sample["n"], error)
                key = b""
            self.store.rows("UPDATE samples SET key = ? WHERE picture = ?", key, sample["picture"])
        return key

    def _check(self, sample: Any) -> None:
        case = self.cases.get(sample["n"])
        concerned = json.dumps(sorted(case.message.people_concerned()))
        # Another stream rather than another desk: one with a new card has forgotten its sheets, too.
        # So has one that was restored, before it learns of that: two matches are compared within a stream as well.
        others = self.store.rows(
            """SELECT DISTINCT picture, theirs.n, key, theirs.at FROM involved AS own
               JOIN involved AS theirs USING (name) JOIN pictures ON pictures.n = theirs.n
               JOIN samples ON picture = pictures.id JOIN details ON details.n = theirs.n
               WHERE own.n = ? AND own.name IN (SELECT value FROM json_each(?)) AND picture < ?
               AND (sender != ? OR json_extract(body, '$.stream') != ?
                    OR (own.said = 'match' AND theirs.said = 'match' AND theirs.n != own.n))
               ORDER BY theirs.at DESC LIMIT ?""",
            *(case.n, concerned, sample["picture"], case.desk_id, case.message.stream, MOST_COMPARED),
        )
        if not others or not (key := self._key(sample)):
            return
        keyed = [(other, own) for other in others if len(own := self._key(other)) == len(key)]
        index = find_original(
            key,
            numbered([own for _, own in keyed]),
            lambda index: self.imaging.call(imaging.is_copy, self._image(sample), self._image(keyed[index][0])),
        )
        if index is not None:
            first, later = sorted((self.cases.get(keyed[index][0]["n"]), case), key=lambda c: (c.at, c.n))
            text = f"{COPY_FLAG} of the one handed in at {first.desk.address} (case {first.n})"
            with self.store.transaction():
                self.cases.flag(later.n, "copy", text)
                self.cases.note_original(later.n, first.n)
