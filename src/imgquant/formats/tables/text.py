"""Points from text tables, as spreadsheets and people really write them.

Every row must fit the layout of the first rows. One that does not is reported by its line number,
and is never silently dropped.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress, islice
from typing import Any, Literal, NamedTuple

import numpy as np

from imgquant.errors import InputError, echo, listed, option
from imgquant.formats.tables import layout
from imgquant.formats.tables.cells import MISSING, is_number
from imgquant.formats.tables.layout import column_kind
from imgquant.formats.tables.rows import Row, split_rows
from imgquant.model import Array, Floats
from imgquant.settings import TableSettings

CHUNK_ROWS = 10_000
# In a number such as 1,234, the mark may be a decimal mark or a thousands separator.
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# These are the summary rows that people put under a table: a pattern for the label of each, and the
# statistic that it holds.
FOOTERS: dict[str, tuple[str, Callable[..., Any]]] = {
    "totals": (r"(grand )?totals?|sum|summe|gesamt", np.sum),
    "averages": (r"(overall )?(averages?|avg|means?)|mittelwert|durchschnitt|moyenne", np.mean),
    "medians": (r"medians?", np.median),
    "minima": (r"min(imum)?", np.min),
    "maxima": (r"max(imum)?", np.max),
    "deviations": (r"sd|st(d|d\.? ?dev|dev)|standard deviation", partial(np.std, ddof=1)),
}


class Gap(NamedTuple):
    """A row among the data that yields no point."""

    line: int
    after: int  # the number of points above it
    # A blank row holds nothing, an empty one only separators, and a missing one lacks a value.
    kind: Literal["blank", "empty", "missing"]


class Table(NamedTuple):
    """The numeric columns of a file."""

    points: Floats  # (rows, columns used)
    used: tuple[str, ...]
    left_out: tuple[str, ...] = ()  # the columns that hold text, or earlier labels
    named: bool = False  # whether the columns have names, and not just numbers
    gaps: tuple[Gap, ...] = ()
    source: Array | tuple[str, layout.Layout] | None = None  # the whole content of the file
    encoding: str = "utf_8"  # the encoding of a text file


def parse_table(text: str, settings: TableSettings) -> Table:
    """The numeric columns, or those that are asked for by name or by number from 0."""
    separator, start, names, body = found = layout.find_layout(text, settings.header)
    wanted = settings.columns or (settings.default_columns if any(names) else None)
    if wanted is None:
        kinds = [column_kind(body, column) for column in range(len(names))]
        if any(names) and not names[0] and layout.numbers_rows(body):
            kinds[0] = "text"
        if (earlier := layout.label_column(found)) is not None:
            kinds[earlier] = "text"
        used = [column for column, kind in enumerate(kinds) if kind == "number"]
    else:
        kinds, used = ["skipped"] * len(names), choose_columns(names, wanted)
    if not (used and body):
        raise InputError("it has no column of plain numbers")

    reader = _Reader(names, body, used, separator, settings.drop_missing)
    rows = islice(split_rows(text, separator), start, None)
    parts: list[Floats] = []
    gaps: list[Gap] = []
    last_rows: list[Row] = []  # These are the last rows that became points.
    while chunk := list(islice(rows, CHUNK_ROWS)):
        values = reader.read(chunk, used)
        missing = np.asarray(np.isnan(values).any(axis=1))
        after = sum(map(len, parts))
        for row, lacking in zip(chunk, missing.tolist(), strict=True):
            if row.empty_above and (after or gaps):
                gaps += [
                    Gap(line, after, "empty" if cells else "blank")
                    for line, cells in row.empty_above
                ]
            if lacking:
                gaps.append(Gap(row.line, after, "missing"))
            after += not lacking
        parts.append(values[~missing])
        for column, kind in enumerate(kinds):
            if kind == "empty" and column_kind(chunk, column) == "number":
                raise InputError(
                    f"line {body[0].line}, {reader.name(column)}: the value is missing, "
                    f"as are hundreds more; choose with {option('columns')}"
                )
        last_rows = [*last_rows, *compress(chunk, ~missing)][-len(FOOTERS) :]
    points = np.concatenate(parts)
    if not len(points):
        raise InputError("every row has a missing value")
    _refuse_footer(points, last_rows)
    labels = [name or str(column) for column, name in enumerate(names)]
    left_out = tuple(label for label, kind in zip(labels, kinds, strict=True) if kind == "text")
    return Table(
        points,
        tuple(labels[column] for column in used),
        left_out,
        any(names),
        tuple(gaps),
        (text, found),
    )


def _refuse_footer(points: Floats, last_rows: Sequence[Row]) -> None:
    """Refuse a summary row near the end, if both its label and its values show it to be one."""
    for number, row in enumerate(last_rows, len(points) - len(last_rows)):
        for name, (label, statistic) in FOOTERS.items():
            labelled = any(re.match(rf"({label})\b", cell.strip(), re.I) for cell in row.cells)
            if labelled and number >= 2:
                # The cells may show rounded values.
                rounding = np.where(points[number] % 1 == 0, 0.5, 0.05)
                if np.allclose(statistic(points[:number], axis=0), points[number], 1e-3, rounding):
                    raise InputError(f"line {row.line} is a row of {name}, not a point; remove it")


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


def _decimal_mark(cells: list[tuple[int, str]], separator: str) -> str:
    """Infer the decimal mark from (line number, cell) pairs: '.', ',', or '' if none has one."""
    marked = {
        mark: [each for each in cells if mark in each[1] and is_number(each[1])] for mark in ".,"
    }
    mark = max(".,", key=lambda each: len(marked[each]))
    usual = "," if separator == ";" else "."
    if (
        mark != usual
        and marked[mark]
        and all(AMBIGUOUS.fullmatch(cell) for _, cell in marked[mark])
    ):
        line, cell = marked[mark][0]
        if mark == "," or any(is_number(cell) and "." not in cell for _, cell in cells):
            raise InputError(
                f"line {line} has {echo(cell)}, whose {mark!r} may mark decimals or thousands; "
                "save the numbers without separators of thousands"
            )
    return mark if marked[mark] else ""


class _Reader:
    """Converts rows to numbers, and reports the first cell that is not a number."""

    def __init__(
        self, names: list[str], body: list[Row], used: list[int], separator: str, drop_missing: bool
    ) -> None:
        self.names, self.drop_missing = names, drop_missing
        self.units = {column: layout.unit_of(body, column) for column in used}
        cells = [(row.line, self._without_unit(row, column)) for row in body for column in used]
        self.mark = _decimal_mark(cells, separator)

    def read(self, rows: Sequence[Row], used: list[int]) -> Floats:
        """The values (rows, used columns) float64. With `drop_missing`, missing ones are NaN."""
        width = len(self.names)
        for line, cells, _ in rows:
            short = len(cells) <= max(used) and not self.drop_missing
            if len(cells) != width and ("".join(cells[width:]).strip() or short):
                lacking = f": {self.name(len(cells))} is missing" if len(cells) < width else ""
                raise InputError(f"line {line} has {len(cells)} columns, not {width}{lacking}")
        if self.drop_missing or any(map(any, self.units.values())):
            cells = [self._without_unit(row, column) for row in rows for column in used]
        else:
            cells = [row.cells[column].strip() for row in rows for column in used]
        missing = []
        if self.drop_missing:
            missing = [n for n, cell in enumerate(cells) if cell.lower() in MISSING]
        for place in missing:
            cells[place] = "0"
        self.mark = self.mark or next((mark for cell in cells for mark in ".," if mark in cell), "")
        if (values := self._convert(cells)) is not None:
            values[missing] = np.nan
            return values.reshape(len(rows), len(used))
        place, cell = next(
            (n, cell) for n, cell in enumerate(cells) if self._convert([cell]) is None
        )
        cause = f"{echo(cell)} is not a plain, finite number" if cell else "the value is missing"
        if cell.lower() in MISSING:
            cause += f"; {option('drop_missing')} leaves such rows out"
        row, column = divmod(place, len(used))
        raise InputError(f"line {rows[row].line}, {self.name(used[column])}: {cause}")

    def _without_unit(self, row: Row, column: int) -> str:
        """A cell without its column's unit or currency sign."""
        cell = row.cells[column].strip() if column < len(row.cells) else ""
        before, after = self.units[column]
        return (cell.replace(before, "", 1) if before else cell).removesuffix(after).strip()

    def _convert(self, cells: list[str]) -> Floats | None:
        """The cells as finite numbers, or None if any is not one.

        The cells are joined so that each replacement of characters takes a single pass.
        """
        joined = "\0".join(cells)
        if "_" in joined or ("." if self.mark == "," else ",") in joined:
            return None
        try:
            plain = joined.replace(",", ".").replace("\u2212", "-").split("\0")
            values = np.array(list(map(float, plain)))
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def name(self, column: int) -> str:
        name = self.names[column]
        return f"column {echo(name)}" if name else f"column {column} (counting from 0)"
