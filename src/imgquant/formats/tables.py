"""Points from text tables, as spreadsheets and people really write them.

The layout (separator, decimal mark, title, header, which columns hold numbers) is read off the
first lines. Every later row must fit it: none is dropped, and a misfit is named.
"""

import contextlib
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError
from imgquant.model import Floats

SEPARATORS = ("\t", ";", "|", ",", " ")  # on a tie, the first
HEAD_ROWS = 500
CHUNK_ROWS = 10_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."}
NUMBER = re.compile(r"[-+\u2212]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a decimal mark, or thousands?
TOTAL = re.compile(r"(grand )?total|sum|gesamt", re.IGNORECASE)
DRESSED = re.compile(r"[-+(]?[$€£]? ?\d[\d.,' \u00a0\u202f]*[%$€£)]?")  # 1,234.5 or $3 or 40%


class Table(NamedTuple):
    """The numeric columns of a file."""

    points: Floats  # (rows, columns used)
    used: tuple[str, ...]
    left_out: tuple[str, ...] = ()  # the columns that hold text


class _Row(NamedTuple):
    line: int
    cells: list[str]


def parse_table(text: str, wanted: Sequence[str] | None = None) -> Table:
    """The numeric columns, or the `wanted` ones, given by name or by number from 0."""
    heads = {separator: _head(text, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda each: _explained(heads[each]))
    head = heads[separator]
    if not any(_explained(head)):
        list(islice(_rows(text, ","), HEAD_ROWS))  # say so if the quoting is to blame
        raise InputError("it has no column of plain numbers")
    width = Counter(len(row.cells) for row in reversed(head) if _numbers(row)).most_common(1)[0][0]
    start, header = _find_start(head, width, separator)
    body = head[start:]
    names = [name.strip() for name in header] + [""] * (width - len(header))
    labels = [name or str(column) for column, name in enumerate(names)]

    if wanted is None:
        kinds = [_kind(body, column) for column in range(width)]
        if header and not names[0] and width > 1 and _counts_rows(body):
            kinds[0] = "text"  # the row numbers that pandas and R write
        used = [column for column, kind in enumerate(kinds) if kind == "number"]
    else:
        kinds, used = ["skipped"] * width, choose_columns(names, wanted)
    if not (used and body):
        raise InputError("it has no column of plain numbers")
    reader = _Reader(names, _decimal_mark(body, used, separator))
    empty = [column for column, kind in enumerate(kinds) if kind == "empty"]
    rows, parts = islice(_rows(text, separator), start, None), []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        parts.append(reader.read(chunk, used))
        for column in empty:
            if _kind(chunk, column) == "number":
                reader.read(body, [column])
        last = chunk[-1]
    points = np.concatenate(parts)
    labelled = any(TOTAL.match(cell.strip()) for cell in last.cells)
    if labelled and np.allclose(points[:-1].sum(axis=0), points[-1], rtol=1e-3):
        raise InputError(f"line {last.line} is a row of totals, not a point; remove it")
    left_out = tuple(label for label, kind in zip(labels, kinds, strict=True) if kind == "text")
    return Table(points, tuple(labels[column] for column in used), left_out)


def choose_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The numbers of the columns that `--columns` asks for."""
    chosen = []
    for want in map(str.strip, wanted):
        matches = [n for n, name in enumerate(names) if name and name == want]
        matches = matches or [
            n for n, name in enumerate(names) if name and name.lower() == want.lower()
        ]
        if not matches and want in map(str, range(len(names))):
            matches = [int(want)]
        if len(matches) != 1:
            known = ", ".join(name or str(n) for n, name in enumerate(names[:20]))
            raise InputError(f"it has {len(matches) or 'no'} columns {want!r}, among {known}")
        chosen += matches
    return chosen


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """The rows that hold anything and are no comments."""
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    started, line = False, 0
    try:
        for cells in reader:
            if reader.line_num > line + 1 and _swallows_rows(cells, separator):
                raise csv.Error("a quote is not closed")
            first, line = line + 1, reader.line_num
            if "".join(cells).strip() and not (started and f"{cells[0]} ".startswith("# ")):
                started = started or (not cells[0].startswith("#") and any(map(_is_number, cells)))
                yield _Row(first, cells)
    except csv.Error as error:
        raise InputError(f"line {line + 1} is malformed: {error}") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell of several lines holds what look like rows of the table."""
    inner = (line for cell in cells for line in cell.split("\n")[1:] if separator in line)
    return any(any(map(_is_number, line.split(separator))) for line in inner)


def _head(text: str, separator: str) -> list[_Row]:
    rows: list[_Row] = []
    # An error may mean the wrong separator; if it is the right one, the full reading says so.
    with contextlib.suppress(InputError):
        rows.extend(islice(_rows(text[: 1 << 22], separator), HEAD_ROWS))
    return rows


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.strip()) is not None


def _numbers(row: _Row) -> list[str]:
    return [cell for cell in row.cells if _is_number(cell)]


def _explained(rows: list[_Row]) -> tuple[int, int]:
    """How well a separator does: the digits that end up in numbers, then how many numbers."""
    numbers = [cell for row in rows[-50:] for cell in _numbers(row)]
    return sum(map(str.isdigit, "".join(numbers))), len(numbers)


def _kind(rows: Sequence[_Row], column: int) -> str:
    """'number' if at least half of a column's values are, 'empty' if it has none, else 'text'."""
    cells = [row.cells[column].strip() for row in rows if column < len(row.cells)]
    cells = [cell for cell in cells if cell.lower() not in MISSING]
    # Dressed-up numbers count, so that they are refused by name instead of left out as text.
    numbers = sum(bool(NUMBER.fullmatch(cell) or _is_dressed(cell)) for cell in cells)
    return "empty" if not cells else "number" if 2 * numbers >= len(cells) else "text"


def _is_dressed(cell: str) -> bool:
    return bool(DRESSED.fullmatch(cell)) and not re.fullmatch(r"\d+\.\d\d?\.\d+(\.\d+)?", cell)


def _find_start(head: list[_Row], width: int, separator: str) -> tuple[int, list[str]]:
    """How many rows lie above the data, and the header among them, if any."""
    full = [row for row in head if len(row.cells) == width and _numbers(row)]
    numeric = [column for column in range(width) if _kind(full, column) == "number"]

    def values(row: _Row) -> list[str]:
        return [row.cells[column].strip() for column in numeric if column < len(row.cells)]

    def is_header(row: _Row) -> bool:
        names = values(row)[1:] if len(values(row)) > 1 and not values(row)[0] else values(row)
        wordy = all(name and not _is_number(name) for name in names)
        return (
            len(row.cells) == width and wordy and not all(name.lower() in MISSING for name in names)
        )

    def is_title(row: _Row) -> bool:
        first = row.cells[0].strip()
        alone = not "".join(row.cells[1:]).strip()
        short = len(row.cells) != width and (0 in numeric or not any(map(_is_number, values(row))))
        wordy = first.lower() not in MISSING and not _is_number(first)
        return first.startswith("#") or (
            wordy and (short or (alone and 0 in numeric and width > 1))
        )

    def is_data(row: _Row) -> bool:
        return len(row.cells) >= width and all(map(_is_number, values(row)))

    above = []
    for row in head:
        if is_data(row):
            break
        if row.cells[0].startswith("#"):  # NumPy writes its header as a comment
            cells = [row.cells[0].lstrip("# "), *row.cells[1:]]
            above.append(_Row(row.line, cells[not cells[0] :]))
        else:
            above.append(row)
    # The header opens the last paragraph of text; a second line like it is a row gone wrong.
    headers = [n for n, row in enumerate(above) if is_header(row)]
    while len(headers) > 1 and (
        above[headers[1]].line - above[headers[0]].line > headers[1] - headers[0]
        or head[headers[0]].cells[0].startswith("#")
    ):
        del headers[0]
    if headers and not any(len(_numbers(row)) == len(row.cells) for row in above[: headers[0]]):
        return headers[0] + 1, above[headers[0]].cells
    start = next((n for n, row in enumerate(head) if not is_title(row)), 0)
    one_name = start and separator == "," and len(head[start - 1].cells) == 1
    if one_name and all(re.fullmatch(r"-?\d+,\d+", ",".join(row.cells)) for row in head[start:]):
        raise InputError(
            f"line {head[start].line} may be two columns or one with a decimal comma; "
            "give each column a name, or use decimal points"
        )
    return start, []


def _counts_rows(rows: list[_Row]) -> bool:
    firsts = [row.cells[0].strip() for row in rows]
    return all(first.isdigit() for first in firsts) and len(set(firsts)) == len(firsts)


def _decimal_mark(rows: list[_Row], used: list[int], separator: str) -> str:
    cells = [(row.line, row.cells[c].strip()) for row in rows for c in used if c < len(row.cells)]
    marked = {
        mark: [each for each in cells if mark in each[1] and _is_number(each[1])] for mark in ".,"
    }
    mark = max(".,", key=lambda each: len(marked[each]))
    usual = "," if separator == ";" else "."
    if mark != usual and marked[mark] and all(GROUPED.fullmatch(cell) for _, cell in marked[mark]):
        line, cell = marked[mark][0]
        if mark == "," or any(_is_number(cell) and "." not in cell for _, cell in cells):
            raise InputError(
                f"line {line} has {cell!r}, whose {mark!r} may mark decimals or thousands; "
                "save the numbers without separators of thousands"
            )
    return mark if marked[mark] else ""


class _Reader:
    """Turns rows into numbers, or names the first cell that is none."""

    def __init__(self, names: list[str], mark: str) -> None:
        self.names, self.mark = names, mark

    def read(self, rows: Sequence[_Row], used: list[int]) -> Floats:
        width = len(self.names)
        for line, cells in rows:
            if len(cells) != width and ("".join(cells[width:]).strip() or len(cells) <= max(used)):
                lacking = f": {self._name(len(cells))} is missing" if len(cells) < width else ""
                raise InputError(f"line {line} has {len(cells)} columns, not {width}{lacking}")
        cells = [row.cells[column] for row in rows for column in used]
        joined = "\0".join(cells)
        self.mark = self.mark or next((mark for mark in ".," if mark in joined), "")
        if not any(odd in joined for odd in ("_", "." if self.mark == "," else ",")):
            try:
                plain = joined.replace(",", ".").replace("\u2212", "-").split("\0")
                values = np.array(list(map(float, plain))).reshape(len(rows), len(used))
                if np.isfinite(values).all():
                    return values
            except ValueError:
                pass
        place = next(n for n, cell in enumerate(cells) if not self._is_value(cell))
        cell = cells[place].strip()
        cause = f"{cell[:40]!r} is not a plain, finite number" if cell else "the value is missing"
        row, column = divmod(place, len(used))
        raise InputError(f"line {rows[row].line}, {self._name(used[column])}: {cause}")

    def _is_value(self, cell: str) -> bool:
        if (
            not _is_number(cell)
            or ("." if self.mark == "," else ",") in cell
            or cell != cell.strip("\x1c\x1d\x1e\x1f")
        ):
            return False
        return math.isfinite(float(cell.replace(",", ".").replace("\u2212", "-")))

    def _name(self, column: int) -> str:
        name = self.names[column]
        return f"column {name!r}" if name else f"column {column} (counting from 0)"
