"""Compiling on the other cores, the first time after an install.

A fit compiles each kernel when it first calls it. Meanwhile helper processes compile those that it calls later, and it
finds them in numba's cache.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from joblib import cpu_count
from numba import b1, f4, f8, i8, u1

_GRID = u1[:, ::1], i8[:, ::1], i8[::1], b1[:, ::1]
_RECIPES = f4[:, ::1], i8[:, ::1]
# In the order of a default fit's calls. Each group shares much of its code.
LATER: list[dict[str, tuple[object, ...]]] = [
    {
        "arithmetic.first_values": (*_RECIPES, f4[:, ::1]),
        "arithmetic.arithmetic_sums": (*_RECIPES, f4[:, ::1], f4[::1], f4[::1], f4[:, :, ::1]),
        "conditions.best_condition": (*_GRID[:2], f4[:, ::1], f8[:, ::1], f4[:, ::1], *_GRID[2:], i8[::1], b1[::1]),
        "simplifying.thinning": (f8[::1], f8[:, ::1], f8[:, ::1], b1),
    },
    {
        "grids.cross_evidence": (u1[:, ::1], i8[::1], i8[:, ::1], f4[:, ::1], f8[::1]),
        "grids.extend_grid": (u1[::1], i8, u1[:, ::1], i8[:, ::1], b1[::1], f4[:, ::1], f8, f8),
        "grids.grid_cells": (*_GRID, i8),
        "grids.recut": (*_GRID, f4[:, ::1], f8, i8, f8),
    },
    {"partitions.best_boxes": (f8[:, ::1], i8[::1], f8, f8[::1], i8, i8[:, :, ::1])},
    {"smoothing.make_rising": (f8[::1], f8[::1]), "smoothing.straighten": (f8[::1], f8[::1], f8[::1], f8)},
]
_started: list[subprocess.Popen[bytes]] = []


def compile_ahead(n_jobs: int | None) -> None:
    """Within the cores that `n_jobs` allows. It does nothing where the cache is filled, or cannot be written."""
    from strongvar.kernels.simplifying import thinning

    folder = thinning.stats.cache_path  # type: ignore[attr-defined]
    if _started or not folder or any(Path(folder).glob("simplifying.thinning-*.nbi")) or getattr(sys, "frozen", False):
        return
    helpers = min(len(LATER), (cpu_count() if (n_jobs or 1) < 0 else min(n_jobs or 1, cpu_count())) - 1)
    for number in range(helpers):
        # With -P, no file in the working folder can stand in for a module.
        command = [sys.executable, "-P", "-m", __name__, *map(str, range(number, len(LATER), helpers))]
        with suppress(OSError):  # The fit then compiles them itself.
            _started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


@atexit.register
def _stop() -> None:
    for helper in _started:
        helper.kill()
        helper.wait()


if __name__ == "__main__":
    import gc

    gc.disable()
    for name, signature in (pair for group in sys.argv[1:] for pair in LATER[int(group)].items()):
        module, function = name.split(".")
        getattr(import_module(f"strongvar.kernels.{module}"), function).compile(signature)
    os._exit(0)
