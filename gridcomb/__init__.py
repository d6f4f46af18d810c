"""Does combining classifiers pay on your data, with which rule, and at how many samples?"""

from importlib import import_module
from typing import Any

from gridcomb.version import __version__

# Names load on first use, so that `gridcomb --help` pays for no numerical library.
_HOMES = {
    "AutoClassifier": "estimators.auto",
    "Cascade": "estimators.cascade",
    "CombinedClassifier": "estimators.combined",
    "Features": "estimators.features",
    "Grid": "grid.spec",
    "InputError": "errors",
    "Rule": "combiners.rule",
    "SVM": "estimators.svm",
    "cheapest_cascade": "runs.cascade",
    "combine": "grid.combine",
    "combiner": "combiners.table",
    "combiner_names": "combiners.table",
    "load_model": "models.file",
    "open_results": "runs.results",
    "open_run": "runs.run",
    "register_combiner": "combiners.table",
    "run": "grid.runner",
    "svm_path": "classifiers.svm.path",
}
__all__ = ["__version__", "analysis", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "analysis":
        return import_module("gridcomb.analysis")
    if name not in _HOMES:
        raise AttributeError(f"module 'gridcomb' has no attribute {name!r}")
    return getattr(import_module(f"gridcomb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
