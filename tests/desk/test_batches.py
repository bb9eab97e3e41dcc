"""Files and stacks that hold many documents."""

import csv
import io
import json
import shutil
import time
from collections import Counter

import pytest
from PIL import Image

from edge.api import Inkgate
from edge.capture.scan import Scan
from edge.config import Config
from edge.daemon import batching, results
from edge.daemon.doctor import examine_desk
from edge.daemon.examiner import Examiner
from edge.document.claims import Claim
from edge.errors import DeskFault
from edge.page.decode import read_pages
from edge.store import kept_scans
from edge.store.batches import BatchStore
from edge.store.database import Database
from edge.store.ledger import Ledger
from edge.store.results import DueResults
from edge.synthetic.forms import form, saved
from edge.synthetic.order import APPLICANT, blank_order
from firmware_bridge.firmware.wire import RED
from tests.support.command import inkgate
from tests.support.desk import QUICK, desk_process, drop, recorded, running, write_config
from tests.support.envelopes import PATTERN, SYMBOLOGIES, envelope, tray_file
from tests.support.feeder import Feeder
from tests.support.mosquitto import wait_until
from tests.support.orders import teach

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")


class InProcess:
    """An examiner on the desk's own thread, which spares each test the start of a process."""

    def __init__(self, config):
        self.config = config
        self.examiner = None
        self.on_progress = None
        self.before_job = lambda job: None

    def run(self, job):
        self.before_job(job)
        self.examiner = self.examiner or Examiner(self.config)
        return self.examiner.work(job)

    def stop(self):
        pass


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def start(data, inbox, out, monkeypatch):
    monkeypatch.setattr("edge.daemon.examiner.keep_no_large_buffers", lambda: None)
    for module in ("runtime.part", "daemon.results"):
        monkeypatch.setattr(f"edge.{module}.RETRY_S", 0.05)

    def start(scanner=None, **folder):
        tables = {"results": out, "claim_pattern": PATTERN, "scanner": scanner}
        tables["folder"] = {"path": inbox, **QUICK, **folder}
        return running(data, InProcess(Config(data=data, min_free_mb=1, **tables)), **tables)

    return start


def rows_of(file):
    return list(csv.DictReader(io.StringIO(file.read_text(encoding="utf-8-sig"))))


def next_batch(out):
    """The rows of the next CSV file. It is taken away, as a customer's program would."""
    [file] = wait_until(lambda: list(out.glob("*.csv")), "a batch's results")
    rows = rows_of(file)
    file.unlink()
    return rows


def outline(rows):
    return [(int(row["first_page"]), int(row["pages"]), row["claim"], row["verdict"]) for row in rows]


def batch_ends(data):
    database = Database(data)
    ends = [entry.body for entry in Ledger(database).entries() if entry.type == "batch"]
    database.close()
    return ends


def test_a_hundred_envelopes_give_a_hundred_verdicts_and_one_results_file_through_kills(data, inbox, out, sheets):
    signed = {3: sheets.pixels[0], 40: sheets.pixels[1], 77: sheets.pixels[2]}
    claims = ["c-1" if number in (3, 77) else "c-2" if number == 40 else f"c-{100 + number}" for number in range(100)]
    pages = [
        envelope(f"G26-0412-{claim}-01", signed.get(number), SYMBOLOGIES[number % len(SYMBOLOGIES)])
        for number, claim in enumerate(claims)
    ]
    claims[99] = "10420001"
    pages[99] = envelope("10420001", symbology="ITF")
    with Inkgate(data) as api:
        api.people.set_account("10420001", ["c-1"])
    folder = {"path": "inbox", "split": "code", **QUICK}
    config = write_config(data.parent, results="results", claim_pattern=PATTERN, folder=folder)
    drop(inbox, "tray 7/scan.tif", tray_file(pages))

    for moment in (lambda: list(data.glob("spool/*/1.tiff")), lambda: len(list(out.glob("*.json"))) >= 30):
        with desk_process(config):
            wait_until(moment, "the moment to kill")
    assert 30 <= len(recorded(data)) < 100
    with desk_process(config):
        wait_until(lambda: list(out.glob("*.csv")) and not list((data / "spool").iterdir()), "the batch's end")

    verdicts = recorded(data)
    assert [verdict["claim"] for verdict in verdicts] == claims
    assert [verdicts[number]["verdict"] for number in signed] == ["match", "suspect", "match"]
    [end] = batch_ends(data)
    assert (end["name"], end["documents"], end["pages"]) == ("tray 7", 100, 100)
    assert end["totals"] == {"match": 2, "suspect": 1, "missing": 97}
    assert verdicts[40]["batch"] == {
        "id": end["id"],
        "name": "tray 7",
        "number": 41,
        "documents": 100,
        "first_page": 41,
    }
    ids = [verdict["id"] for verdict in verdicts]
    assert {file.name for file in out.iterdir()} == {f"tray_7.{end['id']}.csv", *(f"scan.{id_}.json" for id_ in ids)}
    assert [row["id"] for row in next_batch(out)] == ids
    written = json.loads((out / f"scan.{ids[40]}.json").read_text())
    assert written.pop("time") and written == verdicts[40]
    [kept] = data.glob(f"scans/judged/{ids[40]}/*")
    assert (next(read_pages(kept)).grey == pages[40]).all()
    assert not list(inbox.glob("*/*"))


