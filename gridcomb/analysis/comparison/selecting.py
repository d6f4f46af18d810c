"""xarray objects on which `sel(method="mean")` selects along the dimension `method`.

xarray's own `sel` takes that keyword as a way to match inexactly, and silently selects nothing.
"""

from typing import Any

import xarray as xr


class _SelectsMethods:
    __slots__ = ()

    def sel(self, indexers: Any = None, method: Any = None, **others: Any) -> Any:
        if method is None or "method" not in self.dims:  # type: ignore[attr-defined]
            return super().sel(indexers, method, **others)  # type: ignore[misc]
        options = {key: others.pop(key) for key in ("tolerance", "drop") if key in others}
        return super().sel({**(indexers or {}), **others, "method": method}, **options)  # type: ignore[misc]


class ByMethod(_SelectsMethods, xr.DataArray):  # type: ignore[misc]
    __slots__ = ()


class Comparison(_SelectsMethods, xr.Dataset):  # type: ignore[misc]
    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if isinstance(found, xr.DataArray):
            found.__class__ = ByMethod  # a new array would not share its attributes with ours
        return found
