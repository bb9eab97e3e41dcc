"""A desk that is only its ledger and its uplink, and a client of the console's pages."""

import io
import json
import re
import ssl
from datetime import UTC, datetime, timedelta

import httpx
from PIL import Image

from edge.console import imaging
from edge.console.delivery.inbox import Inbox
from edge.console.web.visit import SESSION_COOKIE
from edge.mqtt.link import Received
from edge.mqtt.messages import Change, Evidence, EvidencePicture, Status, new_id
from edge.mqtt.topics import Address
from edge.mqtt.uplink import Uplink
from edge.store.database import Database
from edge.store.documents import Document, FindingVerdict, Picture
from edge.store.ledger import canonical, chain_hash
from edge.store.people import People
from edge.verdict import Verdict
from tests.support.mosquitto import wait_until

PASSWORD = "a long enough password"


def png(seed):
    """A tiny picture, different for each seed."""
    out = io.BytesIO()
    Image.frombytes("L", (8, 1), seed.to_bytes(8)).save(out, "PNG")
    return out.getvalue()


def document(outcome="match", claim="c-1042", kind="signature", reason="Stroke shapes", **fields):
    if isinstance(outcome, Document):
        return outcome
    odds = {"match": 2.5, "suspect": -2.1}.get(outcome)
    return Document.of([Verdict(kind=kind, claim=claim, verdict=outcome, reason=reason, log10_lr=odds)], **fields)


def signed_by(name, image):
    """For `judge`: a sheet with this one signature, which its desk finds fit to be a reference."""
    finding = FindingVerdict(
        number=1,
        page=1,
        kind="signature",
        verdict="review",
        compared_with=name,
        reason="",
        zones=[],
        may_be_reference=True,
    )
    return {"claim": name, "findings": [finding], "pictures": [Picture("sample", image, finding=1)]}


def any_image_will_do(monkeypatch):
    """Spare a console the judges, which would make nothing of a `png`."""

    def call(_, function, *arguments):
        return [""] * len(arguments[-1]) if function is imaging.faults_of else b""

    monkeypatch.setattr(imaging.Imaging, "call", call)


def enrol(console, site, name, *seeds):
    changes = [Change(change="enrol", name=name, kind="signature", image=png(seed), by="tester") for seed in seeds]
    console.sites.change(site, changes)


class LedgerDesk:
    def __init__(self, folder, settings, **uplink):
        self.folder, self.settings, self._more, self.uplink = folder, settings, uplink, None
        self.open()

    def open(self):
        self.people = People(Database(self.folder))
        self.people.database.rows("PRAGMA synchronous=OFF")
        self.ledger = self.people.ledger
        return self

    def start(self):
        self.uplink = Uplink(self.settings, self.people.database, **self._more)
        self.uplink.start()
        return self

    def stop(self):
        if self.uplink:
            self.uplink.stop()
            self.uplink.join(120)
            self.uplink = None

    def close(self):
        self.stop()
        self.people.database.close()

    def judge(self, *what, pictures=(), verdict_id=None, **fields):
        verdict_id = verdict_id or new_id()
        pictures = [p if isinstance(p, Picture) else Picture("explanation", p) for p in pictures]
        self.ledger.record(verdict_id, document(*what, **fields), pictures)
        if self.uplink:
            self.uplink.wake()
        return verdict_id

    def wait_receipted(self):
        wait_until(lambda: self.ledger.delivery().receipted == self.ledger.last(), "the console's receipt")

    def names(self):
        return [person.name for person in self.people.all()]

    __enter__ = start

    def __exit__(self, *_):
        self.close()


class Visitor(httpx.Client):
    """Logged in with a role, unless that is None."""

    def __init__(self, server, role, name=None, **client):
        super().__init__(
            base_url=server.url,
            timeout=120,
            trust_env=False,
            **{"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), **client},
        )
        if role:
            logins, name = server.console.logins, name or role
            logins.add(name, role, PASSWORD, "tester")
            self.cookies[SESSION_COOKIE] = token = logins.start_session(name, "test")
            self.csrf = logins.session(token).csrf

    def send_form(self, path, files=None, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields}, files=files)

    def log_in(self, name, password):
        self.csrf = re.search(r'name="csrf" value="([^"]+)"', self.get("/login").text)[1]
        return self.send_form("/login", name=name, password=password)


def stored_ids(console):
    return [verdict_id for (verdict_id,) in console.store.rows("SELECT id FROM details ORDER BY n")]


def alert_types(console):
    return [kind for (kind,) in console.store.rows("SELECT json_extract(body, '$.type') FROM alerts ORDER BY id")]


class Feeder:
    """Hands a desk's entries straight to a console's inbox, with no broker between."""

    def __init__(self, console, site="north", desk="a"):
        self.inbox, self.address, self.stream = Inbox(console), Address(site, desk), new_id()
        self.store, self.seq, self.previous = console.store, 0, ""

    def publish(self, leaf, payload):
        self.inbox.take([Received(self.address.topic(leaf), payload.encode(), False)])

    def judge(self, *what, pictures=(), hours_ago=0, verdict_id=None, more=False, **fields):
        """Returns the number of the newest case."""
        time = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
        body = document(*what, **fields).model_dump(mode="json") | {
            "id": verdict_id or new_id(),
            "pictures": len(pictures),
        }
        self.seq += 1
        digest = chain_hash(self.previous, self.seq, time, "verdict", canonical(body))
        place = {"stream": self.stream, "seq": self.seq}
        envelope = {"type": "verdict", "time": time, "previous": self.previous, "hash": digest, **place}
        self.previous = digest
        self.publish("verdict", json.dumps(body | envelope | self.address._asdict()))
        if pictures:
            sent = [EvidencePicture(**picture._asdict()) for picture in pictures]
            evidence = Evidence(**place, pictures=sent, more=more)
            self.publish("evidence", evidence.model_dump_json())
        return self.store.value("SELECT max(n) FROM verdicts")

    def report(self, **fields):
        numbers = {"stream": self.stream, "last": self.seq, "published": self.seq, "backlog": 0}
        status = Status(**{"online": True, "time": "", **numbers, **self.address._asdict(), **fields})
        self.publish("status", status.model_dump_json())
