"""Fitted objects as JSON plus arrays: what run stores and model files hold in place of pickles."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from gridcomb.errors import InputError

_BUILDERS: dict[str, Callable[..., Any]] = {}
_NAMES: dict[Any, str] = {}


def packable[Builder: Callable[..., Any]](name: str) -> Callable[[Builder], Builder]:
    """Store a dataclass or an Options class under `name`. That and its fields are file format.

    The class may move or be renamed, and may gain fields that have defaults. For any other
    change it takes a new name, and the old one goes to a function of the old fields.
    """

    def register(builder: Builder) -> Builder:
        _BUILDERS[name], _NAMES[builder] = builder, name
        return builder

    return register


def pack(value: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """A JSON tree for `value`, and the arrays that it refers to, named by their place in it."""
    arrays: dict[str, np.ndarray] = {}

    def each(items: Mapping[str, Any], path: str) -> dict[str, Any]:
        return {
            key: walk(item, f"{path}.{key if key.isascii() and key.isidentifier() else i}")
            for i, (key, item) in enumerate(items.items())
        }

    def walk(item: Any, path: str) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, str | int | float):
            return item
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            arrays[path[1:] or "value"] = item
            return {"array": path[1:] or "value"}
        if isinstance(item, np.ndarray) and item.dtype.kind == "U":
            return {"text": item.tolist()}
        if isinstance(item, list | tuple):
            packed = [walk(part, f"{path}.{i}") for i, part in enumerate(item)]
            return packed if isinstance(item, list) else {"tuple": packed}
        if isinstance(item, dict) and all(isinstance(key, str) for key in item):
            return {"dict": each(item, path)}
        if type(item) in _NAMES:
            names = [f.name for f in fields(item)] if is_dataclass(item) else vars(item)
            parts = {name: getattr(item, name) for name in names}
            return {"type": _NAMES[type(item)], "fields": each(parts, path)}
        raise InputError(f"a {type(item).__name__} cannot be stored as arrays and JSON")

    return walk(value, ""), arrays


def unpack(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `pack`. It builds only `packable` classes, and imports nothing."""
    match tree:
        case list():
            return [unpack(part, arrays) for part in tree]
        case {"array": name}:
            return arrays[name]
        case {"text": text}:
            return np.array(text, dtype=str)
        case {"tuple": parts}:
            return tuple(unpack(parts, arrays))
        case {"dict": items}:
            return {key: unpack(item, arrays) for key, item in items.items()}
        case {"type": name, "fields": items}:
            return _BUILDERS[name](**unpack({"dict": items}, arrays))
    return tree
