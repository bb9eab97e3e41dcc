"""Logins, roles and forms, over HTTP."""

import csv
import io
import os
import re
import signal
import socket
import ssl
import subprocess
import sys

import pytest
from pydantic import ValidationError

from edge.console.embedded import start_console
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.console.web.application import ROUTES
from edge.fleet.authority import Authority
from edge.store.database import Database
from edge.store.documents import Picture
from edge.store.people import People
from edge.verdict import FieldVerdict
from tests.support.console import PASSWORD, Feeder, Visitor, enrol, png, signed_by
from tests.support.mosquitto import free_port

GUARDED = [(min(route.methods), re.sub("{.*}", "1", route.path)) for route in ROUTES if route.path != "/login"]


def test_nothing_is_served_without_a_login(server):
    stranger = Visitor(server, None)
    assert len(GUARDED) > 25
    for method, path in GUARDED:
        assert stranger.request(method, path).headers["location"].partition("?")[0] == "/login", path


def test_every_form_needs_its_token_and_its_origin(server):
    admin = Visitor(server, "admin")
    for path in [path for method, path in GUARDED if method == "POST"] + ["/login"]:
        assert admin.post(path, data={"csrf": "wrong"}).status_code == 403, path
        assert admin.post(path).status_code == 403, path
    assert (
        admin.post("/logout", data={"csrf": admin.csrf}, headers={"Origin": "http://other.example"}).status_code == 403
    )
    assert admin.send_form("/logout").status_code == 303
    assert admin.get("/").status_code == 303


def test_roles(server):
    viewer, reviewer = Visitor(server, "viewer"), Visitor(server, "reviewer")
    posts = [path for method, path in GUARDED if method == "POST" and path not in ("/logout", "/password")]
    assert [path for path in posts if viewer.send_form(path).status_code != 403] == []
    for_admins = {path for path in posts if reviewer.send_form(path).status_code == 403}
    assert for_admins == {
        *("/logins", "/people/change", "/desks/1/unshared", "/desks/1/retire"),
        *("/forms/upload", "/forms/edit", "/forms/remove", "/drafts/1"),
    }


def test_attempts_are_limited_and_passwords_hashed(server):
    server.console.logins.add("ada", "admin", PASSWORD, "tester")
    visitor = Visitor(server, None)
    entered = visitor.log_in("ADA", PASSWORD)
    assert "HttpOnly" in entered.headers["set-cookie"]
    assert visitor.get("/").status_code == 200
    assert [visitor.log_in("ada", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert visitor.log_in("ada", PASSWORD).status_code == 429
    assert server.console.store.value("SELECT hash FROM logins").startswith("$argon2id$")
    server.console.logins.set_password("Ada", PASSWORD + "2", "tester")
    assert visitor.get("/").status_code == 303


def test_the_last_admin_stays_and_a_removed_login_is_out(server):
    admin, viewer = Visitor(server, "admin"), Visitor(server, "viewer")
    assert "only admin" in admin.send_form("/logins", action="role", name="admin", role="viewer").text
    admin.send_form("/logins", action="remove", name="viewer")
    assert viewer.get("/").status_code == 303
    admin.send_form("/logins", action="add", name="bo", role="reviewer")
    password = re.search(r"shown this once: ([\w-]+)", admin.get("/logins").text)[1]
    assert Visitor(server, None).log_in("bo", password).status_code == 303


def test_off_loopback_needs_tls():
    with pytest.raises(ValidationError, match="needs TLS"):
        ConsoleSettings(host="0.0.0.0")


def test_tls(tmp_path, broker):
    authority, files = Authority.create(), {"certificate": tmp_path / "web.crt", "key": tmp_path / "web.key"}
    for file, content in zip(files.values(), authority.issue("pages", ["127.0.0.1"]).pem(), strict=True):
        file.write_bytes(content)
    with Server(tmp_path / "console", ConsoleSettings(port=0, mqtt=broker.settings(), **files)) as server:
        trust = ssl.create_default_context(cadata=authority.own.pem()[0].decode())
        assert "Secure" in Visitor(server, None, verify=trust).get("/login").headers["set-cookie"]


def test_every_page_keeps_markup_as_text_for_every_kind(server):
    name, console, admin = '<b x="1">&=cmd', server.console, Visitor(server, "admin")
    enrol(console, "north", name, 1)
    desk = Feeder(console)
    desk.report(state=name, detail=name, alarm=name)
    desk.publish("verdict", name)
    kinds = ("signature", "handwriting", "characters", "banknote")
    cases = [desk.judge("suspect", kind=kind, reason=name, file=name, **signed_by(name, png(2))) for kind in kinds]
    admin.send_form("/cases/1/decide", outcome="accepted", note=name, reference="true")
    paths = ["/", "/queue", "/alerts", "/search", "/desks", "/audit", "/people", "/approvals", "/cases/1/report"]
    person = admin.get("/person", params={"site": "north", "name": name})
    for page in [person, *map(admin.get, [*paths, *(f"/cases/{n}" for n in cases)])]:
        assert page.status_code == 200, page.url
        assert "&lt;b x=" in page.text, page.url
        assert "<b x=" not in page.text, page.url
        assert "default-src 'self'" in page.headers["content-security-policy"]


def test_only_plain_pictures_are_served(server):
    viewer, svg = Visitor(server, "viewer"), b"<svg xmlns='http://www.w3.org/2000/svg'><script/></svg>"
    Feeder(server.console).judge(pictures=[Picture("explanation", png(1)), Picture("explanation", svg)])
    assert viewer.get("/pictures/1").headers["content-type"] == "image/png"
    assert viewer.get("/pictures/2").status_code == 404


def test_export_keeps_formulas_as_text(server):
    desk, claims = Feeder(server.console), ["=1+1", "+x", "-x", "@x", "a;=1", 'é "q",\nr']
    for claim in claims:
        desk.judge("suspect", claim)
    desk.judge("match")
    text = Visitor(server, "viewer").get("/search.csv?verdict=suspect&kind=").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))[::-1]
    assert [row["claim"] for row in rows] == ["'=1+1", "'+x", "'-x", "'@x", *claims[4:]]
    assert {row["log10_lr"] for row in rows} == {"-2.1"}


