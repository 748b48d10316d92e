"""A worker's side: one JSON line asks for a task, and JSON lines bring its progress and its end."""

import inspect
import json
import os
import queue
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from strongvar.errors import StrongvarError, StrongvarWarning, spelled


def main() -> None:
    # The server decides when a worker ends, so that a job stopped along with it is not taken for a failed one.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def reply(**message: Any) -> None:
        replies.write(json.dumps(message) + "\n")

    while True:
        reply(**_perform(json.loads(requests.get()), lambda line: reply(progress=str(line))))


def _listen(requests: queue.SimpleQueue[str]) -> None:
    """The pipe closes however the server ends. This process then ends too, with all that it started."""
    for line in sys.stdin:
        requests.put(line)
    os.killpg(os.getpid(), signal.SIGKILL)


def _perform(request: dict[str, Any], progress: Callable[[str], None]) -> dict[str, Any]:
    module, name = request["task"].split(".")
    try:
        task = getattr(import_module(f"strongvar.service.tasks.{module}"), name)
        wanted = {"progress": progress} if "progress" in inspect.signature(task).parameters else {}
        with warnings.catch_warnings(record=True, action="always", category=StrongvarWarning) as caught:
            result = task(**request["arguments"], **wanted)
    except StrongvarError as error:
        return {"error": spelled(error)}
    except MemoryError:
        return {"error": "there is not enough memory for this table"}
    except OSError as error:
        return {"errno": error.errno, "fault": error.strerror or str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"fault": f"{type(error).__name__}: {error}"}
    notices = [spelled(warning.message) for warning in caught if issubclass(warning.category, StrongvarWarning)]
    return {"result": result, "notices": list(dict.fromkeys(notices))}


if __name__ == "__main__":
    main()
