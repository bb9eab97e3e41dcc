import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import names
from edge.errors import InkgateError, Refused
from edge.store.database import Database
from edge.store.gallery import Gallery, Template
from edge.store.people import People


@pytest.fixture
def people(tmp_path):
    return People(Database(tmp_path / "data"))


def test_the_folder_is_private(people):
    people.add("c-1", "signature", b"image")
    folder = people.database.folder
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}


def test_removing_a_person_leaves_no_trace_of_their_images(people):
    secret = b"a private image " * 900
    people.add("c-1", "signature", secret)
    Gallery(people, "signature", "v1", lambda image: Template(b"", image)).refresh()
    people.remove("c-1")
    assert not any(secret[:64] in file.read_bytes() for file in people.database.folder.iterdir())


def test_a_name_is_the_same_however_it_was_typed(people):
    people.add(" Zoe\u0308\u00a0 c-1 ", "signature", b"image")
    assert people.get("Zo\u00eb c-1").references == {"signature": 1}


def test_an_account_keeps_its_requirement_when_a_signer_leaves(people):
    for name in ("c-1", "c-2"):
        people.add(name, "signature", name.encode())
    with pytest.raises(Refused, match="cannot require 3"):
        people.set_account("a-1", ["c-1", "c-2"], 3)
    people.set_account("a-1", ["c-1", "c-2"], 2)
    with pytest.raises(Refused, match="name of an account"):
        people.add("a-1", "signature", b"other")
    people.remove("c-2")
    assert (people.account("a-1").signers, people.account("a-1").required) == (["c-1"], 2)


def test_migrations_run_once_and_a_newer_format_is_refused(tmp_path):
    first = ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]
    second = ["UPDATE t SET a = a + 1"]
    for migrations in ([first], [first, second], [first, second]):
        Database(tmp_path).require("t", migrations)
    with pytest.raises(InkgateError, match="newer Inkgate"):
        Database(tmp_path).require("t", [first])
    assert Database(tmp_path).value("SELECT a FROM t") == 2


NAMES = st.sampled_from(["c-1", "../x", "<b>", "=1+1", "'; DROP TABLE people; --", "a/#"]) | st.text(max_size=4)


@given(st.lists(st.tuples(st.booleans(), NAMES, st.binary(min_size=1, max_size=2)), max_size=12))
def test_the_store_holds_what_was_added_and_not_removed(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("people")
    expected = {}
    changes = 0
    people = People(Database(folder))
    for adding, name, image in steps:
        try:
            if adding:
                people.add(name, "signature", image)
                expected.setdefault(names.tidy(name), []).append(image)
            else:
                people.remove(name)
                del expected[names.tidy(name)]
            changes += 1
        except InkgateError:
            pass
    reopened = People(Database(folder))
    assert {p.name: [r.image for r in reopened.references(p.name)] for p in reopened.all()} == expected
    assert reopened.database.value("SELECT count(*) FROM ledger") == changes
