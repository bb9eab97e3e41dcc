"""Decision networks refitted on site. The newest is in force; removing it brings back the one before."""

from edge.store.people import People

MIGRATIONS = [
    ["CREATE TABLE calibrations (id INTEGER PRIMARY KEY AUTOINCREMENT, fits TEXT NOT NULL, onnx BLOB NOT NULL)"],
    ["ALTER TABLE calibrations ADD COLUMN dismissed INT NOT NULL DEFAULT 0"],
]


class Calibrations:
    """`fits` names the models whose output a network was fitted on. With other models it is kept, but not used."""

    def __init__(self, people: People, fits: str) -> None:
        self.database, self.ledger, self.fits = people.database, people.ledger, fits
        self.database.require("calibrations", MIGRATIONS)

    def current(self) -> bytes | None:
        onnx: bytes | None = self.database.value(
            "SELECT onnx FROM calibrations WHERE fits = ? ORDER BY id DESC LIMIT 1", self.fits
        )
        return onnx

    def has_lapsed(self) -> bool:
        """Whether the site calibrated for other models, and has not looked into that since."""
        return bool(self.database.value("SELECT 1 FROM calibrations WHERE fits != ? AND NOT dismissed", self.fits))

    def dismiss_lapsed(self) -> None:
        self.database.rows("UPDATE calibrations SET dismissed = 1 WHERE fits != ?", self.fits)

    def install(self, onnx: bytes) -> None:
        with self.database.transaction():
            self.database.rows("INSERT INTO calibrations (fits, onnx) VALUES (?, ?)", self.fits, onnx)
            self.ledger.append("calibration", {"change": "install", "fits": self.fits})

    def undo(self) -> bool:
        """False if the shipped network was already in force."""
        with self.database.transaction():
            newest = "SELECT max(id) FROM calibrations WHERE fits = ?"
            undone = self.database.rows(f"DELETE FROM calibrations WHERE id = ({newest}) RETURNING id", self.fits)
            if undone:
                self.ledger.append("calibration", {"change": "undo", "fits": self.fits})
        return bool(undone)
