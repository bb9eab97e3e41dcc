"""What the HTTP API refuses, and when. The judging is a stand-in's, so that it can be held up."""

import http.client
import json
import socket
import ssl
import threading
from contextlib import closing, contextmanager

import httpx
import pytest
from pydantic import ValidationError

from edge.config import Config, HttpConfig
from edge.daemon.jobs import Examine, Examined
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import InkgateError
from edge.fleet.authority import Authority
from edge.http.guard import RateLimit, read_tokens
from edge.http.refusals import Refusal
from edge.store.http_keys import HttpKeys
from firmware_bridge.firmware.wire import OFF
from tests.support.desk import recorded, running
from tests.support.http import TOKEN, http_table, refusal, serving
from tests.support.mosquitto import wait_until


class SlowExaminer:
    """Calls everything unreadable, but only while `may_answer` is set."""

    def __init__(self):
        self.may_answer = threading.Event()
        self.may_answer.set()

    def run(self, job):
        if isinstance(job, Examine):
            assert self.may_answer.wait(120)
            yield Examined(decide_failed("Not looked at", Circumstances(job.label, job.kind, None)))

    def stop(self):
        pass


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def examiner():
    return SlowExaminer()


def address(desk):
    return "127.0.0.1", int(desk.http.url.rpartition(":")[2])


@contextmanager
def announced(desk, size, key="k", token=TOKEN, path="/v1/documents"):
    """A request of which only the headers have been sent."""
    with closing(http.client.HTTPConnection(*address(desk), timeout=60)) as connection:
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key, "Content-Length": str(size)}
        connection.request("POST", path, headers=headers)
        yield connection


def refusal_before_the_body(desk, size=1000, **details):
    with announced(desk, size, **details) as connection:
        response = connection.getresponse()
        return response.status, json.load(response)["error"]


def spooled(data):
    return list((data / "spool").iterdir())


def test_every_path_needs_the_token_and_strangers_use_up_nobodys_rate(data, examiner):
    with serving(data, examiner, {"requests_per_minute": 3}) as (desk, caller):
        for path in ("/v1/health", "/openapi.json", "/docs", "/v1/verdicts/1/evidence/1", "/"):
            for authorization in (b"", b"Bearer", f"Basic {TOKEN}".encode(), b"Bearer \xff" + TOKEN.encode()):
                assert refusal(caller.get(path, headers={"Authorization": authorization})) == (401, "unauthorized")
        assert refusal_before_the_body(desk, token=TOKEN[:-1]) == (401, "unauthorized")
        assert [caller.get("/v1/health").status_code for _ in range(3)] == [200] * 3
        assert refusal_before_the_body(desk) == (429, "too_many")


