"""CSV, TSV and white-space-separated text as a Table."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from gridcomb.data.cells import is_word, to_number
from gridcomb.data.dataset import Columns
from gridcomb.data.labels import folded
from gridcomb.data.readers import dialect
from gridcomb.data.readers.arrays import LABEL_NAMES
from gridcomb.data.readers.body import Form, read_body
from gridcomb.data.readers.dialect import Row, is_number
from gridcomb.data.readers.files import count_lines
from gridcomb.data.readers.header import has_header, without_title
from gridcomb.data.table import Table
from gridcomb.errors import InputError

_BLANK = b",;\t| \n"


def parse_table(
    path: Path,
    text: bytes,
    header: bool | None = None,
    decimal: str | None = None,
    like: Columns | None = None,
    delimiters: str = dialect.DELIMITERS,
) -> Table:
    return next(parse_batches(path, [text], header, decimal, like, delimiters))


def parse_batches(
    path: Path,
    pieces: Iterable[bytes],
    header: bool | None = None,
    decimal: str | None = None,
    like: Columns | None = None,
    delimiters: str = dialect.DELIMITERS,
) -> Iterator[Table]:
    """A table for each piece of a file. Pieces end where rows do, and the first shows the form."""
    text = next(pieces := iter(pieces))
    first = partial(_first, path, header=header, decimal=decimal, like=like, delimiters=delimiters)
    table, form = _with_single_tabs(text, first)
    yield table
    line, margin = 1, form.width - table.width
    for piece in pieces:
        line, text = line + count_lines(text), piece
        if body := list(islice(dialect.rows_of(path, text, form.delimiter, line), 200)):
            if form.decimal is None:
                form = form._replace(decimal=_decimal(path, text, body, form.delimiter, like))
            table = _with_single_tabs(text, partial(read_body, path, form=form, first=line))
            yield _without_margin(table, margin)


def _with_single_tabs(text: bytes, read: Any) -> Any:
    """Tabs doubled to align some rows count once, if nothing else gives the rows one length."""
    try:
        return read(text)
    except InputError:
        if b"\t\t" in text:
            with suppress(InputError):
                return read(re.sub(rb"\t\t+", b"\t", text))
        raise


def _first(
    path: Path,
    text: bytes,
    header: bool | None,
    decimal: str | None,
    like: Columns | None,
    delimiters: str,
) -> tuple[Table, Form]:
    delimiter, rows = dialect.first_rows(path, text, delimiters)
    rows = without_title(rows, delimiter)
    if header is None:
        header = has_header(rows, like)
    if header is None:
        odd = [cell for cell in rows[0].cells[:-1] if not is_number(cell)]
        raise InputError(
            f"{path}, line {rows[0].line}: cannot tell whether this is a header or a sample"
            + (f", in which {odd[-1]!r:.40} is not a number" if odd else "")
            + "; set `header` to true or false (--header, --no-header)"
        )
    decimal = decimal or _decimal(path, text, rows[header:], delimiter, like)
    return _read(path, text, delimiter, rows, header, decimal, like)


def _decimal(
    path: Path, text: bytes, body: list[Row], delimiter: str, like: Columns | None
) -> str | None:
    try:
        return dialect.decimal_mark(path, text, body, delimiter)
    except InputError:
        if like is None or like.decimal is None:
            raise
        return like.decimal


def parse_outputs(path: Path, text: bytes) -> Table:
    """A model's probabilities. A first row of whole numbers, all different, names the classes."""
    delimiter, rows = dialect.first_rows(path, text)
    rows = without_title(rows, delimiter)
    first, *body = (row.cells[not rows[0].cells[0] :] for row in rows)  # less pandas's index
    values = {to_number(cell.replace(",", "."), ".") for cell in first}
    classes = len(values) == len(first) > 1 and all(value.is_integer() for value in values)
    if classes and values == {0, 1}:
        # This is a row of probabilities too. A wrong call shows when the labels are counted.
        classes = first == ["0", "1"] and first not in body and first[::-1] not in body
    return parse_table(path, text, classes or bool(has_header(rows, None)))


