"""Backups, which are safe to make while the data is in use.

A desk's backup is a zip file with a snapshot of its database. The console's is a folder of snapshots.
"""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from edge.errors import InkgateError
from edge.store.database import BUSY_TIMEOUT_S, DESK_FILE
from edge.store.files import sole_use, sync

SET_ASIDE = "before-restore-"
"""Begins the name of the folder to which a restore moves the earlier data."""


def _snapshot(database: Path, target: Path) -> None:
    """Write a consistent copy of a database, without its free pages, to a file that only its owner may read."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_S)) as connection:
        # Otherwise the copy keeps stray pieces of images in its pages, which no later erasure would reach.
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("VACUUM INTO ?", (str(target),))


def back_up(data: Path, archive: Path) -> None:
    """Save the desk's data folder `data` as the zip file `archive`, which must not exist. Raises InkgateError."""
    try:
        if not (data / DESK_FILE).exists():
            raise InkgateError(f"{data} is not a desk's data folder")
        if archive.exists():
            raise InkgateError(f"{archive} exists already")
        with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
            snapshot = Path(scratch, DESK_FILE)
            _snapshot(data / DESK_FILE, snapshot)
            packed = Path(scratch, "backup.zip")
            packed.touch(mode=0o600)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out:
                out.write(snapshot, DESK_FILE)
            sync(packed)
            packed.rename(archive)
            sync(archive.parent)
    except (OSError, sqlite3.Error) as error:
        raise InkgateError(f"Cannot back up {data} to {archive}: {error}") from error


def back_up_to_folder(data: Path, databases: Iterable[Path], folder: Path) -> None:
    """Copy the `databases` below `data` to the same places below `folder`, which is then a data folder itself.

    Raises InkgateError if `folder` is not empty or cannot be written.
    """
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InkgateError(f"{folder} is not empty")
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        for database in databases:
            target = folder / database.relative_to(data)
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _snapshot(database, target)
        sync(*folder.rglob("*"), folder)
    except (OSError, sqlite3.Error) as error:
        raise InkgateError(f"Cannot back up {data} to {folder}: {error}") from error


def restore(archive: Path, data: Path, replace: bool = False) -> Path | None:
    """Put a desk's backup into the data folder `data`. Nothing is changed unless the backup is whole.

    With `replace`, data that is there already is set aside. Returns the folder that it went to, if there was any.
    Raises InkgateError.
    """
    try:
        with sole_use(data), tempfile.TemporaryDirectory(dir=data) as scratch:
            database_files = sorted(data.glob(f"{DESK_FILE}*"))
            if database_files and not replace:
                raise InkgateError(f"{data} already holds data: give --replace to set it aside")
            snapshot = _unpack(archive, Path(scratch))
            snapshot.chmod(0o600)
            _give_to_owner_of(data, snapshot)
            sync(snapshot)
            earlier = [*database_files, *data.glob("scans")]  # the backup would not know whose the newer scans are
            aside = _set_aside(data, earlier) if earlier else None
            data.chmod(0o700)
            snapshot.rename(data / DESK_FILE)
            sync(data)
            return aside
    except (OSError, sqlite3.Error, zipfile.BadZipFile, zlib.error) as error:
        raise InkgateError(f"Cannot restore {archive}: {error}") from error


def _unpack(archive: Path, folder: Path) -> Path:
    """Extract the database into `folder`, check that it is Inkgate's and undamaged, and return its path."""
    with zipfile.ZipFile(archive) as packed:
        if DESK_FILE not in packed.namelist():
            raise InkgateError(f"{archive} is not from `inkgate backup`")
        if packed.getinfo(DESK_FILE).file_size > shutil.disk_usage(folder).free:
            raise InkgateError(f"The disk has no room for what {archive} holds")
        snapshot = Path(packed.extract(DESK_FILE, folder))
    with closing(sqlite3.connect(snapshot)) as connection:
        connection.execute("SELECT store FROM formats").fetchall()  # raises for another program's database
        report = connection.execute("PRAGMA integrity_check").fetchone()[0]
    if report != "ok":
        raise InkgateError(f"The database in {archive} is damaged: {report}")
    return snapshot


def _set_aside(data: Path, paths: Iterable[Path]) -> Path:
    """Move files into a new folder inside the data folder, and return that."""
    aside = Path(tempfile.mkdtemp(prefix=SET_ASIDE, dir=data))
    _give_to_owner_of(data, aside)  # the daemon must erase in it
    for path in paths:
        path.rename(aside / path.name)
    return aside


def _give_to_owner_of(data: Path, path: Path) -> None:
    """Under `sudo`, hand a new file or folder to the desk's own user."""
    if os.geteuid() == 0:
        owner = data.stat()
        os.chown(path, owner.st_uid, owner.st_gid)
