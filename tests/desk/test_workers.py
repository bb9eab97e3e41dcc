"""Several workers give the verdicts that one would, and pictures follow their verdict without ever holding it up."""

import threading

import psutil
import pytest

from edge.api import Inkgate
from edge.capture.spool import Spool, Ticket
from edge.config import Config
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.daemon import pool
from edge.daemon.examiner import Examiner
from edge.daemon.jobs import Examine, LatePictures, MayRepeat, ReadMarks
from edge.document.claims import Claim
from edge.errors import Unreadable
from edge.store.ledger import Ledger
from tests.support.console import stored_ids
from tests.support.desk import QUICK, drop, recorded, running, wait_for_verdicts
from tests.support.envelopes import PATTERN, envelope, tray_file
from tests.support.http import http_table, serving
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.signers import stack

LATE_ROLES = {"page", "differences", "overlay"}


class InstantExaminer:
    """Does each job the moment it is given, so that a job ahead never sees the verdict before it."""

    def __init__(self, data, **tables):
        self.examiner = Examiner(Config(data=data, min_free_mb=1, http=http_table(data.parent), **tables))
        self.jobs = []
        self.after_job = lambda job: None
        self.before_answer = lambda job, answer: None

    def run(self, job):
        self.jobs.append(job)
        answers = list(self.examiner.work(job))
        self.after_job(job)
        return self._give(job, answers)

    def _give(self, job, answers):
        for answer in answers:
            self.before_answer(job, answer)
            yield answer

    def skip_results(self):
        return True

    def stop(self):
        pass

    def examined(self):
        return [job.label for job in self.jobs if isinstance(job, Examine)]


@pytest.fixture(autouse=True)
def eager_pool(monkeypatch):
    monkeypatch.setattr("edge.daemon.examiner.keep_no_large_buffers", lambda: None)
    monkeypatch.setattr(pool, "BACKLOG_S", 0)


@pytest.fixture
def folder(inbox):
    return {"path": inbox, **QUICK}


def spool(data, **contents):
    """Documents of c-1 that wait when the desk starts. The first one starts the spare, so the third is begun early."""
    waiting = Spool(data / "spool")
    for label, content in contents.items():
        run = waiting.begin(Ticket(source="scanner", label=label, claims=[Claim("the request", "c-1")]))
        (run.folder / "1.image").write_bytes(content)


def outcomes(data, count):
    return [(verdict["file"], verdict["verdict"]) for verdict in wait_for_verdicts(data, count)]


def roles(desk, verdict):
    return {picture.role for picture in Ledger(desk.database).pictures(verdict["seq"])}


def test_one_signature_examined_twice_at_once_is_green_once(data, folder, sheets):
    first, second, third = sheets.genuine[:3]
    spool(data, a=first, b=second, copy=stack(second), c=third, forged=sheets.forged)
    one, spare = InstantExaminer(data), InstantExaminer(data)
    with running(data, one, spare, folder=folder):
        assert outcomes(data, 5) == [
            ("a", "match"),
            ("b", "match"),
            ("copy", "review"),
            ("c", "match"),
            ("forged", "suspect"),
        ]
    verdicts = recorded(data)
    assert verdicts[2]["repeat_of"] == verdicts[1]["id"]
    assert (one.examined(), spare.examined()) == (["a", "b", "c"], ["copy", "copy", "forged"])


def test_another_signature_of_the_same_person_is_not_examined_again(data, folder, sheets):
    spool(data, a=sheets.genuine[0], b=sheets.genuine[1], c=sheets.genuine[2])
    spare = InstantExaminer(data)
    with running(data, InstantExaminer(data), spare, folder=folder):
        assert outcomes(data, 3) == [("a", "match"), ("b", "match"), ("c", "match")]
    assert spare.examined() == ["c"]


def test_a_worker_that_has_forgotten_its_document_does_not_vouch_for_it(data):
    assert list(InstantExaminer(data).run(MayRepeat([]))) == [True]


def test_a_person_removed_after_their_sheet_was_examined_early_does_not_match(data, folder, sheets):
    def remove_once(job):
        if isinstance(job, Examine):
            spare.after_job = lambda job: None
            with Inkgate(data) as api:
                api.people.remove("c-1")

    spool(data, a=sheets.forged, b=b"junk", c=sheets.genuine[0])
    spare = InstantExaminer(data)
    spare.after_job = remove_once
    with running(data, InstantExaminer(data), spare, folder=folder):
        assert outcomes(data, 3)[2] == ("c", "unknown")


def test_a_spare_that_dies_costs_no_verdict(data, folder, sheets):
    def die_once(job, answer):
        spare.before_answer = lambda job, answer: None
        raise Unreadable("Reading this page crashed the decoder")

    spool(data, a=sheets.genuine[0], b=sheets.genuine[1], c=sheets.genuine[2], d=sheets.genuine[3])
    spare = InstantExaminer(data)
    spare.before_answer = die_once
    with running(data, InstantExaminer(data), spare, folder=folder):
        assert outcomes(data, 4) == [(label, "match") for label in "abcd"]


