"""What the commands that read images have in common: finding them, and naming their outputs."""

import os
from collections.abc import Callable
from functools import partial

from imgquant.cli.batch.plan import FileKind, Naming
from imgquant.cli.launch import Batch
from imgquant.errors import ImgquantError
from imgquant.formats.marks import is_our_image
from imgquant.formats.registry import BARE_FORMATS, PAGES_FORMAT, PICTURE_FORMAT
from imgquant.formats.signatures import is_image, is_streamed, may_have_pages
from imgquant.rules import GivenOptions
from imgquant.settings import ReadSettings
lazy from imgquant.cli.work.common import on_frames
lazy from imgquant.formats.images.frames import MapInputs, open_frames

IMAGES = FileKind(
    is_image,
    is_our_image,
    BARE_FORMATS,
    suffixes=r"-(?:k\d+|q[\d.]+|seg\d+|fit|sweep)",
    extras=r"-mask\d+|-plot",
    is_streamed=is_streamed,
)


def map_inputs_of(batch: Batch, reading: ReadSettings) -> MapInputs:
    """A way to go over the frames of all of a batch's inputs, in its workers."""
    return lambda function: batch.first_pass(partial(on_frames, function, reading))


def naming_by_input(
    given: GivenOptions, naming: Naming, reading: ReadSettings
) -> Callable[[str], Naming]:
    """The outputs of each input. The default format gives way where it cannot hold the input."""
    if given.has_any(["format", "output"]):
        return lambda _: naming
    formats = tuple(PAGES_FORMAT if each == PICTURE_FORMAT else each for each in naming.formats)
    paged = naming._replace(formats=formats)
    return lambda path: paged if _needs_pages_format(path, reading) else naming


def _needs_pages_format(path: str, reading: ReadSettings) -> bool:
    """Whether an input has pages, or georeferencing that its labels are to keep."""
    if not (may_have_pages(path) and os.path.isfile(path)):
        return False
    try:
        with open_frames(path, reading) as frames:
            has_pages = len(frames) > 1 and frames.plays is None
            return has_pages or bool(frames.reader.calibration.tags)
    except ImgquantError:
        return False  # The work on it will say what is wrong.
