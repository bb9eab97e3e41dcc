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
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal, NamedTuple

from edge.errors import InkgateError, TooLarge, Unreadable
from edge.runtime.memory import bytes_in_use, hand_back_memory, refuse_growth_beyond

MOST_BYTES = 900_000_000  # of memory for one worker; colour A4 at 600 dpi in JPEG 2000, the greediest scan, needs most
PATIENCE_S = 120  # for a sign of life, which long work gives at least once for each page
MEASURE_EVERY_S = 0.02  # how often a waiting parent measures the child's memory

type Start[Job, Result] = Callable[[], Callable[[Job], Iterator[Result]]]
"""Runs once in the child, and returns the function that turns a job into its results."""

_pipe_to_parent: Connection | None = None
"""Set in a child only."""


class _Message(NamedTuple):
    """What a child sends. Each job ends with one `error` or `done`."""

    kind: Literal["result", "progress", "error", "done"]
    payload: Any = None

    @property
    def ends_job(self) -> bool:
        return self.kind in ("error", "done")


def still_working() -> None:
    """Tell the parent that long work is making progress, and is no hang. Outside a worker this does nothing."""
    if _pipe_to_parent:
        _pipe_to_parent.send(_Message("progress"))


def _too_large(most_bytes: int) -> TooLarge:
    return TooLarge(f"The file needs more memory than the limit of {most_bytes // 10**6} MB")


def _serve[Job, Result](start: Start[Job, Result], most_bytes: int, pipe: Connection) -> None:
    """The child's main loop. It ends when the parent closes its end of the pipe."""
    global _pipe_to_parent
    _pipe_to_parent = pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent ends this process at the limit, since a decoder that is refused memory may just leave an image out.
    # The kernel's limit is for when the parent is not looking. It counts what is only reserved, so it lies higher.
    refuse_growth_beyond(2 * most_bytes)
    work = None
    with suppress(EOFError, ConnectionError):
        while True:
            job = pipe.recv()
            try:
                work = work or start()
                for result in work(job):
                    pipe.send(_Message("result", result))
            except BrokenPipeError:  # the parent was killed
                return
            except InkgateError as error:
                pipe.send(_Message("error", error))
            except MemoryError:
                pipe.send(_Message("error", _too_large(most_bytes)))
            except Exception as error:
                traceback.print_exc()
                pipe.send(_Message("error", Unreadable(f"Judging failed: {type(error).__name__}: {error}")))
            else:
                pipe.send(_Message("done"))


def _serve_forked[Job, Result](
    start: Start[Job, Result], most_bytes: int, pipe: Connection, parent_end: Connection
) -> None:
    parent_end.close()  # so that the parent's death ends this process
    _serve(start, most_bytes, pipe)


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


@dataclass
class _Child:
    """A child process, and the parent's end of the pipe to it."""

    process: BaseProcess | _Spawned
    pipe: Connection
    inherited_bytes: int = 0
    """The memory that it shares with the parent since the fork, which does not count towards its limit."""
    killed_for_size: bool = False


class Worker[Job, Result]:
    """One child process, which does one job at a time. It starts with the first job, and again after a crash.

    A process that has threads must use the method `spawn`, for which `start` must pickle.
    """

    def __init__(
        self,
        start: Start[Job, Result],
        patience_s: float = PATIENCE_S,
        method: Literal["spawn", "fork"] = "spawn",
        most_bytes: int = MOST_BYTES,
    ) -> None:
        self.siblings: Sequence[Worker[Job, Result]] = ()
        """Workers of the same thread, whose memory is watched while this one is waited for."""
        self.on_progress: Callable[[], None] = lambda: None
        """Called for each `still_working` of the child."""
        self._start = start
        self._patience_s = patience_s
        self._method = method
        self._most_bytes = most_bytes
        self._child: _Child | None = None

    def launch(self) -> Connection:
        """Start the child, unless it is running. Returns the pipe to it."""
        if self._child and (self._child.killed_for_size or not self._child.process.is_alive()):
            self.stop()
        if self._child is None:
            self._child = self._fork() if self._method == "fork" else self._spawn()
        return self._child.pipe

    def submit(self, job: Job) -> None:
        """Have the child begin a job. Take its `results`, or `skip_results`, before submitting the next."""
        with suppress(ConnectionError):  # `results` reports the dead child
            self.launch().send(job)

    def results(self) -> Iterator[Result]:
        """Yield the results of the job last submitted. If they are abandoned halfway, the child is stopped.

        Raises the job's own InkgateError, and Unreadable if the child dies, hangs or grows too large.
        """
        child = self._child
        assert child
        has_ended = False
        try:
            while not has_ended:
                self._await_message(child)
                message: _Message = child.pipe.recv()
                has_ended = message.ends_job
                if message.kind == "error":
                    raise message.payload
                if message.kind == "result":
                    yield message.payload
                if message.kind == "progress":
                    self.on_progress()
        except EOFError, OSError:  # a plain OSError if it died halfway through a message
            if child.killed_for_size:
                raise _too_large(self._most_bytes) from None
            raise Unreadable("Reading this page crashed the decoder") from None
        finally:
            if not has_ended and child is self._child:
                self.stop()

    def run(self, job: Job) -> Iterator[Result]:
        """`submit` a job at once, and return its `results`."""
        self.submit(job)
        return self.results()

    def skip_results(self) -> bool:
        """Throw away what the job last submitted has sent so far, without waiting. Returns whether it has ended."""
        if not self._child:
            return True
        try:
            while self._child.pipe.poll():
                if self._child.pipe.recv().ends_job:
                    return True
        except EOFError, OSError:
            self.stop()
            return True
        return False

    def stop(self) -> None:
        """Kill the child, whatever it is doing."""
        child = self._child
        self._child = None
        if child:
            child.pipe.close()
            child.process.kill()
            child.process.join()

    def _fork(self) -> _Child:
        our_end, their_end = multiprocessing.Pipe()
        arguments = (self._start, self._most_bytes, their_end, our_end)
        process = multiprocessing.get_context("fork").Process(target=_serve_forked, args=arguments, daemon=True)
        hand_back_memory()  # or the child could fill what is freed but still held, uncounted
        inherited_bytes = bytes_in_use(os.getpid())
        process.start()
        their_end.close()
        return _Child(process, our_end, inherited_bytes)

    def _spawn(self) -> _Child:
        our_end, their_end = multiprocessing.Pipe()
        our_end.send((self._start, self._most_bytes))
        process = _Spawned(their_end)
        their_end.close()
        return _Child(process, our_end)

    def _await_message(self, child: _Child) -> None:
        deadline = time.monotonic() + self._patience_s
        while not child.pipe.poll(min(MEASURE_EVERY_S, self._patience_s)):
            for worker in (self, *self.siblings):
                worker._kill_if_too_large()
            if time.monotonic() >= deadline:
                raise Unreadable(f"Gave up on a page after {self._patience_s:g} s")

    def _kill_if_too_large(self) -> None:
        child = self._child
        if not child or child.killed_for_size:
            return
        own_bytes = bytes_in_use(child.process.pid or 0) - child.inherited_bytes
        if own_bytes > self._most_bytes:
            child.killed_for_size = True
            child.process.kill()
