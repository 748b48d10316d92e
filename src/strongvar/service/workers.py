"""The server's side of its worker processes. All reading of files and all fitting happens in them."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from strongvar.errors import InputError

# After a task this long a worker has memory worth returning, and a new start costs little in comparison.
_LONG_SECONDS = 30
_CHORES_AT_ONCE = 2
_CHORE_SECONDS = 900
# Scoring goes first, but on a busy machine the lowest priority would all but stop a job.
_NICER = 10


class WorkerFault(Exception):
    """A task failed for a reason that is not in its input."""


class WorkerLost(WorkerFault):
    """The process ended in the middle of a task."""


@dataclass(frozen=True)
class Reply:
    result: Any
    notices: list[str]


class Worker:
    """A process that runs one task after another. `start` it before each; `kill` may come from any thread.

    One in the `background` has a low priority.
    """

    def __init__(self, background: bool) -> None:
        self._background = background
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._process and self._process.poll() is None:
                return
            # A group of its own, but not a session: Linux shares the processor between sessions before priorities.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "strongvar.service.worker_process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,
            )
            if self._background:
                os.setpriority(os.PRIO_PROCESS, self._process.pid, os.getpriority(os.PRIO_PROCESS, 0) + _NICER)

    def kill(self) -> None:
        with self._lock:
            if self._process and self._process.poll() is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()

    def run(self, task: str, arguments: dict[str, Any], progress: Callable[[str], None] = lambda line: None) -> Reply:
        """`task` names a function in `tasks`, as in "tables.describe"."""
        process, began = self._process, time.monotonic()
        assert process and process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps({"task": task, "arguments": arguments}, default=str).encode() + b"\n")
            process.stdin.flush()
        while (line := process.stdout.readline()).endswith(b"\n"):
            message = json.loads(line)
            if "progress" in message:
                progress(message["progress"])
                continue
            if time.monotonic() - began > _LONG_SECONDS:
                self.kill()
            if "result" in message:
                return Reply(**message)
            if "errno" in message:
                raise OSError(message["errno"], message["fault"])
            raise InputError(message["error"]) if "error" in message else WorkerFault(message["fault"])
        raise WorkerLost(f"the worker process ended with status {process.wait()}; it may have run out of memory")


class Chores:
    """Tasks that a request waits for, such as reading an upload. They never wait behind a job."""

    def __init__(self) -> None:
        self._workers = [Worker(background=False) for _ in range(_CHORES_AT_ONCE)]
        self._idle: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._idle.put_nowait(worker)

    async def run(self, task: str, **arguments: Any) -> Reply:
        worker = await self._idle.get()
        try:
            worker.start()
            return await asyncio.wait_for(asyncio.to_thread(worker.run, task, arguments), _CHORE_SECONDS)
        except TimeoutError:
            worker.kill()
            raise InputError(f"this took more than the limit of {_CHORE_SECONDS // 60} minutes") from None
        except asyncio.CancelledError:
            worker.kill()
            raise
        finally:
            self._idle.put_nowait(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
