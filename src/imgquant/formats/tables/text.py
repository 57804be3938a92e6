"""Points from text tables, as spreadsheets and people really write them.

Every row must fit the layout of the first ones: none is dropped, and a misfit is named.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError, echo
from imgquant.formats.tables import layout
from imgquant.formats.tables.layout import Row, column_kind, is_number
from imgquant.model import Floats

CHUNK_ROWS = 10_000
LONGEST_LIST = 200  # characters
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a decimal mark, or thousands?
TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt)\b", re.IGNORECASE)


class Gap(NamedTuple):
    """An empty row between rows of data."""

    line: int
    after: int  # the number of points above it
    cells: bool  # whether it has separators, unlike a blank line


class Table(NamedTuple):
    """The numeric columns of a file."""

    points: Floats  # (rows, columns used)
    used: tuple[str, ...]
    left_out: tuple[str, ...] = ()  # the columns that hold text
    named: bool = False  # whether the columns have names, and not just numbers
    gaps: tuple[Gap, ...] = ()


def parse_table(text: str, wanted: Sequence[str] | None, header: bool | None) -> Table:
    """The numeric columns, or the `wanted` ones, given by name or by number from 0."""
    separator, start, names, body = layout.find_layout(text, header)
    if wanted is None:
        kinds = [column_kind(body, column) for column in range(len(names))]
        if any(names) and not names[0] and layout.numbers_rows(body):
            kinds[0] = "text"
        used = [column for column, kind in enumerate(kinds) if kind == "number"]
    else:
        kinds, used = ["skipped"] * len(names), choose_columns(names, wanted)
    if not (used and body):
        raise InputError("it has no column of plain numbers")

    reader = _Reader(names, _decimal_mark(body, used, separator))
    rows = islice(layout.rows(text, separator), start, None)
    parts: list[Floats] = []
    gaps: list[Gap] = []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        for after, row in enumerate(chunk, len(parts) * CHUNK_ROWS):
            if row.empty_above and after:
                gaps += [Gap(line, after, cells) for line, cells in row.empty_above]
        parts.append(reader.read(chunk, used))
        for column, kind in enumerate(kinds):
            if kind == "empty" and column_kind(chunk, column) == "number":
                reader.read(body, [column])  # so its first values are missing: say where
        last = chunk[-1]
    points = np.concatenate(parts)
    labelled = any(TOTAL.match(cell.strip()) for cell in last.cells)
    if labelled and np.allclose(points[:-1].sum(axis=0), points[-1], rtol=1e-3):
        raise InputError(f"line {last.line} is a row of totals, not a point; remove it")
    labels = [name or str(column) for column, name in enumerate(names)]
    left_out = tuple(label for label, kind in zip(labels, kinds, strict=True) if kind == "text")
    return Table(
        points, tuple(labels[column] for column in used), left_out, any(names), tuple(gaps)
    )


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
            known = listed([name or str(n) for n, name in enumerate(names)])
            raise InputError(f"it has {len(matches) or 'no'} columns {echo(want)}, among {known}")
        chosen += matches
    return chosen


def listed(names: Sequence[str]) -> str:
    """Some names for a message, however many and however long they are."""
    text = ", ".join(names)
    return text if len(text) <= LONGEST_LIST else f"{text[:LONGEST_LIST]}..."


def _decimal_mark(rows: list[Row], used: list[int], separator: str) -> str:
    cells = [(row.line, row.cells[c].strip()) for row in rows for c in used if c < len(row.cells)]
    marked = {
        mark: [each for each in cells if mark in each[1] and is_number(each[1])] for mark in ".,"
    }
    mark = max(".,", key=lambda each: len(marked[each]))
    usual = "," if separator == ";" else "."
    if mark != usual and marked[mark] and all(GROUPED.fullmatch(cell) for _, cell in marked[mark]):
        line, cell = marked[mark][0]
        if mark == "," or any(is_number(cell) and "." not in cell for _, cell in cells):
            raise InputError(
                f"line {line} has {echo(cell)}, whose {mark!r} may mark decimals or thousands; "
                "save the numbers without separators of thousands"
            )
    return mark if marked[mark] else ""


class _Reader:
    """Turns rows into numbers, or names the first cell that is none."""

    def __init__(self, names: list[str], mark: str) -> None:
        self.names, self.mark = names, mark

    def read(self, rows: Sequence[Row], used: list[int]) -> Floats:
        width = len(self.names)
        for line, cells, _ in rows:
            if len(cells) != width and ("".join(cells[width:]).strip() or len(cells) <= max(used)):
                lacking = f": {self._name(len(cells))} is missing" if len(cells) < width else ""
                raise InputError(f"line {line} has {len(cells)} columns, not {width}{lacking}")
        cells = [row.cells[column].strip() for row in rows for column in used]
        self.mark = self.mark or next((mark for cell in cells for mark in ".," if mark in cell), "")
        if (values := self._convert(cells)) is not None:
            return values.reshape(len(rows), len(used))
        place, cell = next(
            (n, cell) for n, cell in enumerate(cells) if self._convert([cell]) is None
        )
        cause = f"{echo(cell)} is not a plain, finite number" if cell else "the value is missing"
        row, column = divmod(place, len(used))
        raise InputError(f"line {rows[row].line}, {self._name(used[column])}: {cause}")

    def _convert(self, cells: list[str]) -> Floats | None:
        """All the cells as finite numbers, or None. Joined, they are cleaned in one pass."""
        joined = "\0".join(cells)
        if "_" in joined or ("." if self.mark == "," else ",") in joined:
            return None
        try:
            plain = joined.replace(",", ".").replace("\u2212", "-").split("\0")
            values = np.array(list(map(float, plain)))
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _name(self, column: int) -> str:
        name = self.names[column]
        return f"column {echo(name)}" if name else f"column {column} (counting from 0)"
