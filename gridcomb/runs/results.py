"""Saving and opening `results.zarr`."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from gridcomb.errors import InputError
from gridcomb.runs import format1
from gridcomb.runs.suite import SUITE, SuiteIndex, store_of_set
from gridcomb.runs.variables import CELL
from gridcomb.store.folder import INDEX, RESULTS, Store
from gridcomb.store.index import Index, check_format
from gridcomb.store.keys import digest, key_of

if TYPE_CHECKING:
    import xarray as xr

METADATA = ".zmetadata"


def open_results(folder: str | os.PathLike[str]) -> xr.Dataset:
    """A run's results, in memory. An unfinished run gives what it has, and NaN for the rest."""
    store = Store(folder)
    if store.root.endswith(RESULTS):
        store = Store(store.address.removesuffix(RESULTS) or ".")
    names = store.names()
    if SUITE in names:
        return _open_suite(store)
    if INDEX not in names and RESULTS in names:  # results that were passed on without their run
        if (results := _load(store)) is None:
            raise InputError(f"{store.address}/{RESULTS} is damaged")
        return results
    index = Index.read(store)
    if (results := current_results(store, index.recipe)) is not None:
        return results
    from gridcomb.runs.scoring import score

    return score(store, index)


def _open_suite(store: Store) -> xr.Dataset:
    index = SuiteIndex.read(store)
    if (results := current_results(store, index.recipe)) is not None:
        return results
    each = {}
    for name, entry in index.sets.items():
        if not entry.refusal and INDEX in (own := store_of_set(store, name)).names():
            each[name] = open_results(own.address)
            if each[name].attrs["recipe"] != entry.recipe:  # it has been run apart since
                del each[name]
    return index.results(each)


def current_results(store: Store, recipe: str) -> xr.Dataset | None:
    """The saved results, if they are whole and belong to this grid."""
    results = _load(store)
    if results is None or results.attrs["recipe"] != recipe:
        return None
    return None if results.attrs["missing"] else results


def save_results(store: Store, results: xr.Dataset) -> None:
    # Format 2 with consolidated metadata is the one that xarray opens without a warning.
    files: Any = {}
    results = results.drop_encoding().assign_attrs(checksum=_checksum(results))
    results.to_zarr(files, zarr_format=2, consolidated=True, write_empty_chunks=True)
    last = sorted(files, key=lambda path: path == METADATA)
    store.remove(RESULTS)
    store.put_folder(RESULTS, {path: files[path].to_bytes() for path in last})


def _load(store: Store) -> xr.Dataset | None:
    import xarray as xr
    from zarr.buffer.cpu import Buffer

    try:
        paths, root = store.fs.find(store.path(RESULTS)), store.path(RESULTS, "")
        files = {p.removeprefix(root): Buffer.from_bytes(store.fs.cat_file(p)) for p in paths}
        results = xr.open_zarr(files, chunks=None, zarr_format=2, consolidated=True).load()
        version, checksum = results.attrs["format_version"], results.attrs.pop("checksum")
        whole = checksum == _checksum(results)
    except Exception:  # damage can surface as any error, from any codec
        return None
    if whole or INDEX not in store.names():  # beside an index that we can read, it is damage
        check_format(version, store.address)
    if not whole:
        return None
    results = _with_object_names(results.drop_encoding())
    old = "score" not in results and set(CELL) | {"inputs"} <= set(results.dims)
    return format1.upgraded(results) if old else results


def _with_object_names(results: xr.Dataset) -> xr.Dataset:
    """As `run` gives them. NumPy's own strings have no NaN, so `idxmin` fails along them."""
    texts = {n: v.to_base_variable() for n, v in results.variables.items() if v.dtype.kind == "T"}
    return results.assign({n: v.copy(data=v.values.astype(object)) for n, v in texts.items()})


def _checksum(results: xr.Dataset) -> str:
    def content(variable: xr.Variable) -> Any:
        values = variable.values
        return values.tolist() if values.dtype.kind in "OUT" else digest(values)

    variables = {name: [v.dims, v.attrs, content(v)] for name, v in results.variables.items()}
    return key_of(json.dumps(results.attrs, sort_keys=True), variables)