def test_a_batch_is_split_and_judged_by_both_workers_in_order(data, inbox, folder, sheets):
    signatures = [sheets.pixels[index] for index in (0, 1, 1, 2)]
    pages = [envelope(f"G26-0412-c-1-0{number}", signature) for number, signature in enumerate(signatures)]
    drop(inbox, "tray.tif", tray_file(pages))
    one, spare = (InstantExaminer(data, claim_pattern=PATTERN) for _ in range(2))
    with running(data, one, spare, folder=folder | {"split": "code"}, claim_pattern=PATTERN):
        verdicts = wait_for_verdicts(data, 4)
    assert [verdict["batch"]["number"] for verdict in verdicts] == [1, 2, 3, 4]
    assert [verdict["verdict"] for verdict in verdicts] == ["match", "match", "review", "match"]
    for examiner in (one, spare):
        assert {ReadMarks, Examine} <= {type(job) for job in examiner.jobs}


def test_a_second_process_runs_only_while_documents_wait(data, inbox, folder, sheets, monkeypatch):
    def process_count():
        return len(set(psutil.Process().children()) - earlier_children)

    def spare_has_judged():
        """Keeps a backlog until then, however long the spare takes to start."""
        while len(list(inbox.glob("c-1/*.tif"))) < 6:
            sent.append(drop(inbox, f"c-1/{len(sent)}.tif", stack(sheets.genuine[1]) + bytes(len(sent))))
        return desk.judging.examiners.pool._current.worker is desk._examiners[1]

    monkeypatch.setattr("edge.daemon.upkeep.TIDY_EVERY_S", 0.1)
    earlier_children = set(psutil.Process().children())
    sent = []
    with running(data, folder=folder, workers=2) as desk:
        drop(inbox, "c-1/alone.png", sheets.genuine[0])
        wait_for_verdicts(data, 1)
        assert process_count() == 1
        wait_until(spare_has_judged)
        wait_until(lambda: not any(path.exists() for path in sent))
        assert process_count() == 2
        monkeypatch.setattr(pool, "IDLE_S", 0)
        wait_until(lambda: process_count() == 1)
    assert [verdict["verdict"] for verdict in recorded(data)] == ["match"] * 2 + ["review"] * (len(sent) - 1)


@pytest.mark.parametrize(
    ("cores", "available_mb", "count"), [(4, 350, 1), (4, 800, 1), (4, 1700, 3), (2, 7000, 2), (64, 10**5, 4)]
)
def test_the_default_number_of_workers_fits_the_cores_and_the_memory(cores, available_mb, count):
    assert pool.default_worker_count(cores, available_mb * 10**6) == count


class SlowToDraw(InstantExaminer):
    """Holds its late pictures back until `may_draw` is set, and then raises `failure` if there is one."""

    def __init__(self, data, failure=None):
        super().__init__(data)
        self.may_draw = threading.Event()
        self.failure = failure
        self.before_answer = self._hold_pictures

    def _hold_pictures(self, job, answer):
        if isinstance(answer, LatePictures):
            assert self.may_draw.wait(120)
            if self.failure:
                raise self.failure


def test_the_verdict_is_out_before_its_pictures_and_their_list_waits_for_them(data, sheets):
    examiner = SlowToDraw(data)
    with serving(data, examiner) as (desk, caller):
        verdict = caller.submit("k", sheets.genuine[0], claim="c-1").json()
        assert (verdict["verdict"], roles(desk, verdict)) == ("match", {"sample", "reference"})
        threading.Timer(0.2, examiner.may_draw.set).start()
        listed = caller.get(f"/v1/verdicts/{verdict['id']}/evidence").json()["pictures"]
    assert {picture["role"] for picture in listed} == {"sample", "reference", *LATE_ROLES}
    assert len(listed) == recorded(data)[0]["pictures"]


def test_pictures_that_are_drawn_while_their_person_is_removed_are_not_kept(data, sheets):
    examiner = SlowToDraw(data)
    with serving(data, examiner) as (_, caller):
        verdict = caller.submit("k", sheets.genuine[0], claim="c-1").json()
        with Inkgate(data) as api:
            api.people.remove("c-1")
        examiner.may_draw.set()
    with Inkgate(data) as api:
        assert api.people.ledger.pictures(verdict["seq"]) == []


class Killed(BaseException):
    """Ends the judging thread where it stands."""


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("failure", [Killed(), Unreadable("crashed")], ids=["desk killed", "examiner killed"])
def test_a_kill_between_verdict_and_pictures_does_not_keep_the_console_waiting(data, folder, sheets, tmp_path, failure):
    def roles_at_console():
        return {role for _, role, *_ in console.pictures.of_case(1)}

    examiner = SlowToDraw(data, failure)
    with (
        Mosquitto(tmp_path) as broker,
        Server(tmp_path / "console", ConsoleSettings(port=0, mqtt=broker.settings())) as server,
    ):
        console = server.console
        with running(data, examiner, folder=folder, mqtt=broker.settings()):
            drop(folder["path"], "c-1/a.png", sheets.genuine[0])
            wait_until(lambda: stored_ids(console), "the verdict")
            assert (console.pictures.are_due(1), roles_at_console()) == (True, set())
            examiner.may_draw.set()
        with running(data, InstantExaminer(data), folder=folder, mqtt=broker.settings()):
            wait_until(lambda: not console.pictures.are_due(1), "the pictures", timeout=60)
        assert roles_at_console() == {"sample", "reference"}
    assert outcomes(data, 1) == [("c-1/a.png", "match")]
