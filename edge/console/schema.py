"""The main tables of the console's database, as the migrations that lead to them.

A case is a verdict at the console, and `n` is its number in every table. `verdicts` holds what is searched, and
`details` the message as it came. The stores that came later list the migrations of their own tables themselves.
"""

import re

from edge.store.database import Database, Migration
from edge.store.documents import people_shown_in
from edge.store.shown import Shown


def _record_whom_pictures_show(database: Database) -> None:
    """Format 1 missed some of the people in a picture, so it may hold pictures of people who have been removed."""
    for site, name in database.rows("SELECT site, name FROM removed WHERE erasing"):
        Shown(database, site).erase(name)
    for n, site, body in database.stream(
        "SELECT n, site, body FROM verdicts JOIN details USING (n) WHERE pictures_due OR n IN (SELECT n FROM pictures)"
    ):
        if not Shown(database, site).note(n, people_shown_in(body)):
            database.rows("DELETE FROM pictures WHERE n = ?", n)
            database.rows("UPDATE details SET pictures_due = 0 WHERE n = ?", n)


def _link_copies(database: Database) -> None:
    """Format 1 named the original of a copy only in the words of its flag."""
    for n, flag in database.rows("SELECT n, flag FROM details WHERE flag != ''"):
        for original in re.findall(r"is a copy of the one handed in at \S+ \(case (\d+)\)", flag):
            database.rows("INSERT OR IGNORE INTO originals SELECT ?, n FROM verdicts WHERE n = ?", n, int(original))


