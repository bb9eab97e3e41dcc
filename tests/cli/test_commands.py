import importlib

import pytest
import typer
from PIL import Image

from edge.cli.main import COMMANDS_BY_MODULE
from edge.synthetic.forms import CUSTOMER_ZONE, form, saved
from edge.synthetic.strokes import Signer
from tests.support.command import inkgate, lines
from tests.support.signers import forged, genuine, stack

NAME = "[bold]c-1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    for attempt in range(6):
        (folder / f"{attempt}.png").write_bytes(genuine(1, attempt))
    (folder / "forged.png").write_bytes(forged(1))
    (folder / "broken.png").write_bytes(forged(1)[:300])

    def run(*arguments):
        return inkgate(*arguments, "--data", "data", cwd=folder)

    run.folder = folder
    done = run("enroll", "--json", NAME, *(f"{attempt}.png" for attempt in range(5)))
    assert (done.returncode, [line["enrolled"] for line in lines(done)]) == (0, [True] * 5)
    return run


def test_a_match_exits_0_and_shows_names_as_typed(run):
    done = run("check", "--claim", NAME, "--explain", "why.png", "5.png")
    assert done.returncode == 0
    assert NAME in done.stdout
    assert "match" in done.stdout
    assert Image.open(run.folder / "why.png").width > 800


def test_a_list_gives_one_line_for_each_file_in_order_whatever_fails(run):
    files = {"./5.png": "match", "broken.png": "unreadable", "absent.png": "unreadable", "forged.png": "suspect"}
    rows = [f"{file},{NAME}" for file in files] * 2
    (run.folder / "list.csv").write_text("\n".join(["file,claim", *rows, "5.png,"]))
    done = run("check", "--json", "--from", "list.csv")
    assert done.returncode == 1
    assert [(line["file"], line["verdict"]) for line in lines(done)] == [
        *files.items(),
        *files.items(),
        ("5.png", "match"),
    ]
    assert lines(done)[-1]["claim"] is None


def test_the_documents_verdict_is_on_every_line_and_in_the_table(run):
    (run.folder / "two.tif").write_bytes(stack(genuine(1, 5), forged(1)))
    pages = lines(run("check", "--json", "--claim", NAME, "two.tif"))
    assert [(page["verdict"], page["document"], page["form"], page["fields"]) for page in pages] == [
        ("match", "suspect", None, []),
        ("suspect", "suspect", None, []),
    ]
    last_row = run("check", "--claim", NAME, "two.tif").stdout.splitlines()[-1]
    assert last_row.split()[:4] == ["two.tif", "all", NAME, "suspect"]


def test_a_desks_config_gives_the_data_folder_the_zones_and_the_codes(run):
    sheet = form(code=f"inkgate:{NAME}", clerk=Signer(1).sign(9))
    (run.folder / "sheet.png").write_bytes(saved(sheet, compress_level=1))
    (run.folder / "desk.toml").write_text(
        f'data = "data"\ncodes = "off"\nzones = [{list(CUSTOMER_ZONE)}]\n[folder]\npath = "inbox"\n'
    )
    [plain] = lines(run("check", "--json", "sheet.png"))
    assert (plain["claim"], plain["verdict"]) == (NAME, "match")
    [rehearsed] = lines(inkgate("check", "--json", "--config", "desk.toml", "sheet.png", cwd=run.folder))
    assert (rehearsed["claim"], rehearsed["verdict"]) == (None, "missing")
    assert lines(inkgate("check", "--json", "--config", "desk.toml", "5.png", cwd=run.folder))[0]["verdict"] == "match"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check"], "at least one file"),
        (["check", "--from", "absent.csv"], "Cannot read absent.csv"),
        (["check", "--kind", "stamp", "5.png"], "stamp"),
        (["people", "show", "c-9"], "c-9 is not enrolled"),
    ],
)
def test_what_cannot_run_exits_2_with_the_cause(run, arguments, cause):
    done = run(*arguments)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_people_are_listed_shown_and_removed(run):
    assert run("enroll", "c-2", "forged.png", "broken.png").returncode == 1
    assert [person["name"] for person in lines(run("people", "list", "--json"))] == [NAME, "c-2"]
    [shown] = lines(run("people", "show", "--json", "c-2"))
    assert len(shown["images"]) == 1
    assert run("people", "remove", "c-2").returncode == 0
    assert "c-2" not in run("people", "list").stdout


@pytest.mark.parametrize(("module", "commands"), COMMANDS_BY_MODULE.items())
def test_every_command_is_listed_under_its_module(module, commands):
    app = typer.Typer()
    app.add_typer(importlib.import_module(f"edge.cli.{module}").commands)
    assert sorted(typer.main.get_command(app).commands) == sorted(commands)


def test_a_tilde_in_the_data_folder_is_the_home_folder_for_every_command(run, monkeypatch):
    monkeypatch.setenv("HOME", str(run.folder))
    monkeypatch.setenv("INKGATE_DATA", "~/data")
    assert NAME in inkgate("people", "list").stdout
    assert inkgate("forms", "list").returncode == 0
    assert inkgate("ledger", "list").stdout.split()[:4] == ["Entry", "Time", "Type", "What"]


def test_names_that_are_not_utf8_still_get_their_json_line(run):
    file = "b\udce9.png"  # Latin-1, as an old file server names it
    (run.folder / file).write_bytes(genuine(1, 5))
    [verdict] = lines(run("check", "--json", "--claim", "Zo\udceb", file))
    assert (verdict["file"], verdict["claim"], verdict["verdict"]) == ("b?.png", "Zo?", "unknown")
    [enrolment] = lines(run("enroll", "--json", "Zo\udceb", file))
    assert (enrolment["file"], enrolment["name"], enrolment["enrolled"]) == ("b?.png", "Zo?", False)


def test_json_is_utf8_in_any_locale(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    [verdict] = lines(run("check", "--json", "--claim", "Zo\u00eb", "5.png"))
    assert verdict["claim"] == "Zo\u00eb"


def test_checking_a_crop_loads_nothing_that_it_does_not_need(run, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run("check", "--json", "--claim", NAME, "5.png")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "edge.document.examine" in imported
    unneeded = {"rich", "scipy", "edge.config", "edge.document.enrol", "edge.document.evidence.collector"}
    assert not imported & unneeded
