import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.cli.field_syntax import edited_fields, parse_field
from edge.errors import InkgateError
from edge.page.forms.form import Field, Form
from edge.store.forms import Forms
from tests.support.blanks import DPI, blank
from tests.support.command import inkgate, lines
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import wait_until
from tests.support.scans import encoded

BOX = (0.1, 0.8, 0.4, 0.05)
APPLICANT = "applicant=0.1,0.8,0.4,0.05"


@pytest.fixture
def blank_file(tmp_path):
    file = tmp_path / "blank.pdf"
    file.write_bytes(encoded(blank(1), "PDF", DPI, save_all=True, append_images=[Image.fromarray(blank(2))]))
    return file


def test_a_form_is_taught_corrected_shown_and_removed(tmp_path, blank_file):
    def forms(*arguments):
        return inkgate("forms", *arguments, "--data", tmp_path / "data", "--json")

    assert "not a desk's data folder" in forms("list").stderr and not (tmp_path / "data").exists()
    witness = "witness=0.5,0.8,0.4,0.05,page=2,rule=anybody"
    (taught,) = lines(forms("add", "order", blank_file, "--field", APPLICANT, "--field", witness))
    assert taught["fields"][0] == Field("applicant", list(BOX))._asdict() and taught["pages"] == 2
    again = forms("add", "order", blank_file, "--field", APPLICANT)
    assert again.returncode == 2 and "--replace" in again.stderr

    forms("edit", "order", "--field", "witness=optional", "--rename", "applicant=customer")
    (shown,) = lines(forms("show", "order", tmp_path / "order.png"))
    summary = [(field["label"], field["page"], field["rule"], field["required"]) for field in shown["fields"]]
    assert summary == [("customer", 1, "claimant", True), ("witness", 2, "anybody", False)]
    assert [file.name for file in sorted(tmp_path.glob("*.png"))] == ["order-2.png", "order.png"]
    assert [form["name"] for form in lines(forms("list"))] == ["order"]
    assert forms("remove", "order").returncode == 0 and forms("list").stdout == ""


def test_a_site_is_taught_at_the_running_console(tmp_path, blank_file):
    with LocalFleet(tmp_path, ["north/a"]) as fleet:
        console, desk = fleet.start_console(), fleet.desk("north/a").start()
        wait_until(console.sites.names, "the desk's status")
        teach = "forms", "add", "order", blank_file, "--field", APPLICANT
        at_console = "--data", tmp_path / "console"
        assert "--site north" in inkgate(*teach, "--data", desk.folder).stderr
        assert "with --site" in inkgate(*teach, *at_console).stderr
        assert "it knows north" in inkgate("forms", "list", "--site", "nroth", *at_console).stderr

        assert "Taught order, with 2 pages" in inkgate(*teach, "--site", "north", *at_console).stdout
        forms = Forms(desk.people.database)
        wait_until(lambda: forms.get("order"), "the form", timeout=20)
        assert forms.blanks("order") == console.sites.forms("north").blanks("order")
        assert console.store.trail.newest(1, "add form")[0].body["by"] == "command line"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Applicant's  line = .1, 0.8 ,0.4, 5e-2,", Field("Applicant's line", BOX)),
        ("a=10%,80%,40%,5%", Field("a", BOX)),
        ("a=0.1,0.8,0.4,0.05, Page = 2,RULE=Staff,Optional", Field("a", BOX, 2, "staff", False)),
        ("a=kind=characters,0.1,0.8,0.4,0.05", Field("a", BOX, kind="characters")),
    ],
)
def test_fields_as_people_type_them(text, expected):
    assert parse_field(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.1,0.8,0.4,0.05", "write it as LABEL="),
        ("a=0.1,0.8,0.4", "four numbers"),
        ("a=0,1,0,8,0,4,0,05", "decimal points"),
        ("a=optional", "four numbers"),
        ("a=0.1;0.8;0.4;0.05", "neither a number"),
        ("a=0.1,0.8,nan,0.05", "neither a number"),
        ("a=0.1,0.8,0.4,0.05,page=two", "page=N"),
        ("a=0.1,0.8,0.4,0.05,optional,required", "twice"),
    ],
)
def test_a_mistyped_field_is_explained(text, cause):
    with pytest.raises(InkgateError, match=cause):
        parse_field(text)


@given(st.lists(st.sampled_from(["a", "=", ",", "0.1", "%", "page", "rule", "optional", " ", "²", "-", "1e999"])))
def test_any_text_gives_a_field_or_a_message(parts):
    try:
        assert len(parse_field("".join(parts), [Field("a", BOX)]).box) == 4
    except InkgateError as error:
        assert "--field" in str(error)


def test_an_edit_changes_only_what_it_names():
    form = Form("order", 2, (Field("a", BOX, 2, "staff", False), Field("b", BOX), Field("c", BOX)))
    fields = edited_fields(form, drop=["b"], rename=["a=clerk"], change=["clerk=0,0,1,1", "d=0.1,0.8,0.4,0.05"])
    assert fields == [Field("clerk", (0, 0, 1, 1), 2, "staff", False), Field("c", BOX), Field("d", BOX)]
    with pytest.raises(InkgateError, match="no field z; it has a, b, c"):
        edited_fields(form, drop=["z"], rename=[], change=[])