def test_odd_pages_in_a_tray_get_their_own_verdicts_and_pass_nobody(start, inbox, out, sheets):
    first, second, third, fourth = sheets.pixels[:4]
    pages = [
        *(envelope(), envelope(signature=fourth)),
        *(envelope("G26-0412-c-1-01"), envelope("G26-0412-c-1-01", first), envelope()),
        envelope("G26-0412-c-1-02", second),
        envelope("c-2", third),
        envelope("G26-0412-c-1-03", third),
        envelope("c-2", fourth),
    ]
    with start(split="code") as desk:
        drop(inbox, "c-1/=1+1.tif", tray_file(pages, damaged=[7]))
        rows = next_batch(out)
        wait_until(lambda: desk.lamp.colour() == RED)
    assert outline(rows) == [
        (2, 1, "", "review"),
        (3, 3, "c-1", "match"),
        (6, 1, "c-1", "review"),
        (7, 1, "", "unreadable"),
        (8, 1, "c-1", "review"),
        (9, 1, "c-2", "suspect"),
    ]
    assert (rows[0]["batch"], rows[0]["best"], rows[0]["reason"][:18]) == ("c-1", "c-1", "No claim was found")
    assert rows[2]["reason"].startswith("The page after it in the batch cannot be read")
    assert not any(verdict["continues"] for verdict in recorded(desk.config.data))


def test_the_printed_separator_splits_a_pdf_and_a_first_claim_covers_the_first_document(start, inbox, out, sheets):
    assert inkgate("separator", out.parent / "separator.pdf").returncode == 0
    assert "File exists" in inkgate("separator", out.parent / "separator.pdf").stderr
    front, back = (page.grey[::2, ::2] for page in read_pages(out.parent / "separator.pdf"))
    pages = [front, envelope(signature=sheets.pixels[0]), envelope(), front, back[::-1, ::-1], envelope("c-2"), front]
    first, *rest = map(Image.fromarray, [*pages, envelope()])
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=rest, resolution=300, quality=95)
    with start(split="separator") as desk:
        desk.pending.give(Claim("the barcode reader", "c-1"))
        drop(inbox, "=cmd.pdf", file.getvalue())
        rows = next_batch(out)
        assert outline(rows) == [(2, 2, "c-1", "match"), (6, 1, "c-2", "missing")]
        assert (rows[0]["batch"], rows[0]["file"]) == ("'=cmd", "'=cmd.pdf")
        drop(inbox, "nothing.tif", tray_file([envelope(), front]))
        assert outline(next_batch(out)) == [(1, 1, "", "review")]


