"""Removing what a run's current grid does not use."""

import os

from gridcomb.store.folder import ARTIFACTS, SCRATCH, Store
from gridcomb.store.index import Index


def clean(folder: str | os.PathLike[str], dry_run: bool = False) -> tuple[int, int]:
    """The number of artifacts removed, and their bytes. Files of the user's own are left."""
    store = Store(folder)
    used = set(Index.read(store).artifacts)
    unused = [f"{ARTIFACTS}/{key}" for key in store.names(ARTIFACTS) - used if len(key) == 64]
    names = unused + [f"{SCRATCH}/{name}" for name in store.names(SCRATCH)]
    size = sum(store.fs.du(store.path(name)) for name in names)
    for name in [] if dry_run else names:
        store.remove(name)
    return len(unused), size
