"""What is wrong with the desk is reported, and never held against a scan."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from edge import inference
from edge.api import Inkgate
from edge.capture.spool import Spool, Ticket
from edge.config import Config
from edge.daemon.doctor import examine_desk
from edge.daemon.jobs import start_examiner
from edge.document.claims import Claim
from edge.document.soundness import check_models
from edge.errors import DeskFault
from edge.runtime.worker import Worker
from edge.store.banknotes import BanknoteCache
from edge.store.database import DESK_FILE, Database
from edge.synthetic.forms import form
from models.training.checksums import current_checksums
from tests.support.command import inkgate, lines
from tests.support.desk import QUICK, drop, judged, recorded, running, wait_for_verdicts
from tests.support.mosquitto import wait_until
from tests.support.signers import genuine, stack

NOBODY = 65534


def states(desk):
    return {fault.state for fault in desk.faults()}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("edge.daemon.judging.TRY_AGAIN_S", 1)


@pytest.fixture
def models(tmp_path):
    return shutil.copytree(inference.SHIPPED, tmp_path / "models", ignore=shutil.ignore_patterns("training"))


def halved(content):
    return content[: len(content) // 2]


def one_bit_changed(content):
    changed = bytearray(content)
    changed[len(content) // 2] ^= 1
    return bytes(changed)


def test_the_list_of_checksums_is_current():
    assert inference.CHECKSUMS.read_bytes() == current_checksums(), "Run: python -m models.training.checksums"


def test_a_changed_or_missing_model_is_named_whichever_it_is(data, inbox, models, monkeypatch):
    config = Config(data=data, folder={"path": inbox})
    monkeypatch.setattr(inference, "SHIPPED", models)
    paths = [*models.glob("*.onnx"), *models.glob("*.npz")]
    assert paths
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(one_bit_changed(whole))
        result = next(result for result in examine_desk(config) if result.check == "models")
        assert (result.result, f"{path} is damaged" in result.detail) == ("FAIL", True)
        path.unlink()
        with pytest.raises(DeskFault, match=path.name):
            check_models()
        path.write_bytes(whole)
    check_models()


@pytest.mark.parametrize(
    ("model", "damage"),
    [
        ("signature-descriptors.onnx", one_bit_changed),
        ("signature-tables.npz", one_bit_changed),
        ("page-finder.onnx", halved),
    ],
)
def test_scans_wait_while_a_model_is_damaged(data, inbox, tmp_path, sheets, models, model, damage, monkeypatch):
    whole = (models / model).read_bytes()
    (models / model).write_bytes(damage(whole))
    shutil.copytree(Path(inference.__file__).parent, tmp_path / "edge")
    monkeypatch.syspath_prepend(tmp_path)  # the examiner's process runs this copy, and finds the models beside it
    spooled = Spool(data / "spool").begin(Ticket(source="scanner", claims=[Claim("the request", "c-1")]))
    (spooled.folder / "1.tiff").write_bytes(stack(form(sheets.pixels[0])))

    with running(data, folder={"path": inbox, **QUICK}) as desk:
        wait_until(lambda: desk.judging.held_back or recorded(data))
        [fault] = desk.faults()
        assert (fault.state, model in fault.detail, recorded(data)) == ("desk damaged", True, [])
        (models / model).write_bytes(whole)
        assert [verdict["verdict"] for verdict in wait_for_verdicts(data, 1)] == ["match"]
        wait_until(lambda: not desk.faults())


def swap_root_page(data, table, content=None):
    """Overwrite a table's first page with `content` or with rubbish. Returns what was there."""
    with closing(sqlite3.connect(data / DESK_FILE)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,))
        [(size,)] = connection.execute("PRAGMA page_size")
    with (data / DESK_FILE).open("r+b") as file:
        before = os.pread(file.fileno(), size, (page - 1) * size)
        os.pwrite(file.fileno(), content or b"\xee" * size, (page - 1) * size)
    return before


