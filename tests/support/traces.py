"""Look for images in a data folder without asking the code under test where it keeps them."""

import sqlite3
import subprocess
from contextlib import closing

IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"RIFF", b"%PDF")
PIECE = 48  # bytes


def images_in(*folders):
    """Every image that is a file, or a value in any table of any database."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as connection:
                for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    found += [value for row in connection.execute(f"SELECT * FROM {table}") for value in row]
        elif ".db-" not in path.name:
            found.append(path.read_bytes())
    return {value for value in found if isinstance(value, bytes) and value.startswith(IMAGE_STARTS)}


def files_with_traces(images, folder, besides=()):
    """The files that hold a piece of one of the images, also in free pages and logs. `besides` may stay."""
    innocent = b"".join(besides)
    pieces = {image[len(image) * tenth // 10 :][:PIECE] for image in images for tenth in range(2, 9)}
    telling = [piece for piece in pieces if len(set(piece)) > PIECE / 2 and piece not in innocent]
    assert telling
    # Closing a database's file would drop this process's locks on it, so another process reads it.
    contents = {path: subprocess.check_output(["cat", path]) for path in folder.rglob("*") if path.is_file()}
    return sorted(path for path, content in contents.items() if any(piece in content for piece in telling))
