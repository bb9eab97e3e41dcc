"""Store a desk's and a console's data folder as this release writes them: python -m tests.formats.record NAME"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from edge.api import Inkgate
from edge.console.embedded import start_console
from edge.inference import SHIPPED
from edge.judges.signature.traits import traits_version
from edge.mqtt.messages import Change
from edge.store.calibrations import Calibrations
from edge.synthetic.order import FIELDS
from edge.synthetic.strokes import Signer
from tests.support.command import inkgate
from tests.support.console import PASSWORD, stored_ids
from tests.support.desk import QUICK, drop, running
from tests.support.envelopes import envelope, tray_file
from tests.support.http import Caller, http_table
from tests.support.kinds import OTHER_KINDS
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.orders import teach
from tests.support.signers import enrol, forged, genuine


def record(scratch):
    data, inbox = scratch / "kept/desk", scratch / "inbox"
    inbox.mkdir()
    with Inkgate(data) as desk:
        enrol(desk, 1, count=3)
        enrol(desk, 4, count=1, staff=True)
        desk.people.set_account("a-1", ["c-1"])
        teach(desk)
        for kind, (name, sample) in OTHER_KINDS.items():
            desk.enroll(name, sample(0), kind)
        desk.judge("banknote").finish_enrolment(lambda _: None)
        Calibrations(desk.people, traits_version()).install((SHIPPED / "signature-decision.onnx").read_bytes())
    with (
        Mosquitto(scratch) as broker,
        start_console(scratch / "kept/console", broker.settings(site="north"), people_from=data) as server,
        running(
            data, folder={"path": inbox, **QUICK}, mqtt={"port": broker.port, "site": "north", "fleet": True}
        ) as daemon,
    ):
        server.console.logins.add("duty-1", "reviewer", PASSWORD, "demo")
        for count, file in enumerate([genuine(1, 9), forged(1)], 1):
            drop(inbox, f"c-1/{count}.png", file)
            wait_until(lambda count=count: len(stored_ids(server.console)) == count)
            wait_until(lambda count=count: server.console.pictures.of_case(count))
        server.console.sites.change("north", [Change(change="remove", name="c-9", by="demo")])
        wait_until(lambda: "remove" in [entry.body["change"] for entry in daemon.uplink.ledger.newest(1, "people")])
        console = server.console
        console.queues.acknowledge(2, "duty-1")
        console.decisions.decide(2, "overrule", "Showed an ID", "duty-1")
        # The tables that two sheets at one desk would leave empty.
        console.cases.note_original(2, 1)
        console.retries.note_nothing_waiting(console.cases.get(2).desk)
        if not console.store.value("SELECT 1 FROM uncertain_times WHERE n = 2"):
            console.retries.note_uncertain_time(console.cases.get(2).desk, 2, console.cases.get(2).at)
        console.drafts.begin("north", "order-2", console.sites.forms("north").blanks("order"), FIELDS, "demo")
        console.weak_references.check_some("north")


def record_mail_room(scratch):
    """A desk with imported people, an HTTP request, a batch and a results folder; and its console."""
    data, inbox = scratch / "kept/mail-room", scratch / "tray"
    inbox.mkdir()
    for attempt in range(3):
        drop(scratch / "people", f"c-1/{attempt}.png", genuine(1, attempt))
    inkgate("enroll", "--from", "people", "--data", data, cwd=scratch)
    with (
        Mosquitto(scratch) as broker,
        start_console(scratch / "kept/mail-room-console", broker.settings(site="north")) as server,
        running(
            data,
            folder={"path": inbox, "split": "code", **QUICK},
            results=scratch / "results",
            http=http_table(scratch),
            mqtt={"port": broker.port, "site": "north"},
        ) as daemon,
        Caller(wait_until(lambda: daemon.http.url)) as caller,
    ):
        caller.submit("order-1", genuine(1, 9), claim="c-1")
        drop(inbox, "monday.tif", tray_file([envelope("c-1", Signer(1).sign(10)), envelope("c-2")]))
        wait_until(lambda: len(stored_ids(server.console)) == 3 and any((scratch / "results").glob("*.csv")))
        wait_until(lambda: not server.console.batches.newest(1, 0)[0].is_under_way)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["INKGATE_CONSOLE_KEY"] = str(Path(scratch, "console.key"))
        record(Path(scratch))
        record_mail_room(Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "xztar", Path(scratch, "kept"))
