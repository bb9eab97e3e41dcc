"""A desk that takes documents over HTTP, on a free port of loopback."""

from contextlib import contextmanager

import httpx

from tests.support.desk import running
from tests.support.mosquitto import wait_until

TOKEN = "0123456789abcdef" * 2


def http_table(folder, **settings):
    token_file = folder / "http.token"
    token_file.write_text(f"{TOKEN}\n")
    token_file.chmod(0o600)
    return {"token_file": str(token_file), "port": 0, **settings}


class Caller(httpx.Client):
    def __init__(self, url, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, **options)

    def submit(self, key, content, **parameters):
        headers = {"Idempotency-Key": key}
        return self.post("/v1/documents", content=content, headers=headers, params={"wait_s": 100} | parameters)

    def enrol(self, name, content, **parameters):
        return self.post("/v1/references", content=content, params={"name": name} | parameters)


@contextmanager
def serving(data, examiner=None, http=None, verify=False, **tables):
    """Yields the desk and a caller. `verify` is the TLS context that the caller trusts."""
    examiners = [examiner] if examiner else []
    with (
        running(data, *examiners, http=http_table(data.parent, **(http or {})), **tables) as desk,
        Caller(wait_until(lambda: desk.http.url, "the API to listen"), verify=verify) as caller,
    ):
        yield desk, caller


def refusal(response):
    return response.status_code, response.json()["error"]
