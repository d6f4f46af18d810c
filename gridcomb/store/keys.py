"""Artifact keys: the SHA-256 of a canonical recipe, users' own code included."""

import dis
import hashlib
import json
import sys
import sysconfig
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gridcomb.packing import pack

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def key_of(*recipe: Any) -> str:
    """`recipe` holds JSON values only; other things go through `fingerprint` first."""
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()


def digest(*arrays: np.ndarray | None) -> str:
    sha = hashlib.sha256()
    for array in arrays:
        sha.update(repr(None if array is None else (array.dtype.str, array.shape)).encode())
        sha.update(b"" if array is None else np.ascontiguousarray(array).view(np.uint8).data)
    return sha.hexdigest()


def content_key(value: Any) -> str:
    """For anything that can be packed."""
    tree, arrays = pack(value)
    return key_of(json.dumps(tree), digest(*arrays.values()))


def fingerprint(value: Any) -> str:
    """A key that changes when `value` would behave differently.

    Installed libraries count by name and version. Other code counts by its bytecode, with the
    globals, closures and modules that it uses.
    """
    return key_of(_Describer().describe(value))


def own_modules(value: Any) -> set[str]:
    """The user's own modules, whose code `value` runs."""
    describer = _Describer()
    describer.describe(value)
    seen = [item for _, item in describer.seen.values()]
    names = {item.__name__ for item in seen if isinstance(item, ModuleType)}
    names |= {item.__module__ for item in seen if isinstance(item, FunctionType | type)}
    return {name for name in names if name and name != "__main__" and not _release(name)}


class _Describer:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, Any]] = {}  # holds the objects, so that ids stay unique

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, bytes | complex | np.generic | Path):
            return repr(value)
        if isinstance(value, np.ndarray):
            return self.describe(value.tolist()) if value.dtype.hasobject else digest(value)
        if isinstance(value, set | frozenset):
            return sorted(map(fingerprint, value))
        if isinstance(value, tuple):
            return [self.describe(item) for item in value]
        if id(value) in self.seen:
            return ["again", self.seen[id(value)][0]]
        self.seen[id(value)] = len(self.seen), value
        if isinstance(value, list):
            return [self.describe(item) for item in value]
        if isinstance(value, Mapping):
            return [[self.describe(key), self.describe(item)] for key, item in value.items()]
        return self._object(value)

    def _object(self, value: Any) -> Any:
        match value:
            case ModuleType():
                return _release(value.__name__) or self._namespace(vars(value))
            case CodeType():
                return [value.co_code.hex(), value.co_names, self.describe(value.co_consts)]
            case FunctionType():
                return self._function(value)
            case MethodType():
                return self.describe((value.__func__, value.__self__))
            case partial():
                return self.describe((value.func, value.args, value.keywords))
            case staticmethod() | classmethod():
                return self.describe(value.__func__)
            case property():
                return self.describe(value.fget)
            case type():
                if release := _release(value.__module__):
                    return [value.__qualname__, release]
                return [self.describe(value.__bases__), self._namespace(vars(value))]
        if hasattr(value, "py_func"):  # compiled by numba
            return self.describe(value.py_func)
        try:
            reduced = value.__reduce_ex__(4)  # what pickling would carry to a worker
        except Exception:
            return self.describe((type(value), getattr(value, "__wrapped__", None)))
        if isinstance(reduced, str):
            return [reduced, self.describe(getattr(value, "__wrapped__", None))]
        return self.describe((*reduced[:3], *(list(items or ()) for items in reduced[3:5])))

    def _namespace(self, names: Mapping[str, Any]) -> Any:
        code = FunctionType | staticmethod | classmethod | property
        return [
            [name, self.describe(item)]
            for name, item in sorted(names.items())
            if isinstance(item, code) or not name.startswith(("__", "_abc_"))
        ]

    def _function(self, function: FunctionType) -> Any:
        cells = []
        for cell in function.__closure__ or ():
            try:
                cells.append(cell.cell_contents)
            except ValueError:  # not yet assigned
                cells.append(None)
        if release := _release(function.__globals__.get("__name__", "__main__")):
            # A library's decorator may hold the user's function.
            inner = tuple(cell for cell in cells if isinstance(cell, FunctionType))
            return [function.__qualname__, release, self.describe(inner)]
        steps = _instructions(function.__code__)
        names = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
        used = tuple(function.__globals__.get(name) for name in names)
        imports = tuple(_imported(step.argval) for step in steps if step.opname == "IMPORT_NAME")
        defaults = function.__defaults__, function.__kwdefaults__
        return self.describe((function.__code__, defaults, tuple(cells), used, imports))


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = (const for const in code.co_consts if isinstance(const, CodeType))
    return [*dis.get_instructions(code), *(step for one in inner for step in _instructions(one))]


def _imported(name: str) -> Any:
    """A module that a function imports when it runs: the source, if it is the user's own."""
    try:
        origin = getattr(find_spec(name), "origin", None) or ""
    except ImportError, ValueError:
        return name
    return name if _installed(origin) else Path(origin).read_bytes()


def _installed(file: str) -> bool:
    packaged = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return bool(packaged) or file.startswith(_STANDARD_LIBRARY) or not Path(file).is_file()


def _release(module: str) -> list[str] | None:
    """The name and version of an installed library's module; None for the user's own code."""
    top = module.partition(".")[0]
    if top == "gridcomb" or top in sys.stdlib_module_names - {"__main__"}:
        return [module]
    package = sys.modules.get(top)
    file = getattr(package, "__file__", None) or ""
    if top != "__main__" and Path(file).is_file() and _installed(file):
        # A package of the user's own can be installed anew under the same version.
        source = getattr(sys.modules.get(module), "__file__", None) or file
        content = hashlib.sha256(Path(source).read_bytes()).hexdigest()
        return [module, str(getattr(package, "__version__", "")), content]
    return None
