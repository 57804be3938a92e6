"""Centers from a table, or from the JSON of a saved fit. `cluster` and `segment` share both."""

import json
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from imgquant.clustering.cloud import as_points
from imgquant.errors import InputError, decoding, listed, option
from imgquant.files import File, drained, read_text, reading
from imgquant.formats.tables.points import read_points
from imgquant.formats.tables.text import Table, choose_columns
from imgquant.model import Floats

LEAST_SCALE = 1e-140  # Dividing by less would overflow.


class Centers(NamedTuple):
    points: Floats  # (k, d)
    names: tuple[str, ...] | None = None  # of the columns
    scale: Floats | None = None  # (d,) Only a saved fit has this.
    thresholds: tuple[float, ...] | None = None  # Only the saved fit of a gray image has these.

    def in_columns_of(self, table: Table) -> Centers:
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
        scale = None if self.scale is None else self.scale[order]
        return Centers(self.points[:, order], table.used, scale)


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


def encode_fit(
    centers: Floats,
    scale: Floats,
    columns: Sequence[str] | None = None,
    thresholds: Sequence[float] | None = None,
) -> bytes:
    if not len(centers):
        raise InputError("it has no valid pixels, so there is no fit to save")
    fit = {"columns": columns, "centers": centers.tolist(), "scale": scale.tolist()}
    if thresholds is not None:
        fit["thresholds"] = thresholds
    return (json.dumps(fit, indent=2) + "\n").encode()


def _is_json(stream: BinaryIO) -> bool:
    return b"{" in stream.read(32)  # It may follow a byte order mark, or blank lines.


def _parse_fit(text: str) -> Centers:
    with decoding("fit"):
        fit = {key.lower(): value for key, value in json.loads(text).items()}
        points = as_points(fit["centers"])
        scale = as_points(fit["scale"]).ravel()
        names = fit["columns"]
        named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        sizes = {points.shape[1], len(scale), len(names) if named else len(scale)}
        thresholds = tuple(fit["thresholds"]) if "thresholds" in fit else None
        if thresholds is not None:
            are_numbers = all(type(each) in (int, float) for each in thresholds)
            rise = are_numbers and (np.diff([-np.inf, *map(float, thresholds), np.inf]) >= 0).all()
            if not rise or points.shape != (len(thresholds) + 1, 1):
                raise InputError("it is a damaged fit: its thresholds do not suit its centers")
    if len(sizes) > 1 or not (named or names is None) or not np.all(scale > LEAST_SCALE):
        raise InputError("it is a damaged fit: its columns, centers and scale do not agree")
    return Centers(points, names and tuple(names), scale, thresholds)
