"""A sheet of an Excel workbook. As text it gets the same care for titles and headers as CSV."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gridcomb.data.dataset import Columns
from gridcomb.data.limits import check_shape, within
from gridcomb.data.readers.delimited import parse_table
from gridcomb.data.readers.files import DAMAGE, unreadable
from gridcomb.data.table import Table
from gridcomb.errors import InputError, unknown

_ROW = re.compile(rb'row r="(\d{1,12})"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,7})\d')


def read_workbook(
    path: Path, sheet: str | None, header: bool | None, decimal: str | None, like: Columns | None
) -> Table:
    """The sheet of that name, or else the visible one with the most cells."""
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            names = [
                one.name
                for one in book.sheets_metadata
                if one.typ == SheetTypeEnum.WorkSheet and one.visible == SheetVisibleEnum.Visible
            ]
            if sheet in book.sheet_names:
                names = [sheet]
            elif sheet is not None and like is None:
                raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            sheets = [one for one in sheets if one.height]
            if not sheets:
                raise InputError(f"{path}: there are no rows in this file")
            chosen = max(sheets, key=lambda one: one.height * one.width)
            rows = chosen.to_python(skip_empty_area=False)
    except (*DAMAGE, CalamineError) as error:
        raise unreadable(path, error) from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    # Cells that are numbers were written with a point, whatever the workbook shows.
    numeric = any(type(cell) is float and cell % 1 for row in rows[:200] for cell in row)
    table = parse_table(
        path, text.getvalue().encode(), header, "." if numeric else decimal, like, "\t"
    )
    if len(sheets) == 1:
        return table
    note = f"The largest of {len(sheets)} sheets, {chosen.name!r}, was read; `sheet` names another."
    return replace(table, notes=(note, *table.notes))


def _cell(value: Any) -> Any:
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return " ".join(value.split()) if type(value) is str else value


def _check_size(path: Path) -> None:
    """A sheet is held as a rectangle, so one cell in a far corner would fill the memory."""
    within(path, bytes=path.stat().st_size)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        within(path, bytes=sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            rows, columns, piece = 0, 26, b""
            with archive.open(name) as member:
                while chunk := member.read(2**22):
                    piece = piece[-30:] + chunk
                    rows = max([rows, *map(int, _ROW.findall(piece))])
                    columns = max([columns, *map(_number, set(_FAR_COLUMN.findall(piece)))])
                    check_shape(path, rows, columns)


def _number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
