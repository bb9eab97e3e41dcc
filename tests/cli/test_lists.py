import csv
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import InkgateError
from edge.lists import FileList

ROWS = [{"file": "a.png", "claim": "c-1, senior"}, {"file": "b.png", "claim": ""}]


def read(tmp_path, content):
    (tmp_path / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(FileList(tmp_path / "list.csv", ("file", "claim")))


@pytest.mark.parametrize(
    "text",
    [
        'file,claim\na.png,"c-1, senior"\nb.png\n',
        "\ufeffFile;Claim;\r\na.png;c-1, senior;\r\n;;\r\nb.png;;\r\n",
        "Monday's scans\n\nnote\tclaim\tfile\nx\tc-1, senior\ta.png\n\t\tb.png",
        'file , claim\na.png , "c-1, senior"\nfile,claim\nb.png, \n',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.png,c-1\n", "needs a header"),
        ("file,claim\na.png,c-1, senior\n", "line 2: more values"),
        ("file,claim,\na.png,c-1, senior\n", "line 2: more values"),
        ("file,claim\n,c-1\n", "line 2: the file is missing"),
        ('file,claim\na.png,"c-1\nb.png,c-2\n', "not valid CSV"),
        ("file,claim\na.png\0,c-1\n", "line 2: the file's name holds a NUL"),
        ("file,claim,claim\n", "twice"),
        ("file,claim\na.png,Zo\u00eb\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_list_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InkgateError, match=cause):
        read(tmp_path, content)


def test_the_apostrophe_that_keeps_an_id_text_is_no_part_of_the_claim(tmp_path):
    rows = read(tmp_path, "file,claim\na.png,'007\nb.png,'t Hart\n")
    assert [row["claim"] for row in rows] == ["007", "'t Hart"]


CELL = st.text("ab ,;\"'\t\u00e9", max_size=6).map(str.strip)


@given(st.lists(st.tuples(CELL.filter(bool), CELL), max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("list") / "list.csv"
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out, delimiter=delimiter).writerows([("file", "claim"), *rows])
    assert [(row["file"], row["claim"]) for row in FileList(path, ("file", "claim"))] == rows


def test_a_long_list_takes_little_more_memory_than_its_file(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text("file,claim\n" + "scans/a.png,c-1\n" * 20_000)
    tracemalloc.start()
    count = sum(1 for _ in FileList(path, ("file", "claim")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 20_000
    assert peak < 2 * path.stat().st_size