def parse_column(path: Path, text: bytes, spaces: bool) -> Table:
    """A file of labels or groups. Unless `spaces` may separate columns, they are part of a name.

    A wrong call on the header cannot pass unseen here, since the count would then be off.
    """
    delimiters = dialect.DELIMITERS if spaces or _has_ids(text) else dialect.DELIMITERS.strip(" ")
    delimiter, rows = dialect.first_rows(path, text, delimiters)
    rows = without_title(rows, delimiter)
    if dialect.usual_width(rows) == 1:
        lead = _lead([row.cells[0] for row in dialect.rows_of(path, text, delimiter)])
        header, rows = lead > 0, rows[max(0, lead - 1) :]
    else:
        header = bool(has_header(rows, None))
    return _read(path, text, delimiter, rows, header, None, None)[0]


def _has_ids(text: bytes) -> bool:
    """Whether lines are like `7.png cat`: two words, of which the first never recurs."""
    lines = [line.split() for line in text[:20_000].splitlines()[:-1]]
    return all(len(words) == 2 for words in lines) and len({w[0] for w in lines}) == len(lines) > 5


def _lead(cells: list[str]) -> int:
    """How many cells of a column are its title and header: words at the top that never recur."""
    counts = Counter(map(folded, cells))
    named = int(cells[0].lower() in (*LABEL_NAMES, "group", "groups"))
    # Where most words come once, such as one patient to a row, only a usual name is a header.
    if is_word(cells[-1]) and 2 * len(counts) > len(cells) + 6:
        return named
    top = enumerate(cells[:6])
    return next((i for i, cell in top if counts[folded(cell)] > 1 or not is_word(cell)), named)


def _read(
    path: Path,
    text: bytes,
    delimiter: str,
    rows: list[Row],
    header: bool,
    decimal: str | None,
    like: Columns | None,
) -> tuple[Table, Form]:
    body = rows[header:]
    if not body:
        raise InputError(f"{path}: there are no samples below the header")
    width, names = dialect.usual_width(body), None
    if header:
        names = rows[0].cells
        leading = [row.cells[0] for row in body]
        worded = all(map(is_word, leading)) and is_number(body[0].cells[-1])
        if len(names) == width - 1 and len(body) > 2 and (worded or len(set(leading)) == len(body)):
            names = ["", *names]  # R leaves its column of row names unnamed
        if max(rows[0].raw, len(names)) < width:
            raise InputError(
                f"{path}, line {body[0].line}: {width} cells, but the header has {len(names)}"
            )
        width = max(width, len(names))
        names = names + [""] * (width - len(names))
    elif like and width < (raw := min(row.raw for row in body)) <= like.count:
        width = raw  # the last columns are empty so far
    form = Form(delimiter, width, names, decimal)
    table = read_body(path, text, form, start=body[0].line)
    # A sheet's table may start a few columns in. In a later file those may be holes instead.
    most, margin = width - (like.count if like and not names else 1), 0
    while margin < most and not any("".join(row.cells[: margin + 1]) for row in rows):
        if table.frame[margin].notna().any():
            break
        margin += 1
    notes = []
    if any(line.strip(_BLANK) for line in islice(io.BytesIO(text), rows[0].line - 1)):
        notes.append(f"The lines above line {rows[0].line} of {path.name} were skipped.")
    between = islice(io.BytesIO(text), rows[0].line, body[0].line - 1)
    if header and any(line.strip(_BLANK) for line in between) and "\n" not in "".join(names or ()):
        notes.append(f"The line of words below the header of {path.name} was skipped.")
    if header and 2 * rows[0].numbers > width:
        notes.append(f"Line {rows[0].line} of {path.name} was read as a header of numbers.")
    return _without_margin(replace(table, notes=tuple(notes)), margin), form


def _without_margin(table: Table, margin: int) -> Table:
    if not margin:
        return table
    names = table.names and table.names[margin:]
    return replace(table, frame=table.frame.iloc[:, margin:], names=names)
