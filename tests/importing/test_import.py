import csv
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from edge.api import Inkgate
from edge.cli import importing
from edge.errors import Refused
from edge.importing.run import ENROLLED_BEFORE, ImportSettings, import_entries
from edge.store.imported import Imported
from tests.support.command import inkgate, lines
from tests.support.desk import drop
from tests.support.signers import genuine, stack


def references(data):
    with Inkgate(data) as desk:
        return {person.name: person.references["signature"] for person in desk.people.all()}


def imported(tree, data, **options):
    settings = ImportSettings(data, **options)
    entries = importing.read_entries(tree, settings, None, None, None)
    return [outcome for outcomes in import_entries(entries, settings) for outcome in outcomes]


def test_a_killed_import_resumes_and_its_list_of_refusals_can_be_mended_and_imported(tmp_path):
    tree, data = tmp_path / "people", tmp_path / "data"
    for seed in (1, 2):
        for attempt in range(3):
            drop(tree, f"00{seed}/{attempt}.png", genuine(seed, attempt))
    broken = drop(tree, "002/broken.png", genuine(2, 3)[:300])
    drop(tree, "001/both.png", genuine(1, 3))
    drop(tree, os.fsdecode(b"002/both\xff.png"), genuine(1, 3))
    arguments = ["enroll", "--json", "--from", tree, "--data", data]

    with subprocess.Popen([sys.executable, "-m", "edge", *arguments], stdout=subprocess.PIPE) as killed:
        killed.stdout.readline()
        killed.kill()
        killed.stdout.read()  # ends when the worker has gone too
    before = sum(references(data).values())
    assert 0 < before < 6

    done = inkgate(*arguments)
    assert done.returncode == 1
    assert references(data) == {"001": 3, "002": 3}
    assert [line["enrolled"] for line in lines(done)] == [True] * 3 + [False] + [True] * 3 + [False] * 2
    assert f"enrolled: {6 - before}. By an earlier run: {before}. Refused: 3, listed in {data}" in done.stderr
    with (data / "refused.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["", "", "'002"]
    assert "001 or 002" in rows[0]["reason"]

    broken.write_bytes(genuine(2, 3))
    inkgate("enroll", "--from", data / "refused.csv", "--data", data)
    assert references(data) == {"001": 3, "002": 4}


def test_a_kill_between_a_pages_references_and_their_record_stores_neither(tmp_path, monkeypatch):
    tree, data = tmp_path / "people", tmp_path / "data"
    blank = np.full((300, 600), 255, np.uint8)
    drop(tree, "c-1/card.tif", stack(genuine(1, 0), blank, genuine(1, 1)))
    drop(tree, "c-2/a.png", genuine(2, 0))
    note_page = Imported.note_page

    def die_on_page_3(self, file, page):
        if page == 3:
            os.kill(os.getpid(), signal.SIGKILL)  # the forked worker
        note_page(self, file, page)

    with monkeypatch.context() as patch:
        patch.setattr(Imported, "note_page", die_on_page_3)
        assert [outcome.enrolled for outcome in imported(tree, data)] == [False, True]
    assert references(data) == {"c-1": 1, "c-2": 1}

    again = imported(tree, data)
    assert [(page, enrolled, reason == ENROLLED_BEFORE) for page, enrolled, reason in again] == [
        (1, True, True),
        (2, False, False),
        (3, True, False),
        (1, True, True),
    ]
    assert references(data) == {"c-1": 2, "c-2": 1}

    with Inkgate(data) as desk:
        desk.people.remove_reference(desk.people.references("c-1")[0].digest)
        desk.people.remove("c-2")
        assert desk.database.rows("SELECT DISTINCT name FROM imported") == [("c-1",)]
    imported(tree, data, staff=True)
    assert references(data) == {"c-1": 1, "c-2": 1}
    with Inkgate(data) as desk:
        assert desk.people.staff() == ["c-1", "c-2"]
        desk.people.ledger.set_fleet("north")
    with pytest.raises(Refused, match="at the console"):
        imported(tree, data)


def test_progress_is_told_where_there_is_no_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(importing, "REPORT_EVERY_S", 0)
    (tmp_path / "list.csv").write_text("file,name\na.png,c-1\nb.png,c-1\n")
    settings = ImportSettings(tmp_path / "data")
    entries = importing.read_entries(tmp_path / "list.csv", settings, None, None, None)
    assert not importing.run_import(entries, settings, tmp_path / "out.csv", as_json=False)
    assert "1 of 2 files done" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text().count("There is no such file") == 2


def test_a_tray_that_was_taken_for_a_person_is_named_at_the_end(tmp_path, capsys):
    for number in (1, 2):
        drop(tmp_path, f"people/c-1/{number}.png", genuine(1, number))
        drop(tmp_path, f"people/tray/{number}.png", genuine(1 + number, 0))
    settings = ImportSettings(tmp_path / "data")
    entries = importing.read_entries(tmp_path / "people", settings, None, None, None)
    importing.run_import(entries, settings, tmp_path / "out.csv", as_json=True)
    assert "does not fit the others of: tray. " in capsys.readouterr().err


def test_a_dry_run_names_the_people_and_stores_nothing(tmp_path):
    drop(tmp_path, "people/c-1_1.png", genuine(1, 0))
    done = inkgate("enroll", "--from", "people", "--names", "{name}_#", "--dry-run", "--data", "data", cwd=tmp_path)
    assert (done.returncode, done.stdout.split()[-2:]) == (0, ["people/c-1_1.png", "c-1"])
    assert not (tmp_path / "data").exists()
