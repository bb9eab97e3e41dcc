"""A backup is a zip file with a snapshot of the desk's database."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from edge.errors import InkgateError
from edge.store.database import DESK_FILE
from edge.store.files import sole_use, sync

SET_ASIDE = "before-restore-"
"""Begins the name of the folder to which a restore moves the earlier data."""


def back_up(data: Path, archive: Path) -> None:
    try:
        if not (data / DESK_FILE).exists():
            raise InkgateError(f"{data} is not a desk's data folder")
        if archive.exists():
            raise InkgateError(f"{archive} exists already")
        with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
            snapshot, packed = Path(scratch, DESK_FILE), Path(scratch, "backup.zip")
            with closing(sqlite3.connect(data / DESK_FILE, timeout=30)) as connection:
                connection.execute("VACUUM INTO ?", (str(snapshot),))
            packed.touch(0o600)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out:
                out.write(snapshot, DESK_FILE)
            sync(packed)
            packed.rename(archive)
            sync(archive.parent)
    except (OSError, sqlite3.Error) as error:
        raise InkgateError(f"Cannot back up {data} to {archive}: {error}") from error


def _unpack(archive: Path, folder: Path) -> Path:
    with zipfile.ZipFile(archive) as packed:
        if DESK_FILE not in packed.namelist():
            raise InkgateError(f"{archive} is not from `inkgate backup`")
        if packed.getinfo(DESK_FILE).file_size > shutil.disk_usage(folder).free:
            raise InkgateError(f"The disk has no room for what {archive} holds")
        snapshot = Path(packed.extract(DESK_FILE, folder))
    with closing(sqlite3.connect(snapshot)) as connection:
        connection.execute("SELECT store FROM formats").fetchall()
        if (report := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            raise InkgateError(f"The database in {archive} is damaged: {report}")
    return snapshot


def _give_to_owner_of(data: Path, path: Path) -> None:
    if os.geteuid() == 0:
        owner = data.stat()
        os.chown(path, owner.st_uid, owner.st_gid)


def restore(archive: Path, data: Path, replace: bool = False) -> Path | None:
    """Nothing is changed unless the backup is whole. Returns where the earlier data went, if there was any."""
    try:
        with sole_use(data), tempfile.TemporaryDirectory(dir=data) as scratch:
            present = sorted(data.glob(f"{DESK_FILE}*"))
            if present and not replace:
                raise InkgateError(f"{data} already holds data: give --replace to set it aside")
            snapshot = _unpack(archive, Path(scratch))
            snapshot.chmod(0o600)
            _give_to_owner_of(data, snapshot)
            sync(snapshot)
            earlier = [*present, *data.glob("scans")]  # the backup would not know whose the newer scans are
            aside = None
            if earlier:
                aside = Path(tempfile.mkdtemp(prefix=SET_ASIDE, dir=data))
                _give_to_owner_of(data, aside)  # the daemon must erase in it
                for path in earlier:
                    path.rename(aside / path.name)
            data.chmod(0o700)
            snapshot.rename(data / DESK_FILE)
            sync(data)
            return aside
    except (OSError, sqlite3.Error, zipfile.BadZipFile, zlib.error) as error:
        raise InkgateError(f"Cannot restore {archive}: {error}") from error
