"""A backup is a zip file with a snapshot of each database in the data folder."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from edge.errors import InkgateError
from edge.store.files import sole_use, sync


def back_up(data: Path, archive: Path) -> None:
    databases = sorted(data.glob("*.db"))
    if not databases:
        raise InkgateError(f"{data} holds no Inkgate data that this user may read")
    if archive.exists():
        raise InkgateError(f"{archive} exists already")
    try:
        with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
            packed = Path(scratch, "backup.zip")
            packed.touch(0o600)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out:
                for database in databases:
                    with closing(sqlite3.connect(database, timeout=30)) as connection:
                        connection.execute("VACUUM INTO ?", (str(Path(scratch, database.name)),))
                    out.write(Path(scratch, database.name), database.name)
            sync(packed)
            packed.rename(archive)
            sync(archive.parent)
    except (OSError, sqlite3.Error) as error:
        raise InkgateError(f"Cannot back up {data} to {archive}: {error}") from error


def _unpack(archive: Path, folder: Path) -> list[Path]:
    with zipfile.ZipFile(archive) as packed:
        members = packed.infolist()
        if not members or any("/" in member.filename or not member.filename.endswith(".db") for member in members):
            raise InkgateError(f"{archive} is not from `inkgate backup`")
        if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
            raise InkgateError(f"The disk has no room for what {archive} holds")
        databases = [Path(packed.extract(member, folder)) for member in members]
    for database in databases:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("SELECT store FROM formats")
            if (report := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                raise InkgateError(f"{database.name} in {archive} is damaged: {report}")
    return databases


def restore(archive: Path, data: Path, replace: bool = False) -> Path | None:
    """Nothing is changed unless the backup is whole. Returns where the earlier data went, if there was any."""
    try:
        with sole_use(data), tempfile.TemporaryDirectory(dir=data) as scratch:
            databases, aside, owner = _unpack(archive, Path(scratch)), None, data.stat()
            present = [path for database in databases for path in sorted(data.glob(f"{database.name}*"))]
            if present and not replace:
                raise InkgateError(f"{data} already holds data: give --replace to set it aside")
            if present:
                aside = Path(tempfile.mkdtemp(prefix="before-restore-", dir=data))
                for path in [*present, *data.glob("scans")]:  # the backup would not know whose the newer scans are
                    path.rename(aside / path.name)
            data.chmod(0o700)
            for database in databases:
                database.chmod(0o600)
                if os.geteuid() == 0:
                    os.chown(database, owner.st_uid, owner.st_gid)
                sync(database)
                database.rename(data / database.name)
            sync(data)
            return aside
    except (OSError, sqlite3.Error, zipfile.BadZipFile, zlib.error) as error:
        raise InkgateError(f"Cannot restore {archive}: {error}") from error
