"""Kills a desk at seeded moments: python -m tests.support.kills FOLDER COUNT, with c-1 enrolled in FOLDER/data.

Each desk is forked from this process, which has loaded everything, so that the kills fall into its work
and not into Python's start.
"""

import hashlib
import itertools
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest

from edge.api import Inkgate
from edge.config import Config
from edge.daemon import pool
from edge.daemon.desk import run_desk
from edge.daemon.examiner import Examiner
from edge.judges.signature import copies
from edge.runtime.worker import Worker
from edge.store.ledger import Ledger
from edge.synthetic.forms import saved
from edge.synthetic.strokes import Signer
from tests.support.desk import drop, recorded
from tests.support.feeder import Feeder
from tests.support.mosquitto import Mosquitto, wait_until

# A desk compares the ink as it was lifted, which differs a little from the sample that is kept of it.
WITH_A_MARGIN = {
    "SAME_STROKES": copies.SAME_STROKES - 0.03,
    "WORTH_UNBENDING": 1.5 * copies.WORTH_UNBENDING,
    "BENT_COPY": 2 * copies.BENT_COPY,
}

folder, kills = Path(sys.argv[1]), int(sys.argv[2])
data, inbox, rng, fed = folder / "data", folder / "inbox", random.Random(9), []
feeder = Feeder(folder, pytest.MonkeyPatch())
os.environ["TMPDIR"] = str(folder)


def original_sheets(data):
    """Sheets of c-1, none of which is taken for a copy of another, in whichever order they are judged.

    A made-up signer repeats themselves more exactly than people do. Without those attempts, a repeat is a fault.
    """
    earlier = []
    for attempt in itertools.count(100):
        sheet = saved(Signer(1).sign(attempt), compress_level=1)
        with Inkgate(data) as api:
            [finding] = api.examination(sheet, "c-1").findings[0].findings
        strokes = copies.CopyShape.of_file(finding.sample)
        with patch.multiple(copies, **WITH_A_MARGIN):
            is_original = not any(strokes.is_copy_of(other) or other.is_copy_of(strokes) for other in earlier)
        if is_original:
            earlier.append(strokes)
            yield sheet


sheets = original_sheets(shutil.copytree(data, folder / "untouched"))


def feed():
    """One sheet through each source."""
    for into in (inbox / "c-1", feeder.folder / "tray"):
        sheet = next(sheets)
        fed.append(hashlib.sha256(sheet).hexdigest())
        drop(into, f"{len(fed):05}.png", sheet)


def waiting():
    return [*inbox.glob("*/*.png"), *feeder.folder.glob("tray/*.png"), *data.glob("spool/*/*.tiff")]


def start(config):
    if pid := os.fork():
        return pid
    try:
        examiners = [Worker(lambda: Examiner(config).work, method="fork") for _ in range(2)]
        for examiner in examiners:
            examiner.launch()  # while there is only one thread
        pool.BACKLOG_S = 0
        run_desk(config, examiners)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


def finish(pid):
    wait_until(lambda: not waiting() and all_published(), "the last sheets", 600)
    os.kill(pid, signal.SIGTERM)
    assert os.waitpid(pid, 0)[1] == 0


def all_published():
    with Inkgate(data) as api:
        return api.people.ledger.delivery().published == api.people.ledger.last()


with Inkgate(data) as api:
    api.check(saved(Signer(1).sign(99)), "c-1")

with Mosquitto(folder, extra="log_type all") as broker:
    config = Config(
        data=data,
        min_free_mb=1,
        folder={"path": inbox, "poll_s": 0.01, "settle_s": 0.01},
        scanner={"device": "feeder", "watch_feeder": True, "poll_s": 0.2},
        mqtt=broker.settings(),
    )
    feed()
    began = time.monotonic()
    finish(start(config))
    span_s, progress = time.monotonic() - began, Counter()
    for _ in range(kills):
        if len(waiting()) < 2:
            feed()
        before, pid = len(waiting()), start(config)
        time.sleep(rng.uniform(0, span_s))
        os.kill(pid, signal.SIGKILL)
        assert os.waitpid(pid, 0)[1] == signal.SIGKILL
        # Keep the kills spread over the work, however the machine's load changes.
        left = len(waiting())
        span_s *= 0.8 if not left else 1.1 if left >= before else 1
        progress["idle" if not left else "some done" if left < before else "none done"] += 1
    finish(start(config))

verdicts = recorded(data)
print(f"{kills} kills ({dict(progress)}), {len(fed)} sheets, {len(verdicts)} verdicts")
assert progress["some done"] + progress["none done"] > kills / 2
assert Counter(verdict["sha256"] for verdict in verdicts) == Counter(fed)
assert not [v for v in verdicts if v["repeat_of"] or v["id"] in v["reason"] or v["verdict"] == "unreadable"]
assert sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in data.glob("scans/judged/*/*")) == sorted(fed)
assert broker.log.read_text().count("/verdict'") >= len(fed)
assert not list((data / "spool").iterdir())
with Inkgate(data) as api:
    assert Ledger(api.database).verify() == []
    assert Ledger(api.database).awaiting_pictures() == []
