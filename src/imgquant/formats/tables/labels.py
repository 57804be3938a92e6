"""Writing the labels of a table's rows."""

import io
import re

import numpy as np

from imgquant.errors import ImgquantError, decoding
from imgquant.files import reading
from imgquant.formats.tables.text import Table
from imgquant.model import Ints

HEADER = "cluster"
NO_LABEL = -1  # in an array
LABEL_LINE = re.compile(rb'(\d*|"")\n')


def encode_labels(labels: Ints, table: Table, name: str) -> bytes:
    """One label per row under the header, or an array for 'npy'.

    They line up with the rows for any reader. One that passes over the table's blank lines does
    so here too, and one that counts a row of empty cells finds an empty label for it.
    """
    if name == "npy":
        file = io.BytesIO()
        np.save(file, np.insert(labels, [gap.after for gap in table.gaps if gap.cells], NO_LABEL))
        return file.getvalue()
    blanks = ['""' if gap.cells else "" for gap in table.gaps]
    lines = np.insert(labels.astype(object), [gap.after for gap in table.gaps], blanks)
    return "\n".join([HEADER, *map(str, lines), ""]).encode()


def is_our_labels(path: str) -> bool:
    """Whether a file holds labels just as we write them, and nothing else."""
    try:
        with reading(path) as stream, decoding("table"):
            if stream.readline(100) == f"{HEADER}\n".encode():
                return all(map(LABEL_LINE.fullmatch, stream))
            labels = np.load(path, mmap_mode="r")
            if labels.ndim != 1 or labels.dtype != np.intp:
                return False
            used = np.unique(labels[labels != NO_LABEL])
            return bool(np.array_equal(used, np.arange(len(used))))
    except ImgquantError:
        return False
