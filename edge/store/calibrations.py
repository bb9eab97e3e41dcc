"""Decision networks refitted on site. The newest is in force; removing it brings back the one before."""

from edge.store.people import People

MIGRATIONS = [
    ["CREATE TABLE calibrations (id INTEGER PRIMARY KEY AUTOINCREMENT, fits TEXT NOT NULL, onnx BLOB NOT NULL)"]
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

    def install(self, onnx: bytes) -> None:
        with self.database.transaction():
            self.database.rows("INSERT INTO calibrations VALUES (NULL, ?, ?)", self.fits, onnx)
            self.ledger.append("calibration", {"change": "install", "fits": self.fits})

    def undo(self) -> bool:
        """False if the shipped network was already in force."""
        with self.database.transaction():
            newest = "SELECT max(id) FROM calibrations WHERE fits = ?"
            undone = self.database.rows(f"DELETE FROM calibrations WHERE id = ({newest}) RETURNING id", self.fits)
            if undone:
                self.ledger.append("calibration", {"change": "undo", "fits": self.fits})
        return bool(undone)
