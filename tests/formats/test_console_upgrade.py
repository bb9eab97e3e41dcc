"""What release 0.1.0 kept only in words, or only while a case was open, is carried into today's tables."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from edge.console.core import Console
from edge.console.settings import ConsoleSettings


def test_acknowledgements_and_the_originals_of_copies_are_kept(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.tar.xz"), tmp_path)
    with closing(sqlite3.connect(tmp_path / "console/console.db")) as old, old:
        flag = "The signature is a copy of the one handed in at north/desk-1 (case 1)."
        old.execute("UPDATE details SET flag = ?, received = 1798761600 WHERE n = 2", [flag])  # 2027-01-01
        old.execute("REPLACE INTO open_cases VALUES (1, 'review', 0, 0, 'bo')")
        old.execute(
            "INSERT INTO ledger VALUES (NULL, '2027-01-01T00:00:42.000Z', 'acknowledge', ?, '', '', NULL)",
            ['{"by": "ada", "case": 2}'],
        )
    with closing(Console(tmp_path / "console", ConsoleSettings())) as console:
        assert [console.cases.get(n).acknowledged_by for n in (1, 2)] == ["bo", "ada"]
        assert console.cases.originals(console.cases.get(2)) == [1]
        assert console.store.value("SELECT acknowledge_s FROM tallies WHERE n = 2") == 42
