"""A picture's subject: what it shows, without a flat or transparent margin around it."""

from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Ints, Mask, Pixels
from imgquant.pixels.arrays import strips

MOST_SHARE = 0.7  # If a subject covers more of the picture, its margin is part of what it shows.
WIDE_GAP = 64  # Between the parts of a subject, flat rows or columns beyond this many are margin.


class Subject(NamedTuple):
    rows: Ints
    columns: Ints


def find_subject(pixels: Pixels) -> Subject | None:
    """The rows and columns that are not margin; None if there is no wide margin."""
    sides = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    ground = next((side[0] for side in sides if (side == side[0]).all()), None)
    if ground is None:
        return None
    rows, columns = np.zeros(pixels.shape[0], bool), np.zeros(pixels.shape[1], bool)
    for part in strips(pixels.shape):
        shown = pixels[part] != ground
        rows[part] = shown.any(axis=1)
        columns |= shown.any(axis=0)
    if not rows.any():
        return None
    subject = Subject(_without_gaps(rows), _without_gaps(columns))
    return subject if len(subject.rows) * len(subject.columns) <= MOST_SHARE * pixels.size else None


def cut_out(image: Array, subject: Subject | None) -> Array:
    """The part of a picture, or of its indices, that shows the subject."""
    return image if subject is None else image[subject.rows].take(subject.columns, axis=1)


def _without_gaps(shown: Mask) -> Ints:
    places = np.arange(shown.nonzero()[0][-1] + 1)
    last_shown = np.maximum.accumulate(np.where(shown[places], places, -2 * WIDE_GAP))
    return places[places - last_shown <= WIDE_GAP]
