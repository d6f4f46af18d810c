"""How hot loops are compiled: on first use, cached on disk, and free of the GIL."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba. Floating-point sums may be reordered; values must be finite.

    The disk cache notices edits to the function's own file only, so a compiled function
    calls none from another file.
    """
    settings: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**settings)(function)


@cache
def announce_compiling() -> None:
    print("Compiling gridcomb's inner loops; later runs reuse them.", file=sys.stderr)


class on_compiling(event.Listener):
    """Calls `callback` whenever one of our functions misses the cache."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback = callback
        event.register("numba:compile", self)

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("gridcomb"):
            self.callback()

    def on_end(self, event: Any) -> None:
        pass


on_compiling(announce_compiling)
