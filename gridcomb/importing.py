"""Late imports: of slow libraries, and of the user's own code, named by its import path."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gridcomb.errors import InputError

# scikit-learn's and SciPy's modules import each other, so two threads that are the first to need
# them can be handed a half-made one.
import_lock = threading.RLock()
_loaded: set[str] = set()


def is_import_path(name: Any) -> bool:
    return isinstance(name, str) and ("." in name or ":" in name)


def imported(path: str) -> Any:
    """What `module.name` or `module:name` stands for."""
    try:
        return resolve_name(path)
    except Exception as error:  # the module's own code may raise anything
        raise InputError(f"cannot import {path!r}: {type(error).__name__}: {error}") from None


@contextmanager
def importing_from(*folders: Path) -> Iterator[None]:
    """Find modules in these folders too. They are read afresh each time, so that edits count."""
    for name in _loaded:
        sys.modules.pop(name, None)
    _loaded.clear()
    added = [str(folder) for folder in folders if str(folder) not in sys.path]
    before = set(sys.modules)
    sys.path += added  # last, so that a file there shadows no library
    invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]
        for name in sys.modules.keys() - before:
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            depth = name.count(".") + (file.stem == "__init__")
            if depth < len(file.parents) and str(file.parents[depth]) in added:
                _loaded.add(name)
