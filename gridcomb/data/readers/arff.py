"""Weka's ARFF, dense or sparse, and KEEL's variant of it.

Dense rows are respelt as CSV, and read as any other table is.
"""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gridcomb.data.cells import category_of
from gridcomb.data.limits import check_shape, within
from gridcomb.data.readers.body import Form, read_body
from gridcomb.data.readers.files import count_lines
from gridcomb.data.table import Table
from gridcomb.errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,][^,]*")
_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^\s,]+)\s*(?:,|$)")
_DATA = re.compile(rb"^[ \t]*@data\b.*\n?", re.IGNORECASE | re.MULTILINE)
# A quoted cell, a comment, or the weight that may end a row.
_TO_RESPELL = re.compile(rf"""(?<![^\s,])(?:{_QUOTED})|(?<![^\s'"])%.*|,[ \t]*\{{[\d.]+\}}""")
_TYPES = ("numeric", "real", "integer", "string", "date")


def parse_arff(path: Path, text: bytes) -> Table:
    data = _DATA.search(text)
    if data is None:
        raise InputError(f"{path}: there is no @data line; the file is truncated or damaged")
    names, declared, outputs = _declarations(path, text[: data.start()].decode())
    first, body = count_lines(text[: data.end()]) + 1, text[data.end() :].decode()
    if re.match(r"(\s*%.*\n)*+\s*\{", body):
        table = _sparse(path, body, first, names, declared)
    else:
        rows = _TO_RESPELL.sub(_as_csv, body) if re.search("['\"%{]", body) else body
        top = re.sub(_QUOTED, "", rows[:100_000])
        delimiter = "," if "," in top or len(names) == 1 else " "
        table = read_body(path, rows.encode(), Form(delimiter, len(names), names, "."), first)
    last = len(names) - 1
    table = replace(
        table,
        nominal=frozenset(declared),
        outputs=tuple(names.index(name) for name in outputs if name in names),
        usual_label=last if last in declared else None,
    )
    _refuse_undeclared(table, declared)
    return table


def _unquoted(word: str) -> str:
    word = word.strip()
    quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "'\""
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if quoted else word


def _as_csv(match: re.Match[str]) -> str:
    return '"' + _unquoted(match[0]).replace('"', '""') + '"' if match[0][0] in "'\"" else ""


def _declarations(path: Path, header: str) -> tuple[list[str], dict[int, list[str]], list[str]]:
    """The attributes' names, the values of the nominal ones, and the names of KEEL's outputs."""
    names: list[str] = []
    declared, outputs = {}, []
    # A list of values may run over several lines.
    for found in re.finditer(r"^[ \t]*(@.*(?:\n(?![ \t]*[@%]).*)*)", header, re.MULTILINE):
        line = " ".join(found[1].split("\n")).strip()
        if line.lower().startswith("@output"):
            outputs = [_unquoted(name) for name in _VALUE.findall(line.partition(" ")[2])]
        elif line.lower().startswith("@attribute"):
            attribute = _ATTRIBUTE.match(line)
            kind = attribute[2] if attribute else ""
            if not attribute or not kind.lower().startswith(("{", *_TYPES)):
                number = header.count("\n", 0, found.start()) + 1
                raise InputError(
                    f"{path}, line {number}: expected a name and then {', '.join(_TYPES)} or "
                    f"{{values}}, not {line!r:.60}"
                )
            if kind.startswith("{"):
                values = _VALUE.findall(kind[1:].rpartition("}")[0])
                declared[len(names)] = [_unquoted(value) for value in values]
            names.append(_unquoted(attribute[1]).strip())
            within(path, columns=len(names))
    if not names:
        raise InputError(f"{path}: there is no @attribute line")
    return names, declared, outputs


def _sparse(
    path: Path, body: str, first: int, names: list[str], declared: dict[int, list[str]]
) -> Table:
    """Rows like {1 0.5, 4 yes}. What they omit is 0, or a nominal attribute's first value."""
    check_shape(path, body.count("{"), len(names))
    lines: list[int] = []
    cells: list[tuple[list[int], list[str]]] = [([], []) for _ in names]
    for number, line in enumerate(io.StringIO(body), first):
        if not (line := line.strip()) or line.startswith("%"):
            continue
        row = re.fullmatch(r"\{(.*?)\}(\s*,\s*\{[\d.]+\})?", line)
        pairs = _PAIR.findall(row[1]) if row and not _PAIR.sub("", row[1]).strip() else None
        if pairs is None or any(int(index) >= len(names) for index, _ in pairs):
            raise InputError(
                f"{path}, line {number}: expected {{index value, ...}} with indices below "
                f"{len(names):,}; the file is truncated or damaged"
            )
        for index, value in pairs:
            rows, values = cells[int(index)]
            rows.append(len(lines))
            values.append(_unquoted(value))
        lines.append(number)
    columns = {}
    for i, (rows, values) in enumerate(cells):
        try:
            column = np.zeros(len(lines))
            column[rows] = [float("nan" if value == "?" else value) for value in values]
        except ValueError:
            column = None
        if column is None or i in declared:
            column = np.full(len(lines), (declared.get(i) or ["0"])[0], object)
            column[rows] = values
        columns[i] = column
    return Table(str(path), pd.DataFrame(columns, copy=False), names, np.array(lines), ".")


def _refuse_undeclared(table: Table, declared: dict[int, list[str]]) -> None:
    """A value that its attribute lacks is a slip, or the end of a file that was cut off."""
    for i, values in declared.items():
        codes, distinct = table.columns[i].distinct
        known = {"", *(category_of(value).lower() for value in values)}
        for code, value in enumerate(distinct.tolist()):
            if (name := category_of(value)).lower() not in known:
                raise InputError(
                    f"{table.place(int(np.argmax(codes == code)))}, {table.title(i)}: "
                    f"{name!r:.40} is not among its declared values; correct it, or declare it"
                )
