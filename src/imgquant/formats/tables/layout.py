"""The layout of a text table, read off its first rows: separator, titles, header, column kinds."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from imgquant.errors import InputError, option
from imgquant.formats.tables.cells import (
    DATE_OR_VERSION,
    FORMATTED_NUMBER,
    MISSING,
    WITH_UNIT,
    is_number,
    is_quantity,
)
from imgquant.formats.tables.rows import Row, split_rows

SEPARATORS = ("\t", ";", "|", ",", " ")  # If several fit equally well, the first wins.
# A first row of numbers in this range, at most this far apart, may be a header of years.
YEAR_RANGE = (1800, 2200)
MAX_YEAR_STEP = 10
# The layout is inferred from the head of the table, which ends at either of these limits.
HEAD_ROWS = 500
HEAD_CHARACTERS = 1 << 22
LABEL_COLUMN = "cluster"  # the name under which we write labels


class Layout(NamedTuple):
    separator: str
    start: int  # the number of rows above the data
    names: list[str]  # one per column; empty where there is none
    body: list[Row]  # the first rows of data


def find_layout(text: str, has_header: bool | None) -> Layout:
    """Infer a table's layout. `has_header` says whether a first row of numbers is a header."""
    heads = {separator: _head(text, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda each: _separator_score(heads[each], each))
    head = heads[separator]
    if not any(row.numbers for row in head):
        list(islice(split_rows(text, ","), HEAD_ROWS))  # This raises if bad quoting is the cause.
        raise InputError("it has no column of plain numbers")
    preamble = _Preamble(head)
    start, header = preamble.header() or (preamble.titles(), [])
    if not header and (_has_numeric_header(head[start:]) if has_header is None else has_header):
        start, header = start + 1, head[start].cells
    one_name = not header and start and separator == "," and len(head[start - 1].cells) == 1
    if one_name and all(re.fullmatch(r"-?\d+,\d+", ",".join(row.cells)) for row in head[start:]):
        raise InputError(
            f"line {head[start - 1].line + 1} may be two columns or one with a decimal comma; "
            "give each column a name, or use decimal points"
        )
    names = [name.strip() for name in header] + [""] * (preamble.width - len(header))
    return Layout(separator, start, names, head[start:])


def column_kind(some: Sequence[Row], column: int) -> str:
    """'number' if at least half of a column's values are, 'empty' if it has none, else 'text'."""
    cells = [row.cells[column].strip() for row in some if column < len(row.cells)]
    cells = [cell for cell in cells if cell.lower() not in MISSING]
    # Formatted numbers such as 1,234.5 count too. Their column then gets an error that names the
    # cell, and is not silently left out as text.
    numbers = sum(
        is_number(c)
        or bool(
            (FORMATTED_NUMBER.fullmatch(c) or WITH_UNIT.fullmatch(c))
            and not DATE_OR_VERSION.fullmatch(c)
        )
        for c in cells
    )
    return "empty" if not cells else "number" if 2 * numbers >= len(cells) else "text"


def unit_of(some: Sequence[Row], column: int) -> tuple[str, str]:
    """The most common prefix (a currency) and suffix (a currency or unit) of a column's numbers."""
    cells = (row.cells[column].strip() for row in some if column < len(row.cells))
    matches = filter(None, map(WITH_UNIT.fullmatch, cells))
    units = Counter((match[2], match[4] or match[5] or "") for match in matches)
    return units.most_common(1)[0][0] if units else ("", "")


def numbers_rows(some: Sequence[Row]) -> bool:
    """Whether the first column could be the row numbers that pandas and R write."""
    firsts = [row.cells[0].strip() for row in some]
    return all(first.isdigit() for first in firsts) and len(set(firsts)) == len(firsts)


def label_column(found: Layout) -> int | None:
    """The column that holds the labels of an earlier run, if there is one beside others."""
    if LABEL_COLUMN not in found.names or len(found.names) == 1:
        return None
    column = found.names.index(LABEL_COLUMN)
    cells = (row.cells[column].strip() for row in found.body if column < len(row.cells))
    return column if all(cell.isdigit() or not cell for cell in cells) else None


def _has_numeric_header(some: list[Row]) -> bool:
    """Whether a first row of numbers is a header, which we assume only for a series of years.

    Another series of integers above mostly fractional data is ambiguous, and raises an error.
    """
    values = [[float(_plain(cell)) for cell in row.cells if is_number(cell)] for row in some]
    first, rest = values[0] if values else [], [value for row in values[1:] for value in row]
    steps = {after - before for before, after in pairwise(first)}
    series = all(map(float.is_integer, first)) and (min(steps, default=1) > 0 or max(steps) < 0)
    if not (first and series and len(values) > 2 and rest):
        return False

    def mostly(holds: Callable[[float], bool]) -> bool:
        return 2 * sum(map(holds, rest)) > len(rest)

    years = all(YEAR_RANGE[0] <= value <= YEAR_RANGE[1] for value in first) and mostly(
        lambda value: not YEAR_RANGE[0] <= value <= YEAR_RANGE[1]
    )
    if years and len(first) > 1 and max(map(abs, steps)) <= MAX_YEAR_STEP:
        return True
    even = len(steps) == 1 and (len(first) > 2 or first == [0, 1])
    if (years or even) and mostly(lambda value: not value.is_integer()):
        raise InputError(
            f"line {some[0].line} may be a header made of numbers, or a point; "
            f"say which with {option('header', 'yes')} or {option('header', 'no')}"
        )
    return False


def _plain(number: str) -> str:
    return number.strip().replace(",", ".").replace("\u2212", "-")


def _head(text: str, separator: str) -> list[Row]:
    head: list[Row] = []
    # An error here may only mean that this is the wrong separator. If it is the right one, the
    # error is raised again when the whole table is read.
    with contextlib.suppress(InputError):
        head.extend(islice(split_rows(text[:HEAD_CHARACTERS], separator), HEAD_ROWS))
    return head


def _usual_width(head: list[Row]) -> int:
    """The most common number of cells among the rows that hold numbers."""
    widths = Counter(len(row.cells) for row in reversed(head) if row.numbers)
    return widths.most_common(1)[0][0] if widths else 0


def _separator_score(head: list[Row], separator: str) -> tuple[bool, bool, bool, int]:
    """A sort key for how well a separator explains a table, with the strongest evidence first.

    The separator should split most rows into equally many cells, split a header to match, and not
    be a mere space in text. The last criterion is how many digits end up in valid numbers.
    """
    width = _usual_width(head)
    full = [row for row in head[-50:] if len(row.cells) == width and row.numbers]
    digits = sum(character.isdigit() for row in full for character in "".join(row.numbers))
    with_digits = [row for row in head[-50:] if any(map(str.isdigit, "".join(row.cells)))]
    splits = width > 1 and 2 * len(full) >= len(with_digits)
    textual = takewhile(lambda row: not any(cell[:1].isdigit() for cell in row.cells), head)
    named = any(len(row.cells) == width and not row.numbers for row in textual)
    # Spaces also occur within text, as in "Plot 101,7", so they count only if all cells are
    # numbers.
    reliable = separator != " " or all(len(row.numbers) == width for row in full)
    return splits, splits and named, splits and reliable, digits


class _Preamble:
    """Classifies the rows above the data as titles, comments or the header."""

    def __init__(self, head: list[Row]) -> None:
        self.head, self.width = head, _usual_width(head)
        self.full = [row for row in head if len(row.cells) == self.width and row.numbers]
        self.kinds = [column_kind(self.full, column) for column in range(self.width)]

    def header(self) -> tuple[int, list[str]] | None:
        """The index of the first row of data and the column names, or None without a header."""
        above = list(takewhile(lambda row: not self._is_data(row), self.head))
        found = [(n, names) for n, row in enumerate(above) if (names := self._names(row))]
        # Of several candidates, the header is the first in the last block of consecutive lines. A
        # similar line right below it is a malformed row of data.
        while len(found) > 1:
            (first, _), (second, _) = found[:2]
            apart = above[second].line - above[first].line > second - first
            if not (apart or above[first].is_comment or len(above[first].cells) < self.width):
                break
            del found[0]
        if not found or any(row.numbers == row.cells for row in above[: found[0][0]]):
            return None
        return found[0][0] + 1, found[0][1]

    def titles(self) -> int:
        """How many rows of a table with no header are titles."""
        return len(list(takewhile(self._is_title, self.head)))

    def _values(self, cells: list[str]) -> list[str]:
        """The cells that lie in columns of numbers."""
        return [
            cell.strip() for cell, kind in zip(cells, self.kinds, strict=False) if kind == "number"
        ]

    def _is_data(self, row: Row) -> bool:
        return len(row.cells) >= self.width and all(map(is_quantity, self._values(row.cells)))

    def _is_title(self, row: Row) -> bool:
        first, first_is_numeric = row.cells[0].strip(), self.kinds[0] == "number"
        if first.lower() in MISSING or is_number(first):
            return False
        if len(row.cells) != self.width:
            return first_is_numeric or not any(map(is_number, self._values(row.cells)))
        return row.is_comment or (
            first_is_numeric and self.width > 1 and not "".join(row.cells[1:]).strip()
        )

    def _names(self, row: Row) -> list[str] | None:
        """The columns' names, if the row can be a header."""
        cells = row.cells
        if row.is_comment:  # NumPy writes its header as a comment.
            cells = [first, *cells[1:]] if (first := cells[0].lstrip("# ")) else cells[1:]
        if len(cells) == self.width - 1 and self.kinds[-1] == "empty":
            cells = [*cells, ""]  # The rows end in a separator, and the header does not.
        elif (
            len(cells) == self.width - 1 > 1
            and self.full[0].cells[0] in ("0", "1")
            and numbers_rows(self.full)
        ):
            cells = ["", *cells]  # R writes no name for its column of row numbers.
        names = self._values(cells)
        names = names[1:] if names[1:] and not names[0] else names
        textual = all(name and not is_number(name) for name in names)
        missing = all(name.lower() in MISSING for name in names)
        return cells if len(cells) == self.width and textual and not missing else None
