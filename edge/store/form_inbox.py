"""What a desk keeps while it follows its site's forms: its place in the log, and blanks that are still arriving."""

from edge.store.forms import Forms
from edge.store.site_people import LogPlace

MIGRATIONS = [
    [
        "CREATE TABLE form_position (number INT NOT NULL, id TEXT NOT NULL)",
        "INSERT INTO form_position VALUES (0, '')",
        "CREATE TABLE shared_forms (name TEXT PRIMARY KEY) WITHOUT ROWID",
        """CREATE TABLE blank_pieces (
            digest TEXT NOT NULL, start INT NOT NULL, last INT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (digest, start))""",
    ]
]


class FormInbox:
    """The tables behind `edge.mqtt.form_replica`. A blank is known by the SHA-256 of its PNG."""

    def __init__(self, forms: Forms) -> None:
        self.database = forms.database
        self.database.require("form inbox", MIGRATIONS)

    def position(self) -> LogPlace:
        """The last change that the desk has taken."""
        return LogPlace(*self.database.rows("SELECT number, id FROM form_position")[0])

    def advance(self, number: int, change_id: str) -> None:
        """Record that a change has been taken, and drop the pieces that it needed."""
        self.database.rows("UPDATE form_position SET number = ?, id = ?", number, change_id)
        self.database.rows("DELETE FROM blank_pieces")

    def add_piece(self, digest: str, start: int, data: bytes, last: bool) -> None:
        """Keep a piece if it is the next of its blank."""
        if start == self.received(digest) and not self.is_complete(digest):
            self.database.rows("REPLACE INTO blank_pieces VALUES (?, ?, ?, ?)", digest, start, last, data)

    def received(self, digest: str) -> int:
        """How many bytes of a blank have arrived."""
        return int(self.database.value("SELECT total(length(data)) FROM blank_pieces WHERE digest = ?", digest))

    def is_complete(self, digest: str) -> bool:
        """Whether the last piece of a blank has arrived."""
        return bool(self.database.value("SELECT 1 FROM blank_pieces WHERE digest = ? AND last", digest))

    def assembled(self, digest: str) -> bytes:
        """The pieces of a blank, joined."""
        return b"".join(self.database.column("SELECT data FROM blank_pieces WHERE digest = ? ORDER BY start", digest))

    def is_shared(self, name: str) -> bool:
        """Whether the desk's form of this name came from the site."""
        return bool(self.database.value("SELECT 1 FROM shared_forms WHERE name = ?", name))

    def set_shared(self, name: str, shared: bool) -> None:
        """Record whether the desk's form of this name came from the site."""
        self.database.rows("DELETE FROM shared_forms WHERE name = ?", name)
        if shared:
            self.database.rows("INSERT INTO shared_forms VALUES (?)", name)

    def forget_shared(self) -> None:
        """Count no form as the site's, because its log starts again."""
        self.database.rows("DELETE FROM shared_forms")

    def unshared(self, most: int) -> list[str]:
        """The names of forms that did not come from the site."""
        return self.database.column("SELECT name FROM forms WHERE name NOT IN shared_forms ORDER BY name LIMIT ?", most)
