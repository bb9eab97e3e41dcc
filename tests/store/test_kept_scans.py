from contextlib import closing

import pytest

from edge.store.database import Database
from edge.store.kept_scans import Limits
from edge.store.people import People
from tests.support.console import document


@pytest.fixture
def people(tmp_path):
    with closing(Database(tmp_path / "data")) as database:
        yield People(database)


def keep(people, outcomes):
    """A scan of 100 bytes for each, under the ids "0", "1" and so on."""
    for number, outcome in enumerate(outcomes):
        file = people.database.folder / "scan.png"
        file.write_bytes(bytes(100))
        people.kept_scans.note(str(number), document(outcome), 100)
        people.kept_scans.keep(str(number), [file])


def left_after_expiry(people, **circumstances):
    people.kept_scans.expire(Limits(200, 200), **circumstances)
    people.kept_scans.tidy()
    return "".join(sorted(folder.name for folder in people.database.folder.glob("scans/*/*")))


def test_without_a_console_matches_never_push_out_a_doubtful_scan(people):
    keep(people, ["suspect", "suspect", "review", "match", "match", "match"])
    assert left_after_expiry(people, has_console=False) == "1245"
    assert left_after_expiry(people, has_console=False) == "1245"
    assert people.database.value("SELECT count(*) FROM may_show") == 4


def test_a_silent_console_holds_all_scans_until_the_disk_runs_short(people):
    keep(people, ["suspect", "match", "match", "match", "match"])
    assert left_after_expiry(people, has_console=True) == "01234"
    people.kept_scans.settle(closed=["4"], held=["1"])  # the newest is not overdue, so that word does not count
    assert left_after_expiry(people, has_console=True, short_of_room=True) == "0134"
