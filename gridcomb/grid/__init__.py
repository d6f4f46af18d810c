"""Grid file, plan, tasks, Dask, and the Zarr store."""
