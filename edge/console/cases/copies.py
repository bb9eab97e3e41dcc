"""Flag a signature that is a copy of one that its desk does not know, such as one from another desk."""

import json
import logging
from typing import NamedTuple

from edge.console import imaging
from edge.console.cases.case import COPY_FLAG, Case
from edge.console.cases.flags import CaseFlags
from edge.console.cases.pictures import CasePictures
from edge.console.cases.store import CaseStore
from edge.console.store import Store
from edge.errors import InkgateError
from edge.judges.copy_search import find_original, numbered

log = logging.getLogger(__name__)

CHECKED_AT_ONCE = 50  # samples
MOST_SEARCHED = 500  # of a person's newest samples

# Another stream rather than another desk: one with a new card has forgotten its sheets, too.
# So has one that was restored, before it learns of that: two matches are compared within a stream as well.
_EARLIER_SAMPLES = """SELECT DISTINCT picture, theirs.n, key, theirs.at FROM involved AS own
    JOIN involved AS theirs USING (name) JOIN pictures ON pictures.n = theirs.n
    JOIN samples ON picture = pictures.id JOIN details ON details.n = theirs.n
    WHERE own.n = ? AND own.name IN (SELECT value FROM json_each(?)) AND picture < ?
    AND (sender != ? OR json_extract(body, '$.stream') != ?
         OR (own.said = 'match' AND theirs.said = 'match' AND theirs.n != own.n))
    ORDER BY theirs.at DESC LIMIT ?"""


class _StoredSample(NamedTuple):
    """A lifted signature among a case's pictures."""

    picture_id: int
    case_number: int
    key: bytes | None
    """For the search. None until it is derived, and empty for a broken image."""


class CopyChecker:
    """Compares each signature that has arrived with the earlier ones of the same people, in a child process."""

    def __init__(self, store: Store, cases: CaseStore, pictures: CasePictures, flags: CaseFlags) -> None:
        self._store = store
        self._cases = cases
        self._pictures = pictures
        self._flags = flags
        self._imaging = imaging.Imaging()

    def check_some(self) -> int:
        """Check the oldest samples that are due, and flag the copies among them. Returns how many were checked."""
        select = """SELECT picture, n, key FROM samples JOIN pictures ON id = picture
            WHERE NOT checked ORDER BY picture LIMIT ?"""
        due = self._select(select, CHECKED_AT_ONCE)
        for sample in due:
            try:
                self._check(sample)
            except InkgateError as error:
                log.warning("Case %d was not checked for copies: %s", sample.case_number, error)
        if due:
            self._store.rows("UPDATE samples SET checked = 1 WHERE NOT checked AND picture <= ?", due[-1].picture_id)
        return len(due)

    def is_due(self, case_number: int) -> bool:
        """Whether a signature of this case has yet to be checked."""
        select = "SELECT 1 FROM pictures JOIN samples ON picture = id WHERE n = ? AND NOT checked"
        return bool(self._store.value(select, case_number))

    def close(self) -> None:
        """End the child process."""
        self._imaging.stop()

    def _select(self, statement: str, *values: object) -> list[_StoredSample]:
        return [_StoredSample(row["picture"], row["n"], row["key"]) for row in self._store.rows(statement, *values)]

    def _check(self, sample: _StoredSample) -> None:
        case = self._cases.get(sample.case_number)
        people = json.dumps(sorted(case.message.people_concerned()))
        earlier = self._select(
            _EARLIER_SAMPLES, case.n, people, sample.picture_id, case.desk_id, case.message.stream, MOST_SEARCHED
        )
        original = self._original_among(earlier, sample) if earlier else None
        if original:
            self._flag_the_later(self._cases.get(original.case_number), case)

    def _original_among(self, earlier: list[_StoredSample], sample: _StoredSample) -> _StoredSample | None:
        own_key = self._key(sample)
        if not own_key:
            return None
        candidates = []
        keys = []
        for other in earlier:
            key = self._key(other)
            if len(key) == len(own_key):
                candidates.append(other)
                keys.append(key)

        def is_copy_of(index: int) -> bool:
            return self._imaging.call(imaging.is_copy, self._image(sample), self._image(candidates[index]))

        found = find_original(own_key, numbered(keys), is_copy_of)
        return None if found is None else candidates[found]

    def _flag_the_later(self, one: Case, other: Case) -> None:
        """The copy is the one that was handed in later, whichever verdict arrived first."""
        original, copy = sorted((one, other), key=lambda case: (case.at, case.n))
        text = f"{COPY_FLAG} of the one handed in at {original.desk.address} (case {original.n})"
        with self._store.transaction():
            self._flags.add(copy.n, "copy", text)
            self._cases.note_original(copy.n, original.n)

    def _image(self, sample: _StoredSample) -> bytes:
        return self._pictures.image(sample.picture_id) or b""

    def _key(self, sample: _StoredSample) -> bytes:
        """The sample's key, which is derived and stored only once there is something to compare with."""
        if sample.key is not None:
            return sample.key
        try:
            key = self._imaging.call(imaging.copy_key, self._image(sample))
        except InkgateError as error:
            log.warning("The sample of case %d cannot be read: %s", sample.case_number, error)
            key = b""
        self._store.rows("UPDATE samples SET key = ? WHERE picture = ?", key, sample.picture_id)
        return key
