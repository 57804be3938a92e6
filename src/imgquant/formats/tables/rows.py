"""Splitting the text of a table into rows of cells."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from imgquant.errors import InputError
from imgquant.formats.tables.cells import is_number, is_quantity


class Row(NamedTuple):
    line: int
    cells: list[str]
    # For each empty row just above this one, this holds its line and whether it has separators.
    empty_above: tuple[tuple[int, bool], ...] = ()

    @property
    def numbers(self) -> list[str]:
        return list(filter(is_quantity, self.cells))

    @property
    def is_comment(self) -> bool:
        """Whether the row starts with '#' and has no numbers. '#N/A,2' and '#,2' are data."""
        return self.cells[0].startswith("#") and not self.numbers


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not empty, without the comment lines among the data."""
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    # A line of just "" is the missing value of a table with one column.
    lines = ("NA" if line.strip() == '""' else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    started, line = False, 0
    empty: list[tuple[int, bool]] = []
    try:
        for cells in reader:
            if reader.line_num > line + 1 and _swallows_rows(cells, separator):
                raise csv.Error("a quote is not closed")
            row, line = Row(line + 1, cells), reader.line_num
            if not "".join(cells).strip():
                empty.append((row.line, len(cells) > 1))
                continue
            if separator == " " and cells[0] == "#" and row.numbers:
                row = Row(row.line, [" ".join(cells)])
            if not (started and f"{row.cells[0]} ".startswith("# ") and row.is_comment):
                started = started or bool(row.numbers)
                yield row._replace(empty_above=tuple(empty)) if empty else row
                empty.clear()
    except csv.Error as error:
        raise InputError(f"line {line + 1} is malformed: {error}") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a multi-line cell seems to hold rows of the table, as after an unclosed quote."""
    inner = (line for cell in cells for line in cell.split("\n")[1:] if separator in line)
    return any(any(map(is_number, line.split(separator))) for line in inner)