def test_a_stack_of_taught_forms_splits_at_each_first_page(start, data, inbox, out):
    def doctor():
        config = Config(data=data, results=out, folder={"path": inbox, "split": "form"})
        return [found.result for found in examine_desk(config) if found.check in ("results", "split")]

    assert doctor() == ["warn", "FAIL"]
    with Inkgate(data) as api:
        teach(api, [APPLICANT], pages=("order", "application"))
    order = blank_order()
    with start(split="form", expect_claim=False):
        drop(inbox, "forms.tif", tray_file([order, form(), envelope(), order]))
        rows = next_batch(out)
    assert [(row["first_page"], row["pages"], row["form"]) for row in rows] == [
        ("1", "3", "order"),
        ("4", "1", "order"),
    ]
    assert rows[1]["reason"].startswith("Page 2 of order is missing")
    assert doctor() == ["ok", "ok"]


def test_the_files_in_a_trays_folder_are_one_batch_in_the_order_of_their_numbers(start, inbox, out, sheets):
    files = {
        "9.png": saved(envelope("c-1")),
        "10.png": saved(envelope(signature=sheets.pixels[0])),
        "11.png": saved(envelope("c-2")),
        "12.tif": tray_file([envelope("c-3"), envelope()]),
        "13.tif": tray_file([envelope("c-4"), envelope()])[:-300],
    }
    with start(split="count", duplex=True, append_s=0.4):
        for name in reversed(files):
            drop(inbox, f"signature/Monday/post/{name}", files[name])
            time.sleep(0.05)
        rows = next_batch(out)
    assert {row["batch"] for row in rows} == {"Monday/post"}
    assert [(row["file"].rpartition("/")[2], row["pages"], row["claim"], row["verdict"]) for row in rows] == [
        ("9.png", "2", "c-1", "match"),
        ("11.png", "1", "c-2", "review"),
        ("12.tif", "2", "c-3", "missing"),
        ("13.tif", "1", "", "unreadable"),
    ]
    assert "truncated" in rows[3]["reason"]


