"""Centers from a table, or from the JSON that holds a whole fit."""

import json
from typing import BinaryIO, NamedTuple

import numpy as np

from imgquant.clustering.cloud import as_points
from imgquant.errors import InputError, decoding, listed, option
from imgquant.files import File, drained, read_text, reading
from imgquant.formats.tables.points import read_points
from imgquant.formats.tables.text import Table, choose_columns
from imgquant.model import Floats


class Centers(NamedTuple):
    points: Floats  # (k, d)
    names: tuple[str, ...] | None  # of the columns
    scale: Floats | None = None  # (d,) if they come from a saved fit

    def in_columns_of(self, table: Table) -> "Centers":
        """With their columns in a table's order: by name, where the two share names."""
        names, used = ({name.lower() for name in each} for each in (self.names or (), table.used))
        if not (self.names and table.named and names & used) or table.used == self.names:
            return self
        if names != used:
            raise InputError(
                f"its columns are {listed(table.used)}, and the centers' {listed(self.names)}; "
                f"choose with {option('columns')}"
            )
        order = choose_columns(self.names, table.used)
        return Centers(
            self.points[:, order], table.used, None if self.scale is None else self.scale[order]
        )


def read_centers(file: File) -> Centers:
    file = drained(file)
    with reading(file) as stream:
        if _is_json(stream):
            return _parse_fit(read_text(stream).content)
    table = read_points(file)
    return Centers(table.points, table.used if table.named else None)


def is_saved_fit(path: str) -> bool:
    try:
        with reading(path) as stream:
            return _is_json(stream) and bool(_parse_fit(read_text(stream).content))
    except InputError:
        return False


def _is_json(stream: BinaryIO) -> bool:
    return b"{" in stream.read(8)  # perhaps after a byte order mark


def encode_fit(centers: Floats, scale: Floats, table: Table) -> bytes:
    fit = {
        "columns": table.used if table.named else None,
        "centers": centers.tolist(),
        "scale": scale.tolist(),
    }
    return (json.dumps(fit, indent=2) + "\n").encode()


def _parse_fit(text: str) -> Centers:
    with decoding("fit"):
        fit = json.loads(text)
        points = as_points(fit["centers"])
        scale = as_points(fit["scale"]).ravel()
        names = fit["columns"]
        named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        sizes = {points.shape[1], len(scale), len(names) if named else len(scale)}
    if len(sizes) > 1 or not (named or names is None) or not np.all(scale > 1e-140):
        raise InputError("it is a damaged fit: its columns, centers and scale do not agree")
    return Centers(points, names and tuple(names), scale)
