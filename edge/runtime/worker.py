"""Run jobs in a child process, so that a decoder that hangs, crashes or eats memory costs one file and nothing more."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Literal

from edge.errors import InkgateError, TooLarge, Unreadable
from edge.runtime.memory import bytes_in_use, hand_back_memory, refuse_growth_beyond

_to_parent: list[Connection] = []  # filled in a worker only

MOST_BYTES = 900_000_000  # of memory for one worker; colour A4 at 600 dpi in JPEG 2000, the greediest scan, needs most
LOOK_S = 0.02  # how often the parent measures it


def _too_large(most_bytes: int) -> TooLarge:
    return TooLarge(f"The file needs more memory than the limit of {most_bytes // 10**6} MB")


def still_working() -> None:
    """Long work that is making progress calls this, so that the parent does not take it for a hang."""
    for pipe in _to_parent:
        pipe.send(("progress", None))


def _serve[Job, Result](
    start: Callable[[], Callable[[Job], Iterator[Result]]],
    most_bytes: int,
    pipe: Connection,
    parent_end: Connection | None = None,
) -> None:
    if parent_end:
        parent_end.close()  # so that the parent's death ends this process
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent ends this process at the limit, since a decoder that is refused memory may just leave an image out.
    # The kernel's limit is for when the parent is not looking. It counts what is only reserved, so it lies higher.
    refuse_growth_beyond(2 * most_bytes)
    work, _to_parent[:] = None, [pipe]
    with suppress(EOFError, ConnectionError):
        while True:
            job = pipe.recv()
            try:
                work = work or start()
                for result in work(job):
                    pipe.send(("result", result))
            except BrokenPipeError:  # the parent was killed
                return
            except InkgateError as error:
                pipe.send(("error", error))
            except MemoryError:
                pipe.send(("error", _too_large(most_bytes)))
            except Exception as error:
                traceback.print_exc()
                pipe.send(("error", Unreadable(f"Judging failed: {type(error).__name__}: {error}")))
            else:
                pipe.send(("done", None))


def _serve_spawned(descriptor: int) -> None:
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        start, most_bytes = pipe.recv()
        _serve(start, most_bytes, pipe)


class _Spawned(subprocess.Popen[bytes]):
    """A fresh interpreter. multiprocessing's own would add a tracker process and the main module: 20 MB."""

    def __init__(self, pipe: Connection) -> None:
        code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m._serve_spawned({pipe.fileno()})"
        command = [sys.executable, "-c", code, *sys.path]
        super().__init__(command, stdin=subprocess.DEVNULL, pass_fds=[pipe.fileno()], process_group=0)

    def is_alive(self) -> bool:
        return self.poll() is None

    def join(self) -> None:
        self.wait()


class Worker[Job, Result]:
    """`start` runs once in the child and returns the function that turns a job into results.

    A process that has threads must use `spawn`, for which `start` must pickle.
    """

    def __init__(
        self,
        start: Callable[[], Callable[[Job], Iterator[Result]]],
        patience_s: float = 120,
        method: Literal["spawn", "fork"] = "spawn",
        most_bytes: int = MOST_BYTES,
    ) -> None:
        self._most_bytes = most_bytes
        self._inherited_bytes = 0
        self._killed_for_size = False
        self.siblings: Sequence[Worker[Job, Result]] = ()
        """Workers of the same thread, whose memory is watched while this one is waited for."""
        self._start, self._patience_s, self._method = start, patience_s, method
        self.on_progress: Callable[[], None] = lambda: None
        self._child: tuple[BaseProcess | _Spawned, Connection] | None = None

    def launch(self) -> Connection:
        if self._child and (self._killed_for_size or not self._child[0].is_alive()):
            self.stop()
        if self._child is None:
            ours, theirs = multiprocessing.Pipe()
            process: BaseProcess | _Spawned
            if self._method == "fork":
                fork = multiprocessing.get_context("fork")
                process = fork.Process(target=_serve, args=(self._start, self._most_bytes, theirs, ours), daemon=True)
                hand_back_memory()  # or the child could fill what is freed but still held, uncounted
                self._inherited_bytes = bytes_in_use(os.getpid())
                process.start()
            else:
                ours.send((self._start, self._most_bytes))
                process = _Spawned(theirs)
            theirs.close()
            self._child = process, ours
        return self._child[1]

    def submit(self, job: Job) -> None:
        with suppress(ConnectionError):  # `results` reports the dead child
            self.launch().send(job)

    def results(self) -> Iterator[Result]:
        """The results of the job last submitted. Raises Unreadable if the child dies, hangs or grows too large."""
        assert self._child
        pipe, state = self._child[1], "result"
        try:
            while state in ("result", "progress"):
                self._await_message(pipe)
                state, payload = pipe.recv()
                if state == "error":
                    raise payload
                if state == "result":
                    yield payload
                if state == "progress":
                    self.on_progress()
        except EOFError, ConnectionError:
            if self._killed_for_size:
                raise _too_large(self._most_bytes) from None
            raise Unreadable("Reading this page crashed the decoder") from None
        finally:
            if state in ("result", "progress"):
                self.stop()

    def _await_message(self, pipe: Connection) -> None:
        deadline = time.monotonic() + self._patience_s
        while not pipe.poll(min(LOOK_S, self._patience_s)):
            for worker in (self, *self.siblings):
                worker._kill_if_too_large()
            if time.monotonic() >= deadline:
                raise Unreadable(f"Gave up on a page after {self._patience_s:g} s")

    def _kill_if_too_large(self) -> None:
        if self._child and not self._killed_for_size:
            process = self._child[0]
            if bytes_in_use(process.pid or 0) - self._inherited_bytes > self._most_bytes:
                self._killed_for_size = True
                process.kill()

    def run(self, job: Job) -> Iterator[Result]:
        self.submit(job)
        return self.results()

    def stop(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            self._killed_for_size = False
            pipe.close()
            process.kill()
            process.join()
