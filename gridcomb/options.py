"""Checked, immutable settings: the base of every table in a grid or cluster file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gridcomb.errors import InputError, unknown

MAX_FILE_BYTES = 2**20


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Check `values`; the first fault becomes an InputError that starts with `where`."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise InputError(": ".join(filter(None, [where, *_describe(error)]))) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over 1 MB, which is too large for a file of settings")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _describe(error: ValidationError) -> tuple[str, str]:
    """The place and cause of the first fault. A union reports once for each of its types."""
    faults = error.errors()
    places = [_place(fault["loc"]) for fault in faults]
    place = max((p for p in places if p.startswith(places[0])), key=len)
    here = [fault for fault, p in zip(faults, places, strict=True) if p == place]
    if here[0]["type"] == "value_error":
        return place, str(here[0]["ctx"]["error"])
    if here[0]["type"] == "missing":
        return place, "is required"
    wanted = dict.fromkeys(fault["msg"].removeprefix("Input should be ") for fault in here)
    return place, f"expected {' or '.join(wanted)}, not {here[0]['input']!r:.60}"


def _place(location: tuple[int | str, ...]) -> str:
    types = {"int", "float", "str", "bool", "constrained-int", "constrained-float"}
    keys = [key for key in location if isinstance(key, str)]
    return ".".join(key for key in keys if key not in types and "[" not in key)