_OF_VERDICT = "REFERENCES verdicts ON DELETE CASCADE"
MIGRATIONS: list[Migration] = [
    [
        """CREATE TABLE desks (
            id INTEGER PRIMARY KEY, site TEXT NOT NULL, name TEXT NOT NULL, status TEXT, health TEXT,
            heard REAL NOT NULL, retired INT NOT NULL DEFAULT 0, UNIQUE (site, name))""",
        """CREATE TABLE streams (
            desk INT, stream TEXT, through INT NOT NULL DEFAULT 0, head TEXT NOT NULL DEFAULT '',
            sent INT NOT NULL DEFAULT 0, last INT NOT NULL DEFAULT 0, PRIMARY KEY (desk, stream)) WITHOUT ROWID""",
        # Entries that a receipt cannot cover yet: one before them is missing, or the pictures of `waiting` are.
        """CREATE TABLE ahead (
            desk INT, stream TEXT, seq INT, previous TEXT NOT NULL, hash TEXT NOT NULL, resent INT NOT NULL,
            waiting INT, PRIMARY KEY (desk, stream, seq)) WITHOUT ROWID""",
        "CREATE TABLE subjects (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, folded TEXT NOT NULL)",
        # Kept narrow, so that a search may read all of it. `outcome` is the desk's, or `review` once flagged.
        """CREATE TABLE verdicts (
            n INTEGER PRIMARY KEY AUTOINCREMENT, desk INT NOT NULL, outcome TEXT NOT NULL, kind TEXT NOT NULL,
            at INT NOT NULL, site TEXT NOT NULL, subject INT, decided TEXT)""",
        "CREATE INDEX verdicts_by_subject ON verdicts (subject)",
        f"""CREATE TABLE details (
            n INTEGER PRIMARY KEY {_OF_VERDICT}, id TEXT NOT NULL, sender INT NOT NULL, received REAL NOT NULL,
            pictures_due INT NOT NULL, flag TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (id, sender))""",
        f"""CREATE TABLE pictures (
            id INTEGER PRIMARY KEY AUTOINCREMENT, n INT NOT NULL {_OF_VERDICT}, role TEXT NOT NULL,
            page INT NOT NULL, image BLOB NOT NULL)""",
        "CREATE INDEX pictures_by_verdict ON pictures (n)",
        """CREATE TABLE samples (
            picture INTEGER PRIMARY KEY REFERENCES pictures ON DELETE CASCADE, checked INT NOT NULL, key BLOB)""",
        "CREATE INDEX unchecked ON samples (picture) WHERE NOT checked",
        # The people and accounts that a verdict is about.
        f"""CREATE TABLE involved (
            name TEXT, at INT, n INT {_OF_VERDICT}, said TEXT NOT NULL, PRIMARY KEY (name, at, n)) WITHOUT ROWID""",
        "CREATE INDEX involved_by_verdict ON involved (n)",
        "CREATE INDEX failed ON involved (name, at) WHERE said IN ('suspect', 'review')",
        f"""CREATE TABLE open_cases (
            n INTEGER PRIMARY KEY {_OF_VERDICT}, queue TEXT NOT NULL, opened REAL NOT NULL,
            escalated INT NOT NULL DEFAULT 0, acknowledged TEXT)""",
        "CREATE INDEX by_queue ON open_cases (queue, escalated)",
        f"""CREATE TABLE decisions (
            id TEXT NOT NULL UNIQUE, n INT NOT NULL {_OF_VERDICT}, undelivered_to INT, body TEXT NOT NULL)""",
        "CREATE INDEX decisions_by_verdict ON decisions (n)",
        "CREATE INDEX undelivered ON decisions (undelivered_to) WHERE undelivered_to NOT NULL",
        """CREATE TABLE alerts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, n INT, raised REAL NOT NULL,
            open INT NOT NULL, published INT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX open_alerts ON alerts (key) WHERE open",
        "CREATE INDEX unpublished ON alerts (id) WHERE NOT published",
        """CREATE TABLE set_aside (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, topic TEXT NOT NULL, reason TEXT NOT NULL,
            size INT NOT NULL, excerpt TEXT NOT NULL)""",
        "CREATE TABLE removed (site TEXT, name TEXT, erasing INT NOT NULL, PRIMARY KEY (site, name)) WITHOUT ROWID",
        """CREATE TABLE proposals (
            id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
            digest TEXT NOT NULL, by TEXT NOT NULL, origin TEXT NOT NULL, unshared INT NOT NULL, time REAL NOT NULL,
            image BLOB NOT NULL, UNIQUE (site, name, digest))""",
        """CREATE TABLE requests (
            id TEXT PRIMARY KEY, desk INT NOT NULL, action TEXT NOT NULL, name TEXT, kind TEXT, by TEXT NOT NULL,
            time REAL NOT NULL, offers INT NOT NULL DEFAULT 0, answer TEXT)""",
        "CREATE TABLE logins (name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, hash TEXT NOT NULL)",
        """CREATE TABLE sessions (
            digest TEXT PRIMARY KEY, login TEXT NOT NULL REFERENCES logins ON DELETE CASCADE, csrf TEXT NOT NULL,
            started REAL NOT NULL, seen REAL NOT NULL)""",
        "CREATE TABLE secret (key BLOB NOT NULL)",
        "INSERT INTO secret VALUES (randomblob(32))",
    ],
    [
        _record_whom_pictures_show,
        "ALTER TABLE removed DROP COLUMN erasing",
        """CREATE TRIGGER erase_pictures AFTER DELETE ON may_show BEGIN
            DELETE FROM pictures WHERE n = old.verdict;
            UPDATE details SET pictures_due = 0 WHERE n = old.verdict AND pictures_due;
            DELETE FROM proposals WHERE origin = 'case ' || old.verdict; END""",
        # The plus drops the column's type, which would keep SQLite from using the index.
        "CREATE TRIGGER forget_shown AFTER DELETE ON verdicts BEGIN DELETE FROM may_show WHERE verdict = +old.n; END",
    ],
    [
        "ALTER TABLE pictures ADD COLUMN finding INT",
        f"""CREATE TABLE originals (
            n INT {_OF_VERDICT}, original INT {_OF_VERDICT}, PRIMARY KEY (n, original)) WITHOUT ROWID""",
        "CREATE INDEX by_original ON originals (original)",
        _link_copies,
        f"CREATE TABLE acknowledgements (n INTEGER PRIMARY KEY {_OF_VERDICT}, by TEXT NOT NULL, time REAL NOT NULL)",
        """INSERT OR IGNORE INTO acknowledgements
           SELECT n, json_extract(body, '$.by'), strftime('%s', time) FROM ledger
           JOIN verdicts ON n = json_extract(body, '$.case') WHERE type = 'acknowledge' AND json_valid(body)""",
        """INSERT OR IGNORE INTO acknowledgements
           SELECT n, acknowledged, opened FROM open_cases WHERE acknowledged NOT NULL""",
        "ALTER TABLE open_cases DROP COLUMN acknowledged",
    ],
    [
        "ALTER TABLE proposals ADD COLUMN signed TEXT",
        """UPDATE proposals SET signed = strftime('%Y-%m-%dT%H:%M:%fZ', at, 'unixepoch') FROM verdicts
           WHERE origin LIKE 'case %' AND n = substr(origin, 6)""",
        # Each accepted case brings a proposal, and each rejected or erased one looks for its own.
        "CREATE INDEX proposals_by_origin ON proposals (origin)",
    ],
]