def test_a_scan_waits_while_a_page_of_the_database_is_damaged(data, inbox, sheets):
    whole = swap_root_page(data, "templates")
    with Inkgate(data) as api, pytest.raises(DeskFault, match="malformed"):
        api.check(sheets.genuine[0], "c-1")
    with running(data, folder={"path": inbox, **QUICK}) as desk:
        path = drop(inbox, "c-1/a.png", sheets.genuine[0])
        wait_until(lambda: states(desk) == {"desk damaged"})
        [other] = judged(desk, inbox, "empty.png", b"")
        assert (other["file"], path.exists(), states(desk)) == ("empty.png", True, {"desk damaged"})
    done = inkgate("check", "--data", data, "--claim", "c-1", path)
    assert (done.returncode, done.stdout, "Cannot use the database" in done.stderr) == (2, "", True)

    swap_root_page(data, "templates", whole)
    with running(data, folder={"path": inbox, **QUICK}):
        assert wait_for_verdicts(data, 2)[1]["verdict"] == "match"


def test_a_damaged_reference_is_the_desks_fault(data, sheets):
    with Inkgate(data) as api:
        api.database.rows("UPDATE refs SET image = substr(image, 1, 200) WHERE id = 1")
        api.database.rows("DELETE FROM templates")
        with pytest.raises(DeskFault, match="A reference of c-1"):
            api.check(sheets.genuine[0], "c-1")


def test_a_vanished_database_stops_verdicts_and_is_not_made_anew(data, inbox, sheets):
    with running(data, folder={"path": inbox, **QUICK}) as desk:
        (data / DESK_FILE).unlink()
        assert states(desk) == {"desk damaged"}
        path = drop(inbox, "c-1/a.png", sheets.genuine[0])
        wait_until(lambda: desk.judging.fault)
        assert path.exists()
    with pytest.raises(DeskFault, match="has vanished"), running(data, folder={"path": inbox}):
        pass
    assert not (data / DESK_FILE).exists()


@pytest.mark.parametrize(
    "command", [("check", "--claim", "c-1", "a.png"), ("people", "list"), ("calibrate", "--undo")], ids=lambda c: c[0]
)
def test_a_mistyped_data_folder_is_an_error_and_is_not_created(tmp_path, command):
    done = inkgate(*command, "--data", tmp_path / "dta")
    assert (done.returncode, "is not a desk's data folder" in done.stderr) == (2, True)
    assert not (tmp_path / "dta").exists()


def test_without_a_claim_or_a_data_folder_signatures_are_still_found(tmp_path):
    (tmp_path / "a.png").write_bytes(genuine(1, 0))
    done = inkgate("check", tmp_path / "a.png", "--json", "--data", tmp_path / "dta")
    assert (done.returncode, "dta is not a desk's data folder" in done.stderr) == (1, True)
    assert [(line["verdict"], len(line["regions"])) for line in lines(done)] == [("unknown", 1)]
    assert not (tmp_path / "dta").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_creates_in_a_data_folder_belongs_to_its_owner(tmp_path):
    (tmp_path / "data").mkdir()
    os.chown(tmp_path / "data", NOBODY, NOBODY)
    with closing(Database(tmp_path / "data")) as database, BanknoteCache(database).locked():
        owners = {path.name: path.stat().st_uid for path in (tmp_path / "data").iterdir()}
    assert {"banknotes.lock", DESK_FILE} <= owners.keys()
    assert set(owners.values()) == {NOBODY}


def test_a_file_that_needs_too_much_memory_is_unreadable_and_the_next_is_judged(data, inbox, sheets):
    Image.new("RGB", (7000, 7000), "white").save(inbox.parent / "large.jpg", progressive=True, subsampling=0)
    folder = {"path": inbox, **QUICK}
    examiner = Worker(partial(start_examiner, Config(data=data, folder=folder)), most_bytes=200_000_000)
    with running(data, examiner, folder=folder) as desk:
        [large] = judged(desk, inbox, "c-1/large.jpg", (inbox.parent / "large.jpg").read_bytes())
        [after] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
    assert (large["verdict"], large["reason"]) == ("unreadable", "The file needs more memory than the limit of 200 MB")
    assert after["verdict"] == "match"
