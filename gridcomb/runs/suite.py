"""A stored suite: a folder with an ordinary run for each data set, and their joint results."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ValidationError

from gridcomb.errors import InputError
from gridcomb.store.folder import Store
from gridcomb.store.index import FORMAT_VERSION, Header, check_format
from gridcomb.store.keys import key_of

if TYPE_CHECKING:
    import xarray as xr

SUITE = "gridcomb-suite.json"


class SuiteEntry(BaseModel):
    counts: list[int] = []  # what the suite's training sizes come to on this set
    recipe: str = ""  # of its run
    refusal: str = ""  # why it could not be planned


class SuiteIndex(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    sizes: list[int | float]
    sets: dict[str, SuiteEntry]

    @property
    def recipe(self) -> str:
        return key_of(self.model_dump())

    def write(self, store: Store) -> None:
        store.put_file(SUITE, self.model_dump_json().encode())

    @classmethod
    def read(cls, store: Store) -> Self:
        text = store.get_file(SUITE)
        with suppress(ValidationError):
            check_format(Header.model_validate_json(text).format_version, store.address)
            return cls.model_validate_json(text)
        raise InputError(f"{store.address}/{SUITE} is damaged; run the suite again to rebuild it")

    def results(self, each: Mapping[str, xr.Dataset]) -> xr.Dataset:
        """From the results of the sets that have a run."""
        from gridcomb.analysis.suites import merged

        counts = {name: entry.counts for name, entry in self.sets.items()}
        whole = merged({name: each.get(name) for name in self.sets}, self.sizes, counts)
        failures = [
            f"{name}: {entry.refusal}" for name, entry in self.sets.items() if entry.refusal
        ]
        failures += [
            f"{name}: {cause}" for name, one in each.items() for cause in one.attrs["failures"]
        ]
        tallies = "fits_computed", "fits_reused", "missing"
        return whole.assign_attrs(
            {key: sum(one.attrs[key] for one in each.values()) for key in tallies},
            name=self.name,
            data=f"{self.name}: {len(self.sets):,} data sets",
            recipe=self.recipe,
            failures=failures,
        )


def store_of_set(suite: Store, name: str) -> Store:
    return Store(f"{suite.address}/{name}")