def test_a_tray_stays_one_batch_while_one_of_its_files_is_half_there(start, inbox, out):
    last = saved(envelope("c-2"), file_format="JPEG")
    drop(inbox, "tray/1.png", saved(envelope("c-1")))
    file = drop(inbox, "tray/2.jpg", last[: len(last) // 2])
    with start(split="count", give_up_s=600) as desk:
        wait_until(lambda: any(upload.stalled for upload in desk.folder._uploads.values()))
        file.write_bytes(last)
        assert outline(next_batch(out)) == [(1, 1, "c-1", "missing"), (1, 1, "c-2", "missing")]


def test_a_batch_waits_while_it_arrives_and_when_it_comes_again_only_what_is_new_counts(start, inbox, out, sheets):
    pages = [envelope("c-1", sheets.pixels[0]), envelope("c-2"), envelope("G26-0412-c-1-02", sheets.pixels[1])]
    with start(split="code", give_up_s=60) as desk:
        file = drop(inbox, "scan.tif", tray_file(pages)[:-500])
        wait_until(lambda: any(upload.stalled for upload in desk.folder._uploads.values()))
        file.write_bytes(tray_file(pages))
        assert [row["verdict"] for row in next_batch(out)] == ["match", "missing", "match"]
        drop(inbox, "scan.tif", tray_file([*pages, envelope(signature=sheets.pixels[2]), pages[1]]))
        rows = next_batch(out)
    verdicts = recorded(desk.config.data)
    assert [row["verdict"] for row in rows] == ["duplicate", "duplicate", "review", "missing"]
    assert [row["id"] for row in rows] == [verdicts[index]["id"] for index in (0, 1, 3, 4)]
    assert [verdict["continues"] for verdict in verdicts] == [None, None, None, verdicts[2]["id"], None]
    assert batch_ends(desk.config.data)[1]["totals"] == {"duplicate": 2, "review": 1, "missing": 1}


def test_a_scanners_stack_is_split_and_a_jam_doubts_only_its_last_document(start, out, sheets, tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, sensor=True)
    pages = [envelope(signature=sheets.pixels[0]), envelope("c-1"), envelope("G26-0412-c-1-02", sheets.pixels[1])]
    feeder.load(*(saved(page, file_format="TIFF") for page in [*pages, envelope()]), 6)
    with start(scanner={"device": "feeder", "feed": "duplex", "split": "code", "poll_s": 0.1}):
        rows = next_batch(out)
    assert outline(rows) == [(1, 2, "c-1", "match"), (3, 2, "c-1", "review")]
    assert rows[0]["batch"].startswith("scanner-")
    assert rows[1]["reason"].startswith("The scan broke off (jammed)")


class Killed(BaseException):
    """Ends a thread of the desk where it stands."""


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (BatchStore, "note_files", 1),
        (batching.Batching, "_delete", 2),
        (batching, "_delete_unplanned", 1),
        (kept_scans, "_move", 2),
        (batching.Batching, "_close", 1),
        (batching.Run, "remove", 1),
        (DueResults, "mark_staged", 1),
        (DueResults, "remove", 1),
    ],
)
def test_a_stop_between_any_two_steps_loses_and_doubles_nothing(
    start, data, inbox, out, monkeypatch, owner, name, call
):
    original = getattr(owner, name)
    calls = []

    def dying(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise Killed
        return original(*arguments)

    def take_results():
        for file in out.glob("[!.]*"):
            taken[file.name] += 1
            file.unlink()

    taken = Counter()
    drop(inbox, "tray/a.tif", tray_file([envelope(), envelope("c-1"), envelope(), envelope("c-2")]))
    drop(inbox, "tray/b.png", saved(envelope("c-3")))
    monkeypatch.setattr(owner, name, dying)
    with start(split="code"):
        wait_until(lambda: len(calls) >= call)
    take_results()
    with start(split="code") as desk:
        wait_until(lambda: batch_ends(data) and not [*inbox.glob("tray/*"), *data.glob("spool/*")])
        wait_until(lambda: not DueResults(desk.database).oldest(1))
    take_results()
    assert [verdict["claim"] for verdict in recorded(data)] == ["c-1", "c-2", "c-3"]
    assert [end["totals"] for end in batch_ends(data)] == [{"missing": 3}]
    assert list(taken.values()) == [1] * 4
    assert (len(list(data.glob("scans/judged/*/*"))), list(out.iterdir())) == (4, [])


def test_a_batch_waits_for_a_repair_and_for_customers_and_results_wait_for_their_folder(
    start, data, inbox, out, monkeypatch
):
    monkeypatch.setattr("edge.daemon.judging.TRY_AGAIN_S", 0.1)
    (data / "customer.png").write_bytes(saved(envelope("c-9")))
    with start(split="count") as desk:

        def damaged_after_one(job):
            if recorded(data):
                raise DeskFault("A model is damaged")

        def customer_comes(job):
            desk._examiners[0].before_job = lambda job: None
            desk.submit(Scan("scanner", "customer", [data / "customer.png"], "signature", key="one"))

        shutil.rmtree(out)
        desk._examiners[0].before_job = damaged_after_one
        drop(inbox, "a.tif", tray_file([envelope("c-1"), envelope("c-2"), envelope("c-3")]))
        wait_until(lambda: {fault.state for fault in desk.faults()} == {"desk damaged", "results stuck"})
        desk._examiners[0].before_job = customer_comes
        wait_until(lambda: batch_ends(data))
        out.mkdir()
        assert len(next_batch(out)) == 3
        wait_until(lambda: not desk.faults() and not desk.health()["queue"])
    assert [verdict["claim"] for verdict in recorded(data)] == ["c-1", "c-2", "c-9", "c-3"]
    assert {file.stat().st_mode & 0o777 for file in out.iterdir()} == {results.FILE_MODE}


def test_a_batch_that_does_not_fit_on_the_disk_stays_in_the_hot_folder(start, data, inbox, out, monkeypatch):
    with start(split="count") as desk:
        with monkeypatch.context() as patch:
            patch.setattr("edge.daemon.examiner.free_mb", lambda folder: 0)
            file = drop(inbox, "a.tif", tray_file([envelope("c-1"), envelope("c-2")]))
            assert wait_until(desk.faults)[0].state == "disk full"
            assert (file.exists(), recorded(data)) == (True, [])
        assert len(next_batch(out)) == 2
        wait_until(lambda: not desk.faults() and not list(data.glob("spool/*")))
