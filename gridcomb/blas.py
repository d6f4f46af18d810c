"""One BLAS and OpenMP thread per task, since the bits of a sum change with the thread count."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController, get_cached_controller

from gridcomb.importing import import_lock

Limits = list[tuple[Any, int]]  # libraries, and the thread counts that they had
_lock = threading.Lock()
_users = 0
_process_limits: Limits = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit the libraries that are loaded now, and restore the caller's settings afterwards.

    Enter it after importing scikit-learn or any other package that brings a library of its own.
    """
    global _users
    with import_lock:
        import scipy.linalg  # noqa: F401

    per_thread, per_process = _libraries(get_cached_controller())
    with _lock:
        _users += 1
        _process_limits.extend(_limit(per_process))
    thread_limits = _limit(per_thread)
    try:
        yield
    finally:
        _restore(thread_limits)
        with _lock:
            _users -= 1
            if not _users:
                _restore(_process_limits)


@lru_cache(1)
def _libraries(controller: ThreadpoolController) -> tuple[list[Any], list[Any]]:
    """Those that keep a limit for each thread, and those that keep one for the process."""
    per_thread = [
        library
        for library in controller.lib_controllers
        if (library.internal_api in ("openmp", "mkl") and library.prefix != "vcomp")
        or (library.internal_api == "openblas" and library.threading_layer == "openmp")
    ]
    return per_thread, [one for one in controller.lib_controllers if one not in per_thread]


def _limit(libraries: list[Any]) -> Limits:
    before = [(library, count) for library in libraries if (count := library.num_threads) != 1]
    _set([(library, 1) for library, _ in before])
    return before


def _restore(limits: Limits) -> None:
    _set(limits[::-1])
    limits.clear()


def _set(limits: Limits) -> None:
    for library, count in limits:
        library.set_num_threads(count)
        # Or threadpoolctl would silently ignore every other thread from now on.
        OpenBLASController.clear_controlling_thread()
