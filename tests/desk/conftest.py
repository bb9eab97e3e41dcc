import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from edge.api import Inkgate
from edge.capture.sane import Scanner
from edge.capture.spool import Spool
from edge.config import ScannerConfig
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.desk import QUICK, Tray, running, started


@pytest.fixture(autouse=True)
def only_test_scanners(tmp_path, monkeypatch):
    """SANE's usual backends would probe the network."""
    (tmp_path / "sane/dll.d").mkdir(parents=True)
    (tmp_path / "sane/dll.conf").write_text("test\npnm\n")
    monkeypatch.setenv("SANE_CONFIG_DIR", str(tmp_path / "sane"))
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)


@pytest.fixture
def tray():
    return Tray()


@pytest.fixture
def scanner(tmp_path, tray):
    @contextmanager
    def scanner(**settings):
        config = ScannerConfig(**{"poll_s": 0.05} | settings)
        with started(Scanner(config, tray, Spool(tmp_path / "spool"))) as part:
            yield part

    return scanner


@pytest.fixture(scope="session")
def sheets(tmp_path_factory):
    """c-1 and c-2 enrolled, with signatures that `check` passes for c-1 and a forgery that it finds suspect."""
    folder = tmp_path_factory.mktemp("enrolled")
    with Inkgate(folder) as desk:
        for seed in (1, 2):
            for attempt in range(5):
                desk.enroll(f"c-{seed}", saved(Signer(seed).sign(attempt)))

        def those(pictures, verdict):
            return [pixels for pixels in pictures if desk.check(saved(pixels), "c-1")[0].verdict == verdict]

        genuine = those((Signer(1).sign(attempt) for attempt in range(10, 20)), "match")
        forged = those((Signer(1).forge(attempt) for attempt in range(3)), "suspect")
    assert len(genuine) >= 4 and forged
    return SimpleNamespace(folder=folder, pixels=genuine, genuine=list(map(saved, genuine)), forged=saved(forged[0]))


@pytest.fixture
def data(tmp_path, sheets):
    return shutil.copytree(sheets.folder, tmp_path / "data")


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def desk(data, inbox, monkeypatch):
    monkeypatch.setattr("edge.daemon.upkeep.TIDY_EVERY_S", 0.1)
    monkeypatch.setattr("edge.daemon.judging.RETRY_S", 0.1)
    with running(data, folder={"path": inbox, **QUICK}) as desk:
        yield desk
