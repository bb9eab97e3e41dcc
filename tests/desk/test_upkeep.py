"""`inkgate doctor`, `backup` and `restore`."""

import json
import subprocess
import zipfile

import pytest

from edge.api import Inkgate
from edge.config import Config
from edge.daemon.doctor import examine_desk
from edge.errors import InkgateError
from edge.mqtt.sealing import ConsoleKey
from edge.store.backup import back_up, restore
from tests.support.command import inkgate
from tests.support.desk import QUICK, drop, recorded, running, wait_for_verdicts, write_config
from tests.support.mosquitto import Mosquitto
from tests.support.pico import Pico


def examined(data, **tables):
    return {result.check: result[1:] for result in examine_desk(Config(data=data, **tables))}


def test_doctor_passes_a_sound_desk(data, inbox, tmp_path):
    with Mosquitto(tmp_path) as broker, Pico(tmp_path) as pico:
        tables = {"folder": {"path": "inbox"}, "scanner": {"device": "test"}, "controller": {"port": str(pico.port)}}
        done = inkgate("doctor", "--json", "--config", write_config(tmp_path, mqtt={"port": broker.port}, **tables))
    results = {line["check"]: line["result"] for line in map(json.loads, done.stdout.splitlines())}
    assert results.pop("clock") in ("ok", "warn")
    assert results.pop("console key", "ok") == "ok"  # it is there once a test has started a console
    assert results == dict.fromkeys(
        ["disk", "models", "references", "calibration", "folder", "scanner", "controller", "broker"], "ok"
    )
    assert done.returncode == 0


def test_doctor_says_how_to_fix_each_fault(data, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.daemon.checks.system.clock_is_set", lambda: False)
    (tmp_path / "acl").write_text("topic read inkgate/#\n")
    absent = tmp_path / "absent"
    with Mosquitto(tmp_path, extra=f"acl_file {tmp_path / 'acl'}") as broker:
        results = examined(
            data,
            min_free_mb=10**9,
            scanner={"device": "test:9"},
            camera={"device": absent},
            controller={"port": absent},
            barcode={"port": absent},
            mqtt=broker.settings(),
        )
    fixes = {
        "disk": "Clear",
        "scanner": "cable",
        "camera": "Plug",
        "controller": "by-id",
        "barcode": "Plug",
        "broker": "ACL",
    }
    for check, fix in fixes.items():
        assert results[check][0] == "FAIL"
        assert fix in results[check][1]
    assert results["clock"][0] == "warn"


@pytest.mark.parametrize(("days_on", "result"), [(0, "ok"), (80, "warn"), (101, "FAIL"), (-2, "FAIL")])
def test_doctor_reads_the_dates_of_certificates(data, inbox, tmp_path, monkeypatch, days_on, result):
    key, certificate = tmp_path / "own.key", tmp_path / "own.crt"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=desk -days 100"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    later = certificate.stat().st_mtime + 5 + days_on * 86400
    monkeypatch.setattr("edge.daemon.checks.network.time.time", lambda: later)
    monkeypatch.setattr("edge.daemon.checks.network.round_trip", lambda _: 0)
    results = examined(data, folder={"path": inbox}, mqtt={"ca": certificate, "certificate": certificate, "key": key})
    assert results["certificates"][0] == result


def test_doctor_checks_the_console_key(data, inbox, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.daemon.checks.network.round_trip", lambda _: 0)
    key = ConsoleKey(tmp_path / "console.key")

    def result():
        return examined(data, folder={"path": inbox}, mqtt={"fleet": True, "console_key": key.path})["console key"][0]

    assert result() == "warn"
    key.create()
    assert result() == "ok"
    key.path.chmod(0o644)
    assert result() == "FAIL"


def test_a_running_desk_is_backed_up_and_restored_elsewhere(data, inbox, tmp_path, sheets):
    archive, elsewhere = tmp_path / "backup.zip", tmp_path / "new card"
    with running(data, folder={"path": inbox, **QUICK}):
        drop(inbox, "c-1/a.png", sheets.genuine[0])
        verdicts = wait_for_verdicts(data, 1)
        assert inkgate("backup", archive, "--data", data).returncode == 0
        with pytest.raises(InkgateError, match="Another desk is running"):
            restore(archive, data, replace=True)
    assert inkgate("restore", archive, "--data", elsewhere).returncode == 0
    assert archive.stat().st_mode & 0o077 == elsewhere.stat().st_mode & 0o077 == 0
    assert recorded(elsewhere) == verdicts
    with Inkgate(elsewhere) as api:
        assert api.check(sheets.genuine[1], "c-1")[0].verdict == "match"
        assert api.people.ledger.verify() == []


def test_nothing_is_overwritten(data, tmp_path):
    archive = tmp_path / "backup.zip"
    back_up(data, archive)
    with pytest.raises(InkgateError, match="exists already"):
        back_up(data, archive)
    with Inkgate(data) as api:
        api.people.remove("c-2")
    with pytest.raises(InkgateError, match="--replace"):
        restore(archive, data)
    aside = restore(archive, data, replace=True)
    with Inkgate(data) as restored, Inkgate(aside) as earlier:
        assert (len(restored.people.all()), len(earlier.people.all())) == (2, 1)


@pytest.mark.parametrize("member", ["inkgate.db", "../inkgate.db", "notes.txt", None])
def test_a_bad_backup_changes_nothing(data, tmp_path, member):
    archive, before = tmp_path / "backup.zip", {path: path.read_bytes() for path in data.iterdir()}
    with zipfile.ZipFile(archive, "w") as out:
        out.writestr(member or "inkgate.db", "not a database" * 100)
    if not member:
        archive.write_bytes(archive.read_bytes()[:700])
    with pytest.raises(InkgateError, match=r"backup\.zip"):
        restore(archive, data, replace=True)
    assert {path: path.read_bytes() for path in data.iterdir()} == before
