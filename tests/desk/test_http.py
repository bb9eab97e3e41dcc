"""The HTTP API of a real desk: as the docs show it, as its description promises, and through kills."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from PIL import Image

from edge.store.people import People
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from firmware_bridge.firmware.wire import AMBER, GREEN, RED
from tests.support.desk import desk_process, recorded, write_config
from tests.support.http import TOKEN, Caller, http_table, refusal, serving
from tests.support.mosquitto import Mosquitto, Subscriber, free_port, wait_until
from tests.support.signers import genuine, stack

DOCS = Path(__file__).parents[2] / "docs/http.md"


@pytest.fixture(scope="module")
def site(tmp_path_factory, sheets):
    folder = tmp_path_factory.mktemp("http")
    data = shutil.copytree(sheets.folder, folder / "data")
    with (
        Mosquitto(folder / "broker") as broker,
        Subscriber(broker.settings()) as station,
        serving(data, http={"requests_per_minute": 10**6}, mqtt=broker.settings()) as (desk, caller),
    ):
        desk.lamp._hold_s = 600
        yield SimpleNamespace(desk=desk, caller=caller, station=station, data=data)


def test_the_commands_in_the_docs_work_as_they_stand(site, tmp_path):
    (tmp_path / "card.tif").write_bytes(stack(*(genuine(3, attempt) for attempt in range(5))))
    (tmp_path / "order.pdf").write_bytes(saved(Signer(3).sign(9), file_format="PDF", quality=95))
    script = "\n".join(re.findall(r"```sh\n(.*?)```", DOCS.read_text(), re.DOTALL))
    environment = {"PATH": os.environ["PATH"], "DESK": site.desk.http.url, "TOKEN": TOKEN}
    output = subprocess.check_output(["bash", "-euc", script], cwd=tmp_path, env=environment)
    enrolled, summary, by_key, by_id, health = json.loads(subprocess.check_output(["jq", "-s"], input=output))

    assert (enrolled["name"], enrolled["added"]) == ("c-1042", 5)
    assert (summary["verdict"], summary["claim"]) == ("match", "c-1042")
    assert by_key == by_id == json.loads((tmp_path / "verdict.json").read_text())
    assert (by_key["source"], by_key["file"]) == ("http", "order-7781")
    [published] = site.station.wait_for("verdict", where=lambda verdict: verdict["id"] == by_key["id"])
    assert by_key.items() <= published.items()
    assert Image.open(tmp_path / "sample.png").format == "PNG"
    assert health["state"] == "ready" and health["judged"] >= 1
    assert "/v1/documents" in json.loads((tmp_path / "openapi.json").read_text())["paths"]


def test_one_key_gives_one_verdict_and_a_new_key_is_a_new_document(site, sheets):
    caller, sheet = site.caller, sheets.genuine[0]
    before = len(recorded(site.data))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: caller.submit("k-1", sheet, claim="c-1").json(), range(6)))
    first = replies[0]
    assert replies == [first] * 6
    assert first["verdict"] == "match"
    wait_until(lambda: site.desk.lamp.colour() == GREEN, "green")
    assert caller.submit("k-1", sheet, claim=" c-1", wait_s=0).json() == first

    for content, said in [
        (sheets.forged, {"claim": "c-1"}),
        (sheet, {"claim": "c-2"}),
        (sheet, {}),
        (sheet, {"claim": "c-1", "kind": "handwriting"}),
        (sheet, {"claim": "c-1", "file": "other.png"}),
    ]:
        assert refusal(caller.submit("k-1", content, **said)) == (409, "key_reused")
    assert len(recorded(site.data)) == before + 1

    repeat = caller.submit("k-2", sheet, claim="c-1").json()
    assert (repeat["verdict"], repeat["repeat_of"]) == ("review", first["id"])
    wait_until(lambda: site.desk.lamp.colour() == AMBER, "amber")
    assert caller.submit("k-3", sheets.forged, claim="c-1").json()["verdict"] == "suspect"
    assert site.desk.lamp.colour() == RED
    assert caller.submit("k-4", sheet[:300], claim="c-1").json()["verdict"] == "unreadable"
    wait_until(lambda: not any((site.data / "spool").iterdir()), "the spool to empty")


def test_a_file_is_enrolled_once_and_in_a_fleet_not_at_all(site):
    people = People(site.desk.database)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: site.caller.enrol("Zo\u00eb + co", genuine(7, 0)), range(2)))
    assert sorted(reply.status_code for reply in replies) == [201, 422]
    assert refusal(site.caller.enrol("c-8", b"no picture")) == (422, "refused")
    people.ledger.set_fleet("north")
    try:
        in_fleet = site.caller.enrol("c-8", genuine(8, 0))
    finally:
        people.ledger.set_fleet(None)
    assert refusal(in_fleet) == (403, "forbidden")
    assert "at the console" in in_fleet.json()["detail"]
    assert people.get("Zo\u00eb + co").references == {"signature": 1}
    assert not people.find("c-8")


def test_a_client_made_from_the_description_finds_no_fault(site, sheets, tmp_path):
    """Schemathesis sends good and bad requests, and holds each reply against the description."""
    known = site.caller.submit("known", sheets.genuine[1], claim="c-1").json()
    paths = [link["path"] for link in site.caller.get(f"/v1/verdicts/{known['id']}/evidence").json()["pictures"]]
    for picture in map(site.caller.get, paths):
        assert picture.headers["content-type"].startswith("image/")
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [dictionaries.ids]
        values = ["{known["id"]}"]
        [dictionaries.keys]
        values = ["known"]
        [parameters]
        "path.verdict_id" = {{ dictionary = "ids", probability = 0.7 }}
        "path.key" = {{ dictionary = "keys", probability = 0.5 }}

        # No schema can say that a body must be a signature, or that a name must not be blank.
        [checks.positive_data_acceptance]
        expected-statuses = ["2xx", "404", "409", "422"]
        """
    )
    url = site.desk.http.url
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", "--checks", "all"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "1", "--max-examples", "15"]
    command += ["--phases", "coverage,fuzzing", "--no-shrink", "--request-timeout", "120"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(r"Tested: 7\b", done.stdout)
    assert site.desk.state().state == "ready"


def test_keys_and_waiting_documents_survive_a_kill(data, sheets, tmp_path):
    port = free_port()
    config = write_config(tmp_path, http=http_table(tmp_path, port=port))
    documents = {f"k-{number}": sheet for number, sheet in enumerate([*sheets.genuine[:3], sheets.forged])}

    def is_up():
        try:
            return caller.get("/v1/health").is_success
        except httpx.TransportError:
            return False

    with Caller(f"http://127.0.0.1:{port}") as caller:
        with desk_process(config) as process:
            wait_until(is_up, "the API")
            first = caller.submit("k-0", documents["k-0"], claim="c-1").json()
            [examiner] = psutil.Process(process.pid).children()
            examiner.suspend()
            try:
                for key in list(documents)[1:]:
                    assert caller.submit(key, documents[key], claim="c-1", wait_s=0).status_code == 202
            finally:
                process.kill()
                examiner.kill()
        with desk_process(config):
            wait_until(is_up, "the API again")
            replies = [caller.submit(key, sheet, claim="c-1").json() for key, sheet in documents.items()]
            assert refusal(caller.submit("k-1", sheets.forged, claim="c-1")) == (409, "key_reused")
    assert replies[0] == first
    assert [(reply["file"], reply["verdict"]) for reply in replies] == [
        *((f"k-{number}", "match") for number in range(3)),
        ("k-3", "suspect"),
    ]
    assert [verdict["id"] for verdict in recorded(data)] == [reply["id"] for reply in replies]


def test_a_desk_without_the_api_does_not_load_it():
    code = "import sys, edge.daemon.desk; sys.exit(any(name in sys.modules for name in ('fastapi', 'uvicorn')))"
    subprocess.run([sys.executable, "-c", code], check=True)
