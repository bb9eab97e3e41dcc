import csv
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import Refused
from edge.store.database import Database
from edge.store.documents import LARGEST_EVIDENCE, LARGEST_VERDICT, Document, Picture
from edge.store.ledger import Ledger, chain_hash
from edge.store.people import People
from edge.verdict import Candidate, FieldVerdict, Verdict
from tests.support.console import document, png


def filled(folder, count=5):
    ledger = Ledger(Database(folder))
    ledger.database.rows("PRAGMA synchronous=OFF")
    for n in range(1, count + 1):
        ledger.record(f"v{n}", document(claim=f"=c-{n}"), [Picture("sample", bytes(100))])
    return ledger


def deliver(ledger, published, receipted=None):
    head = ledger.after(receipted - 1, 1)[0].hash if receipted else ""
    ledger.save_delivery(ledger.delivery()._replace(published=published, receipted=receipted, head=head))


def test_a_verdict_is_recorded_once_and_with_the_callers_transaction(tmp_path):
    ledger = filled(tmp_path, 1)
    assert ledger.record("v1", document("suspect"), [Picture("sample", b"x")]) == 1
    with pytest.raises(ZeroDivisionError), ledger.database.transaction():
        ledger.record("v2", document(), [Picture("sample", b"x")])
        raise ZeroDivisionError
    assert (ledger.last(), ledger.backlog(0)) == (1, (1, 100))


@given(st.integers(1, 5), st.sampled_from(["time", "type", "body", "previous", "hash", None]))
def test_any_edit_or_deletion_shows(seq, column):
    with tempfile.TemporaryDirectory() as folder:
        ledger = filled(Path(folder))
        deliver(ledger, 5, 5)
        assert ledger.verify() == []
        change = f"UPDATE ledger SET {column} = {column} || ' '" if column else "DELETE FROM ledger"
        ledger.database.rows(f"{change} WHERE seq = ?", seq)
        assert any(problem.startswith(f"Entry {seq} ") for problem in ledger.verify())
        ledger.database.close()


def test_a_chain_that_was_rehashed_shows_against_the_consoles_head(tmp_path):
    ledger = filled(tmp_path)
    [last] = ledger.newest(1)
    digest = chain_hash(last.previous, 5, last.time, last.type, "{}")
    ledger.database.rows("UPDATE ledger SET body = '{}', hash = ? WHERE seq = 5", digest)
    assert ledger.verify() == []
    assert ledger.verify([(5, last.hash)]) == ["Entry 5 is not the one that the console holds"]


@pytest.mark.parametrize(
    ("published", "receipted", "kept"), [(0, None, 1), (3, None, 4), (5, 0, 1), (5, 2, 3), (5, 5, 5)]
)
def test_retention_never_drops_what_is_not_delivered(tmp_path, published, receipted, kept):
    ledger = filled(tmp_path)
    deliver(ledger, published, receipted)
    ledger.prune(1, 100)
    assert [entry.seq for entry in ledger.entries() if ledger.pictures(entry.seq)] == list(range(kept, 6))
    assert ledger.last() == 5
    assert ledger.verify() == []


def test_pictures_are_dropped_before_their_verdicts(tmp_path):
    ledger = filled(tmp_path)
    deliver(ledger, 5)
    ledger.prune(100, 250)
    assert [bool(ledger.pictures(entry.seq)) for entry in ledger.entries()] == [False] * 3 + [True] * 2


def test_removing_a_person_erases_the_pictures_that_show_them(tmp_path):
    people = People(Database(tmp_path))
    people.add("c-1", "signature", png(1))
    found = Verdict(kind="signature", verdict="match", reason="", candidates=[Candidate(name="c-1", log10_lr=3)])
    documents = document(claim="c-1"), Document.of([found]), document(claim="c-2")
    numbers = [people.ledger.record(f"v{n}", d, [Picture("sample", b"x")]) for n, d in enumerate(documents)]
    people.remove("c-1")
    assert [bool(people.ledger.pictures(seq)) for seq in numbers] == [False, False, True]


def test_a_desk_in_a_fleet_takes_no_local_change(tmp_path):
    people = People(Database(tmp_path))
    people.add("c-1", "signature", png(1))
    people.ledger.set_fleet("north")
    for change in (
        lambda: people.add("c-1", "signature", png(2)),
        lambda: people.set_staff("c-1", True),
        lambda: people.set_account("shop", ["c-1"]),
        lambda: people.remove("c-1"),
    ):
        with pytest.raises(Refused, match="at the console"):
            change()
    assert (people.get("c-1").references, people.staff(), people.accounts()) == ({"signature": 1}, [], [])


def test_a_huge_document_with_an_undecodable_name_still_fits_a_message(tmp_path):
    candidates = [Candidate(name="n" * 200, log10_lr=0)] * 10
    pages = [
        Verdict(kind="signature", verdict="match", reason="", candidates=candidates, page=n) for n in range(1, 400)
    ]
    pages.append(Verdict(kind="signature", verdict="suspect", reason="", page=400))
    ledger = Ledger(Database(tmp_path))
    pictures = [Picture("explanation", bytes(LARGEST_EVIDENCE // 2), page) for page in (1, 2, 400)]
    ledger.record("v", Document.of(pages, file="a\udcff.pdf", claim="\udcff"), pictures)
    entry = ledger.find("v")
    assert len(entry.text) < 500_000
    assert (entry.body["verdict"], entry.body["file"], len(entry.body["pages"])) == ("suspect", "a?.pdf", 400)
    assert [picture.page for picture in ledger.pictures(1)] == [400, 1, 2]


def test_the_commands(tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "edge", "ledger", *words, "--data", tmp_path]
        return subprocess.run(command, capture_output=True, encoding="utf-8-sig")

    ledger = filled(tmp_path)
    assert [json.loads(line)["body"]["id"] for line in run("list", "--last", "2", "--json").stdout.splitlines()] == [
        "v4",
        "v5",
    ]
    rows = csv.DictReader(io.StringIO(run("export", "--format", "csv", "--after", "4").stdout))
    assert [row["claim"] for row in rows] == ["'=c-5"]
    assert run("verify").returncode == 0
    ledger.database.rows("DELETE FROM ledger WHERE seq = 2")
    broken = run("verify")
    assert (broken.returncode, broken.stdout) == (1, "Entry 2 is missing\n")


def test_a_verdict_with_thousands_of_fields_fits_one_message_and_keeps_the_bad_one():
    row = FieldVerdict(label="row", page=1, required=True, verdict="match", reason="x" * 50, box=(0, 0, 9, 9))
    bad = row.model_copy(update={"verdict": "suspect"})
    pages = [Verdict(kind="signature", verdict="match", reason="", fields=[row] * 200) for _ in range(30)]
    pages.append(Verdict(kind="signature", verdict="suspect", reason="", fields=[bad]))
    fitted = Document.of(pages).fitted()
    assert len(fitted.model_dump_json()) <= LARGEST_VERDICT
    assert (fitted.verdict, bad in fitted.fields) == ("suspect", True)
