"""What every worker needs, loaded once by the process that the workers fork from."""

import gc

gc.disable()  # imports make no garbage
try:
    import distributed  # noqa: F401
    import scipy.linalg  # noqa: F401
    import zarr  # noqa: F401
    from numba.core.registry import cpu_target

    import gridcomb.grid.execute
    import gridcomb.grid.tasks  # noqa: F401

    cpu_target.target_context.refresh()  # the first call of a compiled function waits for this
finally:
    gc.freeze()
    gc.enable()
