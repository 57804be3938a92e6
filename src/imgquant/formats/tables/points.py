"""Points from any file that `cluster` reads."""

import numpy as np

from imgquant.clustering.cloud import as_points
from imgquant.errors import InputError, option
from imgquant.files import File, read_text, reading
from imgquant.formats import signatures
from imgquant.formats.arrays import read_array
from imgquant.formats.signatures import NPY
from imgquant.formats.tables.text import Gap, Table, choose_columns, parse_table
from imgquant.model import Array
from imgquant.settings import TableSettings


def read_points(file: File, settings: TableSettings | None = None) -> Table:
    """A text table, a NumPy array or a MATLAB variable, told apart by content."""
    settings = settings or TableSettings()
    with reading(file) as stream:
        head = stream.read(128)
        stream.seek(0)
        old_matlab = b"\0" in head and str(file).lower().endswith(".mat")
        if signatures.identify(head) in signatures.ARRAYS or old_matlab:
            array = read_array(stream, settings.variable)
            if not head.startswith(NPY) and array.ndim == 2 and len(array) == 1:
                array = array.T  # MATLAB stores a vector as a row.
            return _from_array(array, settings)
        if signatures.identify(head) or head.startswith(b"PK\3\4"):
            raise InputError("it is not a text table, an .npy or a .mat file")
        text = read_text(stream)
        table = parse_table(text.content, settings)
        return table._replace(points=as_points(table.points), encoding=text.encoding)


def _from_array(array: Array, settings: TableSettings) -> Table:
    columns = settings.columns
    if array.ndim > 2 and array.size:  # As in an image, the last axis holds the coordinates.
        array = array.reshape(-1, array.shape[-1])
    whole = array
    used = list(range(array.shape[1] if array.ndim == 2 else 1))
    if columns is not None and array.ndim:
        used = choose_columns([""] * len(used), columns)
        array = array.reshape(len(array), -1)[:, used]
    gaps: tuple[Gap, ...] = ()
    is_float = array.dtype.kind == "f" and array.ndim
    if is_float and len(missing := np.flatnonzero(np.isnan(array.reshape(len(array), -1)).any(1))):
        if not settings.drop_missing:
            raise InputError(
                f"row {missing[0]} (counting from 0) has a missing value; "
                f"{option('drop_missing')} leaves such rows out"
            )
        gaps = tuple(Gap(row, row - n, "missing") for n, row in enumerate(missing.tolist()))
        array = np.delete(array, missing, axis=0)
    return Table(as_points(array), tuple(map(str, used)), gaps=gaps, source=whole)
