import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InkgateError, Refused
from edge.page.forms.form import Field, Form, PageKey
from edge.store.backup import back_up, restore
from edge.store.database import Database
from edge.store.forms import Forms

APPLICANT = Field("applicant", (0.1, 0.8, 0.4, 0.05))
WITNESS = Field("witness", (0.5, 0.8, 0.4, 0.05), page=2, rule="anybody", required=False)
ORDER = Form("order", 2, (APPLICANT, WITNESS))


@pytest.fixture
def forms(tmp_path):
    with closing(Database(tmp_path / "data")) as database:
        yield Forms(database)


def test_a_form_is_stored_with_its_blanks_and_recorded(forms):
    forms.add(ORDER._replace(name=" order "), [b"front", b"back"])
    assert forms.get("order") == ORDER and forms.get("other") is None
    assert forms.blank(PageKey("order", 2)) == b"back"
    forms.set_fields("order", [WITNESS])
    assert forms.all() == [ORDER._replace(fields=(WITNESS,))]
    forms.remove("order")
    assert [entry.body["change"] for entry in forms.ledger.entries()] == ["add form", "edit form", "remove form"]
    assert not any(b"front" in file.read_bytes() for file in forms.database.folder.iterdir())
    with pytest.raises(InkgateError, match="no form order"):
        forms.remove("order")


def test_a_name_is_only_taught_over_on_request(forms):
    forms.add(ORDER, [b"front", b"back"])
    shorter = Form("order", 1, (APPLICANT,))
    with pytest.raises(Refused, match="--replace"):
        forms.add(shorter, [b"new"])
    assert forms.get("order") == ORDER
    forms.add(shorter, [b"new"], replace=True)
    assert forms.get("order") == shorter and forms.blank(PageKey("order", 1)) == b"new"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ([], "at least one field"),
        ([APPLICANT, APPLICANT._replace(label=" applicant")], "Two fields"),
        ([APPLICANT._replace(label="")], "label"),
        ([APPLICANT._replace(page=3)], "last page is 2"),
        ([APPLICANT._replace(rule="boss")], "unknown rule"),
        ([APPLICANT._replace(kind="banknote")], "cannot hold"),
        ([APPLICANT._replace(box=(100, 800, 400, 50))], "shares of the page"),
        ([APPLICANT._replace(box=(0.1, 0.1, float("nan"), 0.1))], "shares of the page"),
        ([APPLICANT._replace(box=(0.5, 0.5, -0.1, 0.1))], "too small"),
        ([APPLICANT._replace(label=str(number)) for number in range(201)], "up to 200"),
    ],
)
def test_bad_fields_are_refused_and_change_nothing(forms, fields, cause):
    forms.add(ORDER, [b"front", b"back"])
    with pytest.raises(Refused, match=cause):
        forms.set_fields("order", fields)
    assert forms.get("order") == ORDER and forms.ledger.last() == 1


def test_a_desk_in_a_fleet_takes_no_local_changes(forms):
    forms.ledger.set_fleet("north")
    with pytest.raises(Refused, match="at the console"):
        forms.add(ORDER, [b"front", b"back"])
    assert forms.all() == []


def test_forms_are_in_backups(forms, tmp_path):
    forms.add(ORDER, [b"front", b"back"])
    back_up(forms.database.folder, tmp_path / "backup.zip")
    restore(tmp_path / "backup.zip", tmp_path / "new")
    with closing(Database(tmp_path / "new")) as database:
        assert Forms(database).all() == [ORDER] and Forms(database).blank(PageKey("order", 1)) == b"front"


def test_without_forms_nothing_heavy_is_loaded(tmp_path):
    script = """
import pathlib, sys
from edge.store.database import Database
from edge.store.forms import Forms
assert Forms(Database(pathlib.Path(sys.argv[1]))).catalogue() is None
assert not {"numpy", "cv2"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.lists(st.sampled_from([b"x", b"y", b"z"]), max_size=3))))
def test_forms_that_share_blanks_never_lose_them(tmp_path_factory, steps):
    with closing(Database(tmp_path_factory.mktemp("data"))) as database, database.transaction():
        forms = Forms(database)
        expected = {}
        for name, blanks in steps:
            if blanks:
                forms.add(Form(name, len(blanks), (APPLICANT,)), blanks, replace=True)
                expected[name] = blanks
            elif expected.pop(name, None):
                forms.remove(name)
        stored = {f.name: [forms.blank(PageKey(f.name, n + 1)) for n in range(f.pages)] for f in forms.all()}
        assert stored == expected
        assert database.value("SELECT count(*) FROM blanks") == len({b for own in expected.values() for b in own})
