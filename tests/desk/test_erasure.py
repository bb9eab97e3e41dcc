"""Removing a person leaves no image of theirs, however their sheets came in."""

import shutil
import time
from contextlib import closing

import cv2
import pytest
from PIL import Image

from edge.api import Inkgate
from edge.console.embedded import start_console
from edge.console.imaging import UploadedFile
from edge.console.logins import Login
from edge.errors import InkgateError
from edge.mqtt.messages import Change
from edge.page.decode import read_pages
from edge.store.backup import back_up, restore
from edge.store.database import Database
from edge.store.people import People
from edge.synthetic.forms import form, saved
from edge.synthetic.order import APPLICANT, WITNESS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from firmware_bridge.host import HostLink
from tests.support.camera import film, seen_by_camera
from tests.support.console import stored_ids
from tests.support.desk import QUICK, drop, recorded, running, wait_for_verdicts
from tests.support.envelopes import envelope, tray_file
from tests.support.kinds import OTHER_KINDS
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.orders import teach
from tests.support.pico import Pico, send_image
from tests.support.signers import genuine
from tests.support.traces import files_with_traces, images_in


@pytest.fixture(autouse=True)
def quick_upkeep(monkeypatch):
    monkeypatch.setattr("edge.daemon.upkeep.TIDY_EVERY_S", 0.05)
    monkeypatch.setattr("edge.daemon.upkeep.EXPIRE_EVERY_S", 0.05)


def hand_in(data, inbox, name, content):
    count = len(recorded(data))
    path = drop(inbox, name, content)
    verdict = wait_for_verdicts(data, count + 1)[-1]
    wait_until(lambda: not path.exists(), "the file to be taken")
    return verdict


def kept(data):
    return {folder.name for folder in data.glob("scans/*/*")}


