"""Files that were judged while a program still held them open. What it writes afterwards must be judged too."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from edge.capture.folder_files import is_being_written

MOST_WATCHED = 64  # files, each of which takes a descriptor


class _Watched(NamedTuple):
    path: Path
    """Where it lay in the hot folder."""
    descriptor: int
    """It follows the file wherever that is moved."""
    size: int


class HeldOpen:
    """Keeps hold of such files after they have left the hot folder, until their writers close them."""

    def __init__(self) -> None:
        self._watched: dict[str, _Watched] = {}

    def watch(self, arrival: str, path: str) -> None:
        """Begin to watch the file of an arrival. Call it before the file is judged."""
        if arrival not in self._watched and len(self._watched) < MOST_WATCHED:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
            self._watched[arrival] = _Watched(Path(path), descriptor, os.fstat(descriptor).st_size)

    def bring_back_grown(self, still_in_folder: set[str]) -> None:
        """Copy each file that was moved out, has grown and is now closed back into the hot folder."""
        for arrival, watched in list(self._watched.items()):
            own_link = f"/proc/self/fd/{watched.descriptor}"
            if is_being_written(own_link):
                continue
            if arrival not in still_in_folder and os.fstat(watched.descriptor).st_size != watched.size:
                if watched.path.exists():  # a later file has the name, and leaves soon
                    continue
                _copy_whole(own_link, watched.path)
            os.close(self._watched.pop(arrival).descriptor)

    def close(self) -> None:
        """Stop watching all files."""
        for watched in self._watched.values():
            os.close(watched.descriptor)
        self._watched.clear()


def _copy_whole(source: str, target: Path) -> None:
    """Copy a file so that it appears under its name only when it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as hidden:
        shutil.copyfile(source, Path(hidden, target.name)).rename(target)
