"""Grid file, plan, tasks, Dask, and the Zarr store."""

PRELOAD = ("gridcomb.grid.preload",)  # the modules that worker processes import as they start