def test_bad_input_gets_a_message(server):
    admin = Visitor(server, "admin")
    for path in ("/search?since=soon", "/cases/99", "/people?site=..", "/person?site=nowhere&name=x"):
        assert admin.get(path).status_code == 400, path
    for path in ("/cases/" + "9" * 5000, "/cases/one", "/docs", "/redoc", "/openapi.json"):
        answer = admin.get(path)
        assert answer.status_code == 404, path
        assert "There is no such page" in answer.text
    assert "Cases must be a whole number" in admin.send_form("/acknowledge", cases="1 two").text
    assert "Name is needed" in admin.send_form("/people/upload", site="north", name="").text


def test_a_body_is_read_only_from_a_login_and_up_to_its_limit(server):
    admin = Visitor(server, "admin")
    assert admin.send_form("/acknowledge", cases="1" * 100_000).status_code == 413
    without_length = iter([b"cases=" + b"1" * 100_000])
    form_type = {"Content-Type": "application/x-www-form-urlencoded"}
    assert admin.post("/acknowledge", content=without_length, headers=form_type).status_code == 413
    address = admin.base_url
    with socket.create_connection((address.host, address.port), timeout=60) as stranger:
        stranger.sendall(
            b"POST /people/upload HTTP/1.1\r\nHost: console\r\nContent-Length: 1000000\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
        )
        assert stranger.recv(12) == b"HTTP/1.1 303", "it must answer without waiting for the body"


def test_deciding(server):
    console, first, second = server.console, Visitor(server, "reviewer", "ada"), Visitor(server, "reviewer", "bo")
    desk = Feeder(console)
    for outcome in ("suspect", "review"):
        desk.judge(outcome)
    assert "why you overrule" in first.send_form("/cases/1/decide", outcome="accepted", note=" ").text
    assert first.send_form("/cases/1/decide", outcome="rejected").headers["location"] == "/cases/2"
    assert "ada has decided" in second.send_form("/cases/1/decide", outcome="accepted", note="x").text
    assert "Only an admin" in second.send_form("/cases/1/decide", outcome="accepted", note="x", seen="1.0").text
    second.send_form("/cases/2/decide", outcome="accepted")
    assert [console.cases.get(n).decided for n in (1, 2)] == ["rejected", "accepted"]
    assert console.store.trail.verify() == []


def test_the_demo_console_takes_over_a_desks_people(tmp_path, broker):
    desk = People(Database(tmp_path / "desk"))
    desk.add("c-1", "signature", png(1))
    desk.set_account("shop", ["c-1"])
    for _ in range(2):
        with start_console(tmp_path / "console", broker.settings(), tmp_path / "desk") as server:
            visitor = Visitor(server, None)
            visitor.log_in(server.login, server.password)
            assert re.search("c-1.*1 signature.*shop", visitor.get("/people").text, re.DOTALL)


def test_the_command_tells_systemd_and_stops_cleanly(tmp_path, broker):
    command, config, port = [sys.executable, "-m", "edge", "console"], tmp_path / "console.toml", free_port()
    config.write_text(f'data = "data"\nport = {port}\n[mqtt]\nprot = {broker.port}\n')
    refused = subprocess.run([*command, "--config", config], capture_output=True, text=True)
    assert "unknown key mqtt.prot (did you mean port?)" in refused.stderr
    config.write_text(config.read_text().replace("prot", "port"))
    People(Database(tmp_path / "desk")).add("c-1", "signature", png(1))
    imported = [*command, "import", "north", tmp_path / "desk", "--data", tmp_path / "data"]
    assert subprocess.check_output(imported, text=True) == "People new to north: 1\nForms new to north: 0\n"
    added = subprocess.check_output([*command, "login", "add", "ada", "--data", tmp_path / "data"], text=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0inkgate-{port}")
        systemd.settimeout(120)
        process = subprocess.Popen(
            [*command, "--config", config], env=os.environ | {"NOTIFY_SOCKET": f"@inkgate-{port}"}
        )
        try:
            assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
            visitor = Visitor(type("Running", (), {"url": f"http://127.0.0.1:{port}"}), None)
            assert visitor.log_in("ada", added.strip()).status_code == 303
            process.send_signal(signal.SIGTERM)
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700


def test_a_case_and_its_report_list_the_fields_of_a_form(server):
    field = FieldVerdict(
        label="<b>clerk",
        page=1,
        required=False,
        verdict="review",
        log10_lr=0.4,
        name="s-1",
        reason="Why",
        box=(0, 0, 9, 9),
    )
    n = Feeder(server.console).judge("review", form="<i>order", fields=[field])
    viewer = Visitor(server, "viewer")
    for path in (f"/cases/{n}", f"/cases/{n}/report"):
        table = viewer.get(path).text.partition('<table class="fields">')[2].partition("</table>")[0]
        assert all(words in table for words in ("&lt;i&gt;order", "&lt;b&gt;clerk", "optional", "+0.4", "s-1", "Why"))
