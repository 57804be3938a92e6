"""Writing the labels of a table's rows."""

import csv
import io
import re
from itertools import islice

import numpy as np

from imgquant.errors import ImgquantError, InputError, decoding, option
from imgquant.files import read_text, reading
from imgquant.formats.signatures import NPY
from imgquant.formats.tables import layout
from imgquant.formats.tables.cells import is_quantity
from imgquant.formats.tables.rows import split_rows
from imgquant.formats.tables.text import Table
from imgquant.model import Ints
from imgquant.notation import as_text

HEADER = layout.LABEL_COLUMN
NO_LABEL = -1  # In an array, this marks a row that was not clustered.
# These match our own text outputs: a file of labels alone, and the start of a table with labels.
LABELS = re.compile(rf'{HEADER}\n(?:(?:\d*|"")\n)*+')
APPENDED_START = re.compile(rf".*[,;\t]{HEADER}\n.*[,;\t]\d*\n")


def encode_labels(labels: Ints, table: Table, name: str, append: bool = False) -> bytes:
    """A file with one label for each row of the table, in the format `name`.

    Text has a header line, and 'npy' is an array. With `append`, each label follows its row's
    cells.

    The labels line up with the table's rows in any program. Blank lines stay blank, so a reader
    that skips them skips them in both files, and a row of empty cells gets an empty label.
    """
    if name == "npy":
        array = np.insert(
            labels, [gap.after for gap in table.gaps if gap.kind != "blank"], NO_LABEL
        )
        if append:
            if not isinstance(table.source, np.ndarray):
                raise InputError(
                    f"an .npy file cannot hold text rows; {option('append')} to a .csv"
                )
            array = np.column_stack([table.source, array])
        file = io.BytesIO()
        np.save(file, array)
        return file.getvalue()
    if append:
        return _appended(labels, table, name).encode(table.encoding)
    blanks = ["" if gap.kind == "blank" else '""' for gap in table.gaps]
    lines = np.insert(labels.astype(object), [gap.after for gap in table.gaps], blanks)
    return "\n".join([HEADER, *map(str, lines), ""]).encode()


def _appended(labels: Ints, table: Table, name: str) -> str:
    """The table as text with a last column of labels, which replaces any from an earlier run."""
    separator = "\t" if name == "tsv" else ","
    if isinstance(table.source, np.ndarray):
        array = table.source.reshape(len(table.source), -1)
        names = list(map(str, range(array.shape[1])))
        rows = (list(map(str, row)) for row in array.tolist())
    else:
        assert table.source is not None
        text, (found, start, names, _) = table.source
        earlier = layout.label_column(table.source[1])
        separator = found if found == ";" and name != "tsv" else separator
        cut = islice(split_rows(text, found), start, None)
        kept = [column for column in range(len(names)) if column != earlier]
        padded = (row.cells + [""] * len(names) for row in cut)
        rows = ([cells[column] for column in kept] for cells in padded)
        names = [names[column] for column in kept]
    missing = [gap.after for gap in table.gaps if gap.kind == "missing"]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    header = [each or ("" if table.named else str(n)) for n, each in enumerate(names)]
    writer.writerow([*map(as_text, header), HEADER])
    for cells, label in zip(rows, np.insert(labels.astype(object), missing, ""), strict=True):
        writer.writerow([*(each if is_quantity(each) else as_text(each) for each in cells), label])
    return file.getvalue()


def is_our_labels(path: str) -> bool:
    """Whether a file holds labels just as we write them, and nothing else."""
    try:
        with reading(path) as stream, decoding("table"):
            if stream.read(len(NPY)) != NPY:
                text = read_text(stream).content
                return bool(LABELS.fullmatch(text) or APPENDED_START.match(text))
            labels = np.load(path, mmap_mode="r")
            if labels.ndim != 1 or labels.dtype != np.intp:
                return False
            used = np.unique(labels[labels != NO_LABEL])
            return bool(np.array_equal(used, np.arange(len(used))))
    except ImgquantError:
        return False