def test_no_image_is_left_of_sheets_that_came_by_any_route(data, inbox, tmp_path):
    def sign(attempt):
        return Signer(1).sign(attempt)

    with Inkgate(data) as api:
        teach(api, [APPLICANT, WITNESS._replace(rule="search")])
        api.people.set_account("a-1", ["c-1", "c-2"])
        api.people.set_account("a-2", ["c-1", "c-2"])
        api.enroll("c-1", OTHER_KINDS["characters"][1](0), "characters")
    back_up(data, tmp_path / "backup.zip")
    with running(data, folder={"path": inbox, **QUICK}):
        hand_in(data, inbox, "c-1/set-aside.png", genuine(1, 19))
    aside = restore(tmp_path / "backup.zip", data, replace=True)
    witnessed = filled_order({APPLICANT: Signer(2).sign(11), WITNESS: sign(18)}, Writer(3))
    routes = {
        "c-1/claimed.png": genuine(1, 10),
        "searched.png": genuine(1, 11),
        "a-1/account.png": genuine(1, 12),
        "a-1/copy.png": genuine(1, 0),
        "a-1/disputed.png": saved(form(sign(13), "c-2")),
        "c-2/second-claim.png": saved(form(Signer(5).sign(0), "c-1")),
        "c-1/broken.png": genuine(1, 14)[:-2000],
        "a-2/broken-for-a-former-account.png": genuine(1, 15)[:-2000],
        "characters/c-1/row.png": OTHER_KINDS["characters"][1](1),
        "c-2/witnessed.png": saved(scanned(witnessed, 1)),
        "c-9/never-enrolled.png": genuine(9, 0),
    }
    Image.fromarray(form(sign(16), "c-1")).save(tmp_path / "glass.pgm")
    scanner = {"device": "pnm:0", "options": {"filename": str(tmp_path / "glass.pgm")}}
    photographed = cv2.resize(form(sign(22), "c-1"), None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
    film(tmp_path / "camera.avi", [seen_by_camera(photographed)] * 12)
    sources = {"folder": {"path": inbox, **QUICK}, "scanner": scanner, "camera": {"device": tmp_path / "camera.avi"}}
    folders = data, tmp_path / "console"

    with Mosquitto(tmp_path / "broker") as broker:
        settings = broker.settings(fleet=True)
        with (
            start_console(tmp_path / "console", settings, people_from=data) as server,
            Pico(tmp_path) as pico,
            running(data, **sources, controller={"port": pico.port}, mqtt=settings) as desk,
            closing(HostLink(str(pico.head_port))) as head,
            Subscriber(settings) as clerk,
        ):
            console = server.console
            people = console.sites.people("main")

            def wait_for_console():
                ledger = desk.uplink.ledger
                wait_until(lambda: ledger.delivery().receipted == ledger.last(), "the console's receipt")

            def change(what, name, **details):
                console.sites.change("main", [Change(change=what, name=name, by="tester", **details)])

            before = images_in(*folders)
            bystander = hand_in(data, inbox, "c-2/own.png", genuine(2, 10))
            wait_for_console()
            innocent = images_in(*folders) - before
            innocent |= {reference.image for reference in people.references("c-2")}
            innocent |= set(console.sites.forms("main").blanks("order"))

            outcomes = {name: hand_in(data, inbox, name, content)["verdict"] for name, content in routes.items()}
            assert outcomes["a-1/copy.png"] == outcomes["a-1/disputed.png"] == "review"
            assert outcomes["c-1/broken.png"] == "unreadable"

            def by_each_device(head_image):
                count = len(recorded(data))
                for number, source in enumerate(("scanner", "camera"), 1):
                    clerk.publish(settings.address.topic("request/scan"), {"source": source})
                    wait_for_verdicts(data, count + number)
                clerk.publish(settings.address.topic("request/claim"), {"claim": "c-1", "source": "head"})
                wait_until(lambda: desk.pending.waiting("head"), "the claim")
                send_image(head, head_image)
                verdicts = wait_for_verdicts(data, count + 3)[count:]
                assert [(v["source"], v["claim"]) for v in verdicts] == [
                    (s, "c-1") for s in ("scanner", "camera", "head")
                ]
                wait_until(lambda: not any((data / "spool").iterdir()), "the pages to be put away")

            by_each_device(genuine(1, 23))
            assert len(kept(data)) == len(routes) + 4
            wait_for_console()
            reviewer = Login("duty-1", "reviewer")
            console.decisions.decide(2, "confirm", "", reviewer.name)
            console.enrolment.propose_sample(console.cases.get(2), reviewer.name)
            console.enrolment.upload(
                "main", "c-1", "signature", [UploadedFile("upload.png", genuine(1, 17))], reviewer.name
            )
            # What the desk remembers of the applicant on the witnessed form is that person's alone.
            innocent |= {image for (image,) in desk.database.rows("SELECT image FROM seen WHERE name = 'c-2'")}
            theirs = images_in(*folders) - innocent
            assert len(theirs) > 30
            assert all(files_with_traces(theirs, folder, innocent) for folder in (*folders, aside))

            change("account", "a-2", signers=["c-2"])
            change("remove", "c-9")
            change("remove", "c-1")
            wait_until(lambda: not People(desk.database).find("c-1"), "the removal to reach the desk")
            late = [genuine(1, 20), genuine(1, 21)[:-2000], genuine(1, 10), genuine(1, 24)]
            assert hand_in(data, inbox, "c-1/late.png", late[0])["verdict"] == "unknown"
            assert hand_in(data, inbox, "c-1/late-and-broken.png", late[1])["verdict"] == "unreadable"
            again = drop(inbox, "c-1/claimed.png", late[2])
            wait_until(lambda: not again.exists(), "the duplicate to be taken")
            by_each_device(late[3])
            wait_for_console()

            assert images_in(*folders) == innocent
            for folder in folders:
                assert files_with_traces([*theirs, *late], folder, innocent) == []
            assert kept(data) == {bystander["id"]}
            assert stored_ids(console) == [verdict["id"] for verdict in recorded(data)]


def test_a_person_is_erased_from_batches_and_their_neighbours_documents_stay(data, inbox, tmp_path):
    def tray(first_attempt):
        """c-2's envelope, then c-1's: claimed, damaged, and behind the damaged one without a code."""
        attempts = range(first_attempt, first_attempt + 3)
        codes = ("c-1", "inkgate:c-1", "")
        theirs = [envelope(code, Signer(1).sign(attempt)) for code, attempt in zip(codes, attempts, strict=True)]
        return [envelope("c-2", Signer(2).sign(first_attempt)), *theirs]

    folders = data, tmp_path / "console"
    with Mosquitto(tmp_path / "broker") as broker:
        settings = broker.settings(fleet=True)
        with (
            start_console(tmp_path / "console", settings, people_from=data) as server,
            running(data, folder={"path": inbox, "split": "code", **QUICK}, mqtt=settings) as desk,
        ):
            console = server.console
            ledger = desk.uplink.ledger

            def hand_in_tray(name, content, documents):
                count = len(recorded(data))
                drop(inbox, name, content)
                verdicts = wait_for_verdicts(data, count + documents)[count:]
                wait_until(lambda: not any((data / "spool").iterdir()), "the batch's end")
                wait_until(lambda: ledger.delivery().receipted == ledger.last(), "the console's receipt")
                return verdicts

            def images_of(verdict):
                pictures = {picture.image for picture in ledger.pictures(verdict["seq"])}
                return pictures | {file.read_bytes() for file in data.glob(f"scans/*/{verdict['id']}/*")}

            bystander, *others = hand_in_tray("tray/a.tif", tray_file(tray(10), damaged=[3]), 3)
            others += hand_in_tray("half.tif", tray_file(tray(13))[:-3000], 1)
            assert [verdict["verdict"] for verdict in others] == ["review", "unreadable", "unreadable"]
            innocent = images_of(bystander) | {one.image for one in console.sites.people("main").references("c-2")}
            innocent |= {image for (image,) in desk.database.rows("SELECT image FROM seen WHERE name = 'c-2'")}
            theirs = images_in(*folders) - innocent
            assert all(images_of(verdict) & theirs for verdict in others)

            console.sites.change("main", [Change(change="remove", name="c-1", by="tester")])
            wait_until(lambda: kept(data) == {bystander["id"]}, "the removal to reach the desk")
            hand_in_tray("late.tif", tray_file([tray(16)[1], envelope("inkgate:c-1", Signer(1).sign(19))]), 2)

            assert images_in(*folders) == innocent
            assert [files_with_traces(theirs, folder, innocent) for folder in folders] == [[], []]
            [page] = data.glob("scans/*/*/*")
            assert [(only.grey == tray(10)[0]).all() for only in read_pages(page)] == [True]
            assert not [file for file in inbox.rglob("[!.]*") if file.is_file()]


def test_a_stopped_lone_desk_erases_at_once_also_a_name_that_was_never_enrolled(data, inbox):
    with running(data, folder={"path": inbox, **QUICK}):
        stranger = hand_in(data, inbox, "c-9/a.png", genuine(9, 0))
        hand_in(data, inbox, "c-1/a.png", genuine(1, 10))
    with Inkgate(data) as api:
        api.people.remove("c-1")
        assert kept(data) == {stranger["id"]}
        api.people.remove("c-9")
        assert kept(data) == set()
        with pytest.raises(InkgateError, match="c-8 is not enrolled"):
            api.people.remove("c-8")
        api.enroll("c-1", genuine(1, 0))
        api.people.set_account("a-1", ["c-1"])
    with running(data, folder={"path": inbox, **QUICK}):
        enrolled_again = hand_in(data, inbox, "a-1/b.png", genuine(1, 11))
    with Inkgate(data) as api, pytest.raises(InkgateError, match="name of an account"):
        api.people.remove("a-1")
    assert kept(data) == {enrolled_again["id"]}


def test_a_damaged_folder_from_a_restore_is_reported_until_it_is_deleted(data, inbox, tmp_path):
    back_up(data, tmp_path / "backup.zip")
    (data / "inkgate.db").write_bytes(b"damaged" * 1000)
    aside = restore(tmp_path / "backup.zip", data, replace=True)
    with closing(Database(data)) as database:
        with pytest.raises(InkgateError, match=f"{aside.name} cannot be searched"):
            People(database).remove("c-1")
        assert not People(database).find("c-1")
    with running(data, folder={"path": inbox, **QUICK}) as desk:
        assert wait_until(desk.faults)[0].state == "cannot erase"
        shutil.rmtree(aside)
        wait_until(lambda: not desk.faults(), "the fault to end")


def test_unreadable_scans_have_a_limit_of_their_own(data, inbox):
    with running(data, folder={"path": inbox, **QUICK}, keep_unreadable_mb=1):
        sound = hand_in(data, inbox, "c-1/sound.png", genuine(1, 10))
        broken = [hand_in(data, inbox, f"{n}.png", bytes([n]) * 400_000)["id"] for n in range(1, 4)]
        wait_until(lambda: kept(data) == {sound["id"], *broken[1:]}, "the oldest to go")


def test_the_scan_of_an_open_case_stays_beyond_the_limit_until_it_is_decided(data, inbox, tmp_path, sheets):
    with Mosquitto(tmp_path / "broker") as broker:
        settings = broker.settings(health_s=0.1)
        with (
            start_console(tmp_path / "console", settings) as server,
            running(data, folder={"path": inbox, **QUICK}, mqtt=settings, keep_scans_mb=0) as desk,
        ):
            console = server.console
            console.arrivals.audit_share = 1
            wait_until(lambda: desk.uplink.ledger.delivery().receipted is not None, "the first receipt")
            audited = hand_in(data, inbox, "c-1/a.png", sheets.genuine[0])["id"]
            suspect = hand_in(data, inbox, "c-1/b.png", sheets.forged)["id"]
            wait_until(lambda: len(stored_ids(server.console)) == 2)
            console.arrivals.audit_share = 0
            assert hand_in(data, inbox, "c-2/c.png", genuine(2, 10))["verdict"] == "match"
            wait_until(lambda: len(kept(data)) < 3, "the closed case's scan to go")
            time.sleep(0.5)
            assert kept(data) == {audited, suspect}
            console.decisions.decide(2, "confirm", "", "duty-1")
            wait_until(lambda: kept(data) == {audited}, "the decided case's scan to go")
