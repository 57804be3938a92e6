"""Points from any file that `cluster` reads, and its labels."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import ImgquantError, InputError, import_extra
from imgquant.files import File, read_text, reading
from imgquant.formats import signatures
from imgquant.formats.tables.text import Table, choose_columns, parse_table
from imgquant.model import Array, Floats, Ints

LARGEST = 1e140  # sums of squares must not overflow


def read_points(
    file: File, columns: Sequence[str] | None = None, variable: str | None = None
) -> Table:
    """A text table, a NumPy array or a MATLAB variable, told apart by content."""
    with reading(file) as stream:
        head = stream.read(128)
        stream.seek(0)
        if head.startswith(b"\x93NUMPY"):
            return _from_array(_load(".npy", lambda: np.load(stream, allow_pickle=False)), columns)
        if head.startswith(b"MATLAB") or (b"\0" in head and str(file).lower().endswith(".mat")):
            return _from_array(_from_matlab(stream, variable), columns)
        if signatures.identify(head) or head.startswith(b"PK\3\4"):
            raise InputError("it is not a text table, an .npy or a .mat file")
        table = parse_table(read_text(stream), columns)
        return table._replace(points=as_points(table.points))


def as_points(values: Any) -> Floats:
    """Finite float64 points (n, d). A flat list is n points on a line."""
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


def encode_labels(labels: Ints, kind: str) -> bytes:
    """One label per row under the header 'cluster', or an array for 'npy'."""
    if kind != "npy":
        return "\n".join(["cluster", *map(str, labels.tolist()), ""]).encode()
    file = io.BytesIO()
    np.save(file, labels)
    return file.getvalue()


def _load(kind: str, load: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return load()
    except ImgquantError:
        raise
    except Exception as error:
        raise InputError(f"it is a damaged or unsupported {kind} file ({error})") from None


def _from_matlab(stream: BinaryIO, variable: str | None) -> Array:
    scipy_io = import_extra("scipy.io", "mat", "reading .mat")
    content = _load(".mat", lambda: scipy_io.loadmat(stream))
    arrays = {
        name: value
        for name, value in content.items()
        if isinstance(value, np.ndarray)
        and value.dtype.kind in "biuf"
        and not name.startswith("__")
    }
    choices = [name for name, value in arrays.items() if value.size > 1]
    if variable not in arrays and (variable or len(choices) != 1):
        raise InputError(f"choose a numeric --variable; it has {', '.join(choices) or 'none'}")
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
