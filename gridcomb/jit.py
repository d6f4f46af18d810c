"""How hot loops are compiled: on first use, cached on disk, and free of the GIL."""

import sys
from collections.abc import Callable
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


class _Notice(event.Listener):
    """Explains the pause, once, when one of our functions misses the cache."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith("gridcomb"):
            self.given = True
            print("Compiling gridcomb's inner loops; later runs reuse them.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())
