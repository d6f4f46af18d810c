"""How hot loops are compiled: on first use, cached on disk, and free of the GIL."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with numba. Floating-point sums may be reordered; values must be finite.

    The disk cache notices edits to the function's own file only, so a compiled function
    calls none from another file.
    """
    dispatcher: Any = numba.njit(function, nogil=True, fastmath=True, error_model="numpy")
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


class _OptionalCache(FunctionCache):
    """What `cache=True` gives, except that a full quota or an unreadable file fails no fit."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except OSError:
            with suppress(OSError):  # the index is written first, and may now name stale code
                Path(self._cache_file._index_path).unlink()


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