def test_the_rate_recovers_and_says_when(monkeypatch):
    now = [0]
    monkeypatch.setattr("edge.http.guard.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    limit = RateLimit(2)
    now[0] = 3600  # an idle hour earns no more than one minute's requests
    limit.take()
    limit.take()
    with pytest.raises(Refusal) as refused:
        limit.take()
    assert refused.value.headers == {"Retry-After": "30"}
    now[0] += 30
    limit.take()


def test_what_is_refused_stores_nothing_and_leaves_the_key_unused(data, examiner, monkeypatch):
    with serving(data, examiner, {"largest_mb": 1, "may_enrol": False, "at_desk": False}) as (desk, caller):
        assert refusal_before_the_body(desk, 10**6 + 1) == (413, "too_large")
        assert refusal_before_the_body(desk, path="/v1/references?name=c-1") == (403, "forbidden")
        assert refusal(caller.submit("k", iter([b"x" * 600_000] * 2))) == (413, "too_large")
        assert refusal(caller.submit("k", b"")) == (422, "invalid")
        key = {"Idempotency-Key": "k"}
        assert refusal(caller.post("/v1/documents", files={"file": b"x"}, headers=key)) == (415, "not_a_file")
        assert refusal(caller.post("/v1/documents", content=b"x")) == (422, "invalid")
        for query in ("clam=c-1", "claim=", "claim=+", "claim=c-1&claim=c-2", "claim=Zo%EB", "claim=a%00", "kind=x"):
            assert refusal_before_the_body(desk, path=f"/v1/documents?{query}") == (422, "invalid"), query
        with announced(desk, 1000) as cut_off:
            cut_off.send(b"half")
            wait_until(lambda: spooled(data), "the upload to begin")
        wait_until(lambda: not spooled(data), "half an upload to go")
        with monkeypatch.context() as patch:
            patch.setattr("edge.http.uploads.UPLOAD_S", 0.05)
            assert refusal_before_the_body(desk) == (408, "too_slow")
        with monkeypatch.context() as patch:
            patch.setattr("edge.daemon.desk.free_mb", lambda _: 0)
            assert refusal_before_the_body(desk) == (503, "desk_fault")
            assert caller.get("/v1/health").json()["state"] == "disk full"
        assert (spooled(data), recorded(data)) == ([], [])
        assert refusal(caller.get("/v1/documents/k")) == (404, "not_found")
        assert caller.submit("k", b"x" * 10**6).status_code == 200
        assert desk.lamp.colour() == OFF


def test_a_full_desk_is_busy_but_still_answers_for_what_it_has_taken(data, examiner):
    with serving(data, examiner, {"most_waiting": 2}) as (desk, caller):
        examiner.may_answer.clear()
        waiting = caller.submit("k-1", b"1", wait_s=0)
        assert (waiting.status_code, waiting.json()) == (202, {"state": "waiting", "key": "k-1"})
        with announced(desk, 1, key="k-2") as arriving:
            wait_until(lambda: len(spooled(data)) == 2, "the second upload to begin")
            assert refusal_before_the_body(desk, key="k-3") == (503, "busy")
            assert refusal_before_the_body(desk, path="/v1/references?name=c-1") == (503, "busy")
            assert caller.submit("k-1", b"1", wait_s=0).status_code == 202
            assert refusal(caller.submit("k-1", b"other", wait_s=0)) == (409, "key_reused")
            examiner.may_answer.set()
            arriving.send(b"2")
            assert arriving.getresponse().status == 200
        assert caller.get(waiting.headers["Location"]).json()["file"] == "k-1"
        assert caller.submit("k-3", b"3").status_code == 200
        assert [verdict["file"] for verdict in recorded(data)] == ["k-1", "k-2", "k-3"]


def test_of_two_uploads_that_overlap_under_one_key_the_first_to_end_counts(data, examiner):
    with (
        serving(data, examiner) as (desk, _),
        announced(desk, 1) as first,
        announced(desk, 1) as same,
        announced(desk, 1) as other,
    ):
        wait_until(lambda: len(spooled(data)) == 3, "all uploads to begin")
        replies = []
        for connection, content in ((first, b"a"), (same, b"a"), (other, b"b")):
            connection.send(content)
            replies.append(json.load(connection.getresponse()))
        assert replies[0] == replies[1]
        assert replies[2]["error"] == "key_reused"
        assert len(recorded(data)) == 1


def test_a_key_whose_document_was_never_taken_is_free_and_a_pruned_verdict_is_not_made_anew(
    data, examiner, monkeypatch
):
    note = HttpKeys.note

    def fail_after_the_key(*arguments):
        note(*arguments)
        raise OSError("The card was pulled")

    with serving(data, examiner) as (desk, caller):
        with monkeypatch.context() as patch:
            patch.setattr(HttpKeys, "note", fail_after_the_key)
            assert refusal(caller.submit("k", b"a")) == (503, "desk_fault")
        verdict = caller.submit("k", b"a").json()
        desk.database.rows("DELETE FROM ledger WHERE id = ?", verdict["id"])
        assert refusal(caller.submit("k", b"a")) == (410, "gone")
        assert recorded(data) == []


def test_connections_that_bring_no_request_are_closed(data, examiner, monkeypatch):
    monkeypatch.setattr("edge.http.server.IDLE_S", 0.05)
    with serving(data, examiner) as (desk, _), announced(desk, 1) as slow_but_real:
        for opening in (b"", b"GET /v1/hea", b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf"):
            with socket.create_connection(address(desk), timeout=60) as idle:
                idle.sendall(opening)
                while idle.recv(1000):
                    pass
        slow_but_real.send(b"a")
        assert slow_but_real.getresponse().status == 200


def test_connections_beyond_the_limit_are_closed_at_once(data, examiner, monkeypatch):
    monkeypatch.setattr("edge.http.server.MOST_CONNECTIONS", 1)
    with serving(data, examiner) as (desk, caller), announced(desk, 1) as first:
        wait_until(lambda: spooled(data), "the upload to begin")
        with pytest.raises(httpx.TransportError):
            caller.get("/v1/health")
        first.send(b"a")
        assert first.getresponse().status == 200


def test_tls_is_served_and_is_required_off_loopback(data, examiner, tmp_path):
    authority = Authority.create()
    files = {"certificate": tmp_path / "desk.crt", "key": tmp_path / "desk.key"}
    for path, pem in zip(files.values(), authority.issue("desk", ["127.0.0.1"]).pem(), strict=True):
        path.write_bytes(pem)
    trust = ssl.create_default_context(cadata=authority.own.pem()[0].decode())
    with serving(data, examiner, files, verify=trust) as (desk, caller):
        assert desk.http.url.startswith("https://")
        assert caller.submit("k", b"a").status_code == 200
    with pytest.raises(ValidationError, match="needs TLS"):
        HttpConfig(token_file="token", host="0.0.0.0")
    with pytest.raises(ValidationError, match="token_file"):
        Config(data=data, http={})


def test_a_desk_whose_port_is_taken_says_so_and_listens_when_it_is_free(data, examiner, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.http.server.RETRY_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as rival:
        table = http_table(tmp_path, port=rival.getsockname()[1])
        with running(data, examiner, http=table) as desk:
            wait_until(lambda: desk.state().state == "cannot listen", "the fault")
            rival.close()
            wait_until(lambda: desk.http.url and desk.state().state == "ready", "the API to listen")


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [("", 0o600, "32 or more"), ("secret", 0o600, "32 or more"), (TOKEN, 0o644, "chmod o="), (None, 0, "Cannot read")],
)
def test_a_weak_or_public_token_is_refused(tmp_path, content, mode, cause):
    if content is not None:
        (tmp_path / "token").write_text(content)
        (tmp_path / "token").chmod(mode)
    with pytest.raises(InkgateError, match=cause):
        read_tokens(tmp_path / "token")


def test_tokens_are_read_as_an_editor_saves_them(tmp_path):
    (tmp_path / "token").touch(0o640)
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN} \r\n\r\n{TOKEN.upper()}".encode())
    assert read_tokens(tmp_path / "token") == [TOKEN.encode(), TOKEN.upper().encode()]
