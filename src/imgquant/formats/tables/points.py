"""Points from any file that `cluster` reads."""

import warnings
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import InputError, decoding, import_extra, option
from imgquant.files import File, read_text, reading
from imgquant.formats import signatures
from imgquant.formats.tables.text import Table, choose_columns, listed, parse_table
from imgquant.model import Array, Floats
from imgquant.settings import TableReading

LARGEST = 1e140  # sums of squares must not overflow


def read_points(file: File, settings: TableReading | None = None) -> Table:
    """A text table, a NumPy array or a MATLAB variable, told apart by content."""
    settings = settings or TableReading()
    with reading(file) as stream:
        head = stream.read(128)
        stream.seek(0)
        if head.startswith(b"\x93NUMPY"):
            with decoding(".npy file"), warnings.catch_warnings(action="ignore"):
                array = np.load(stream, allow_pickle=False)
            return _from_array(array, settings.columns)
        if head.startswith(b"MATLAB") or (b"\0" in head and str(file).lower().endswith(".mat")):
            return _from_array(_from_matlab(stream, settings.variable), settings.columns)
        if signatures.identify(head) or head.startswith(b"PK\3\4"):
            raise InputError("it is not a text table, an .npy or a .mat file")
        table = parse_table(read_text(stream), settings.columns, settings.header)
        return table._replace(points=as_points(table.points))


def in_columns_of(table: Table, centers: Table) -> Floats:
    """The centers, with their columns in a table's order: by name, where the two share names."""
    names = {name.lower() for name in centers.used}
    if not (table.named and centers.named and any(name.lower() in names for name in table.used)):
        return centers.points
    if names != {name.lower() for name in table.used}:
        raise InputError(
            f"its columns are {listed(table.used)}, and the centers' {listed(centers.used)}; "
            f"choose with {option('columns')}"
        )
    if table.used == centers.used:
        return centers.points
    return centers.points[:, choose_columns(centers.used, table.used)]


def as_points(values: Any) -> Floats:
    """Finite float64 points (n, d). A flat list is n points on a line."""
    if np.any(getattr(values, "mask", False)):
        raise InputError("some values are masked; pass only the rows that are complete")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        points = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError("points must be a rectangular array of real numbers") from None
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not points.size:
        raise InputError(f"points must have the shape (n, d), not {array.shape}")
    if not -LARGEST <= points.min() <= points.max() <= LARGEST:
        row, column = np.argwhere(~(np.abs(points) <= LARGEST))[0]
        raise InputError(
            f"row {row}, column {column} (counting from 0) is {points[row, column]}, "
            f"not a finite number below {LARGEST:g}"
        )
    return points


def _from_matlab(stream: BinaryIO, variable: str | None) -> Array:
    scipy_io = import_extra("scipy.io", "mat", "reading .mat")
    with decoding(".mat file"), warnings.catch_warnings(action="ignore"):
        content = scipy_io.loadmat(stream)
    arrays = {
        name: value
        for name, value in content.items()
        if isinstance(value, np.ndarray)
        and value.dtype.kind in "biuf"
        and not name.startswith("__")
    }
    choices = [name for name, value in arrays.items() if value.size > 1]
    if variable not in arrays and (variable or len(choices) != 1):
        raise InputError(
            f"choose a numeric {option('variable')}; it has {listed(choices) or 'none'}"
        )
    array = arrays[variable or choices[0]]
    return array.T if array.ndim == 2 and len(array) == 1 else array  # a vector is stored as a row


def _from_array(array: Array, columns: Sequence[str] | None) -> Table:
    if array.ndim > 2 and array.size:  # such as an image: the last axis holds the coordinates
        array = array.reshape(-1, array.shape[-1])
    used = list(range(array.shape[1] if array.ndim == 2 else 1))
    if columns is not None and array.ndim:
        used = choose_columns([""] * len(used), columns)
        array = array.reshape(len(array), -1)[:, used]
    return Table(as_points(array), tuple(map(str, used)))
