"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, **options: Any) -> F:
    """Serial and free of the GIL, so that threads split the work and no sum depends on their number."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    if function.__name__.startswith("_"):  # Only kernels call it, and they are cached with it inside.
        return cast(F, numba.njit(**options | {"no_cpython_wrapper": True})(function))
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so this process compiles for itself.
        return cast(F, numba.njit(**options)(function))


def fast_kernel(function: F) -> F:
    """A kernel whose sums the compiler may reorder, once, to use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})
