"""Only one desk may take files from a hot folder, or a file would get a verdict from each."""

import fcntl
import os
from pathlib import Path

LOCK_FILE = ".inkgate-lock"
MOUNTS = Path("/proc/self/mountinfo")
NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "fuse", "9p", "ceph")


def _is_network_share(folder: Path) -> bool:
    device = folder.stat().st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = MOUNTS.read_text(errors="replace").splitlines()
    types = [mount.partition(" - ")[2] for mount in mounts if mount.split()[2] == number]
    return any(file_system.startswith(NETWORK_FILE_SYSTEMS) for file_system in types)


class FolderLock:
    """An exclusive lock on a hot folder. It ends with the process, however that ends."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locked = folder
        self._descriptor: int | None = None

    def hold(self) -> bool:
        """Take the lock, or keep it. Returns False if another desk has it, and raises OSError without the folder."""
        if self._is_held():
            return True
        self.release()
        # Shares pass locks on to their server only for files that are open for writing.
        if _is_network_share(self._folder):
            self._locked = self._folder / LOCK_FILE
            descriptor = os.open(self._locked, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        else:
            self._locked = self._folder
            descriptor = os.open(self._locked, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        self._descriptor = descriptor
        return True

    def _is_held(self) -> bool:
        """Tell whether the lock is still on this folder. One that was made anew, or mounted since, needs another."""
        try:
            return self._descriptor is not None and os.path.samestat(os.fstat(self._descriptor), self._locked.stat())
        except OSError:
            return False

    def release(self) -> None:
        """Give the lock up, if it is held."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
