"""Whose a file is taken to be, by a tree or by a list. No picture is decoded here."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InkgateError
from edge.importing.entries import entries_of_list, with_contents
from edge.importing.pattern import NamePattern
from edge.importing.refused import refused_list
from edge.importing.tree import read_tree


def plant(top, *files):
    for file in files:
        (top / file).parent.mkdir(parents=True, exist_ok=True)
        (top / file).write_text(file)


def whose(top, *files, pattern=None, kind="signature", enrolled=()):
    plant(top, *files)
    return [entry.name or entry.refusal for entry in read_tree(top, pattern, kind, enrolled).entries]


def test_subfolders_are_people_and_what_systems_leave_there_is_not(tmp_path):
    litter = ["Thumbs.db", ".DS_Store", "c-1/._2.png", "c-1/scan.xml", "__MACOSX/c-1/2.png", "readme.txt"]
    plant(tmp_path, "c-1/10.png", "c-1/2.png", "Zoe\u0308  Doe /a.PDF", *litter)
    entries, left_alone = read_tree(tmp_path, None, "signature", ())
    found = [(entry.name, entry.path.name) for entry in entries]
    assert found == [("Zo\u00eb Doe", "a.PDF"), ("c-1", "2.png"), ("c-1", "10.png")]
    assert left_alone == len(litter)


@pytest.mark.parametrize(
    ("pattern", "file", "name"),
    [
        ("{name}", "J. Doe.png", "J. Doe"),
        ("{name}.png", "c-1.PNG", "c-1"),
        ("{name}_#", "c_1_12.tif", "c_1"),
        ("{name} (#)", "c-1 (2).png", "c-1"),
        ("sig-*-{name}", "SIG-front-007.jpg", "007"),
        ("*/{name}/*", "2024/c-1/a.png", "c-1"),
        ("*\\{name}\\*", "2024/c-1/a.png", "c-1"),
        ("{name}/**", "c-1/2024/05/a.png", "c-1"),
        ("**/{name}/*", "c-1/a.png", "c-1"),
        ("**/{name}/*", "north/2024/c-1/a.png", "c-1"),
    ],
)
def test_a_pattern_takes_the_name_out_of_the_path(tmp_path, pattern, file, name):
    assert whose(tmp_path, file, pattern=pattern) == [name]


@pytest.mark.parametrize(
    ("files", "pattern", "cause"),
    [
        (["c-1.png", "c-2.png"], None, "c-1.png lies in no subfolder"),
        (["c-1/a.png", "b.png"], None, "b.png lies in no subfolder"),
        (["c-1/a.png", "north/c-2/a.png"], None, "if the person is north, or .* if it is c-2"),
        (["2023/c-1.png", "2024-05-01/c-2.png"], None, "look like dates"),
        (["Signatures/c-1.png"], None, "dates or kinds"),
        (["notes.txt"], None, "holds no scans"),
        (["c-1/a.png"], "{name}", "No file .* fits"),
        (["c-1/a.png"], "*/*", "needs {name} once"),
        (["c-1/a.png"], "*a*a*a*a{name}", "up to 3 wildcards"),
    ],
)
def test_a_tree_that_is_unclear_as_a_whole_is_not_imported(tmp_path, files, pattern, cause):
    with pytest.raises(InkgateError, match=cause):
        whose(tmp_path, *files, pattern=pattern)


@pytest.mark.parametrize(
    ("file", "pattern", "cause"),
    [
        ("c_1_front.png", "{name}_*", "could be c or c_1"),
        ("c-1 (2).png", "{name}", "further copy"),
        ("c-1 - Copy/a.png", None, "further copy"),
        ("C-7/a.png", None, "only in case may be one person or several: C-7 or c-7"),
        ("c-1/c-7.png", None, "is it from c-1 or c-7?"),
        ("c-1/c-7_2.png", None, "is it from c-1 or c-7?"),
        ("c-7/c-1/a.png", "*/{name}/*", "is it from c-1 or c-7?"),
    ],
)
def test_a_file_whose_person_is_in_doubt_gets_none(tmp_path, file, pattern, cause):
    [refusal] = whose(tmp_path, file, pattern=pattern, enrolled={"c-7"})
    assert cause in refusal


def test_numbers_and_a_persons_own_name_raise_no_doubt(tmp_path):
    files = ["1/2.png", "2/1.png", "2019/1.png", "c/c_1.png", "c-1/c-1.png"]
    assert whose(tmp_path / "people", *files) == ["1", "2", "2019", "c-1", "c"]
    notes = ["2000/20000.png", "20000/a.png"]
    assert whose(tmp_path / "notes", *notes, kind="banknote") == ["2000", "20000"]


@given(st.text("ab1_ .(*#", min_size=1, max_size=8), st.sampled_from(["{name}_#", "*/{name}/*", "x_{name}_*"]))
def test_the_name_that_was_put_into_a_path_is_always_among_its_possible_names(name, pattern):
    name = f"n{' '.join(name.split())}n"
    path = pattern.replace("*", "a_b").replace("#", "12").replace("{name}", name) + ".png"
    assert name in NamePattern(pattern).possible_names(PurePosixPath(path))


def test_a_list_with_its_own_headings_and_the_marks_of_a_spreadsheet(tmp_path):
    plant(tmp_path, "scans/a.png", "scans/b.png", "~c.png")
    (tmp_path / "scans/again.png").write_text("scans/b.png")
    rows = ["'007;scans\\a.png;x", "c-1;scans/b.png;x", "c-2;scans/again.png;x", "1.04E+11;~c.png", "#N/A;~c.png"]
    rows += [";~c.png", "c-3;absent.png", "'t Hart;~c.png"]
    listed = tmp_path / "list.csv"
    listed.write_text("\n".join(["Kunden  Nr.;Scan;name", *rows]))
    entries = with_contents(entries_of_list(listed, "scan", "Kunden Nr."), lambda _: None)
    assert [entry.name for entry in entries] == ["007", "", "", "", "", "", "c-3", "'t Hart"]
    causes = ["", "c-1 or c-2", "c-1 or c-2", "rounded", "error", "empty", "no such file", ""]
    assert all(cause in entry.refusal for cause, entry in zip(causes, entries, strict=True))
    assert entries[0].sha256 and entries[-1].sha256
    with pytest.raises(InkgateError, match="give --file-column"):
        entries_of_list(listed, "file", "name")
    with pytest.raises(InkgateError, match="cannot serve twice"):
        entries_of_list(listed, "Scan", "scan")


@given(st.lists(st.text('01=-+a,;"\u00e9', min_size=1, max_size=5), min_size=1, max_size=4))
def test_the_list_of_refusals_reads_back_with_the_same_names(tmp_path_factory, people):
    path = tmp_path_factory.mktemp("refused") / "refused.csv"
    with refused_list(path) as refusals:
        refusals += [("/a.png", name, 1, "=Blank, or so") for name in people]
    assert [entry.name for entry in entries_of_list(path, "file", "name")] == people
