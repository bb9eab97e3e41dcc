"""Run jobs in a child process, so that a decoder that hangs or crashes costs one file and nothing more."""

import multiprocessing
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Generic, Literal, TypeVar

from edge.errors import InkgateError, Unreadable

Job = TypeVar("Job")
Result = TypeVar("Result")
_to_parent: list[Connection] = []  # filled in a worker only


def still_working() -> None:
    """Long work that is making progress calls this, so that the parent does not take it for a hang."""
    for pipe in _to_parent:
        pipe.send(("progress", None))


def _serve(
    start: Callable[[], Callable[[Job], Iterator[Result]]], pipe: Connection, parent_end: Connection | None = None
) -> None:
    if parent_end:
        parent_end.close()  # so that the parent's death ends this process
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
            except Exception as error:
                traceback.print_exc()
                pipe.send(("error", Unreadable(f"Judging failed: {type(error).__name__}: {error}")))
            else:
                pipe.send(("done", None))


def _serve_spawned(descriptor: int) -> None:
    pipe = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        _serve(pipe.recv(), pipe)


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


class Worker(Generic[Job, Result]):
    """`start` runs once in the child and returns the function that turns a job into results.

    A process that has threads must use `spawn`, for which `start` must pickle.
    """

    def __init__(
        self,
        start: Callable[[], Callable[[Job], Iterator[Result]]],
        patience_s: float = 120,
        method: Literal["spawn", "fork"] = "spawn",
    ) -> None:
        self._start, self._patience_s, self._method = start, patience_s, method
        self.on_progress: Callable[[], None] = lambda: None
        self._child: tuple[BaseProcess | _Spawned, Connection] | None = None

    def launch(self) -> Connection:
        if self._child and not self._child[0].is_alive():
            self.stop()
        if self._child is None:
            ours, theirs = multiprocessing.Pipe()
            process: BaseProcess | _Spawned
            if self._method == "fork":
                fork = multiprocessing.get_context("fork")
                process = fork.Process(target=_serve, args=(self._start, theirs, ours), daemon=True)
                process.start()
            else:
                ours.send(self._start)
                process = _Spawned(theirs)
            theirs.close()
            self._child = process, ours
        return self._child[1]

    def submit(self, job: Job) -> None:
        with suppress(ConnectionError):  # `results` reports the dead child
            self.launch().send(job)

    def results(self) -> Iterator[Result]:
        """The results of the job last submitted. Raises Unreadable if the child dies or is silent too long."""
        assert self._child
        pipe, state = self._child[1], "result"
        try:
            while state in ("result", "progress"):
                if not pipe.poll(self._patience_s):
                    raise Unreadable(f"Gave up on a page after {self._patience_s:g} s")
                state, payload = pipe.recv()
                if state == "error":
                    raise payload
                if state == "result":
                    yield payload
                if state == "progress":
                    self.on_progress()
        except (EOFError, ConnectionError):
            raise Unreadable("Reading this page crashed the decoder") from None
        finally:
            if state in ("result", "progress"):
                self.stop()

    def run(self, job: Job) -> Iterator[Result]:
        self.submit(job)
        return self.results()

    def stop(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            pipe.close()
            process.kill()
            process.join()
