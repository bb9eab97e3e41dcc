"""Decision networks refitted on site. The newest is in force; removing it brings back the one before."""

from edge.store.people import People

MIGRATIONS = [
    ["CREATE TABLE calibrations (id INTEGER PRIMARY KEY AUTOINCREMENT, fits TEXT NOT NULL, onnx BLOB NOT NULL)"],
    ["ALTER TABLE calibrations ADD COLUMN dismissed INT NOT NULL DEFAULT 0"],
]


class Calibrations:
    """The site's own decision networks.

    `fits` names the models whose output a network was fitted on. With other models it is kept, but not used.
    """

    def __init__(self, people: People, fits: str) -> None:
        self.database = people.database
        self.ledger = people.ledger
        self.fits = fits
        self.database.require("calibrations", MIGRATIONS)

    def current(self) -> bytes | None:
        """The network in force, as an ONNX file. None means the shipped one."""
        onnx: bytes | None = self.database.value(
            "SELECT onnx FROM calibrations WHERE fits = ? ORDER BY id DESC LIMIT 1", self.fits
        )
        return onnx

    def has_lapsed(self) -> bool:
        """Whether the site calibrated for other models, and has not looked into that since."""
        return bool(self.database.value("SELECT 1 FROM calibrations WHERE fits != ? AND NOT dismissed", self.fits))

    def dismiss_lapsed(self) -> None:
        """Record that the site knows of its calibrations for other models, which ends `has_lapsed`."""
        self.database.rows("UPDATE calibrations SET dismissed = 1 WHERE fits != ?", self.fits)

    def install(self, onnx: bytes) -> None:
        """Put a network in force, and note that in the ledger."""
        with self.database.transaction():
            self.database.rows("INSERT INTO calibrations (fits, onnx) VALUES (?, ?)", self.fits, onnx)
            self.ledger.append("calibration", {"change": "install", "fits": self.fits})

    def undo(self) -> bool:
        """Remove the newest network, and note that in the ledger. False if the shipped one was already in force."""
        with self.database.transaction():
            newest = "SELECT max(id) FROM calibrations WHERE fits = ?"
            undone = self.database.rows(f"DELETE FROM calibrations WHERE id = ({newest}) RETURNING id", self.fits)
            if undone:
                self.ledger.append("calibration", {"change": "undo", "fits": self.fits})
        return bool(undone)
