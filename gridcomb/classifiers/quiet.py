"""scikit-learn's advice on its own settings is of no use to those who cannot reach them."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from gridcomb.blas import one_blas_thread
from gridcomb.importing import import_lock

_lock = threading.Lock()
_users = 0
_filters = ExitStack()


@contextmanager
def quiet_fit() -> Iterator[None]:
    """Fit on one thread, without checks of settings or warnings of a deliberate early stop.

    Warning filters belong to the process, so threads share them, and the last restores them.
    """
    global _users
    with import_lock:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

    with _lock:
        if not _users:
            _filters.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
        _users += 1
    try:
        with one_blas_thread(), config_context(skip_parameter_validation=True, assume_finite=True):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _filters.close()
