"""The TIFFs that Pillow misreads or cannot open, through tifffile."""

import logging
import re
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import InputError, check_size, import_extra
from imgquant.formats.images.samples import Samples, samples_of

BITS, COMPRESSION, PHOTOMETRIC, DESCRIPTION, ORIENTATION = 258, 259, 262, 270, 274
CHANNELS, PLANAR, EXTRAS, NUMBERS = 277, 284, 338, 339
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
UNSIGNED, SIGNED, FLOAT = 1, 2, 3
PREMULTIPLIED, STRAIGHT = 1, 2


def pillow_reads(tags: Any) -> bool:
    """Whether Pillow gets the stored values of a page with these tags."""
    bits, numbers = tags.get(BITS, (1,))[0], tags.get(NUMBERS, (UNSIGNED,))[0]
    channels = tags.get(CHANNELS, 1)
    has_alpha = tags.get(EXTRAS) in ((PREMULTIPLIED,), (STRAIGHT,))
    if tags.get(PHOTOMETRIC) in (WHITE_IS_ZERO, BLACK_IS_ZERO) and channels > 1 + has_alpha:
        return False
    if channels > 1 and tags.get(PLANAR) == 2:
        return bool(bits == 8 and numbers == UNSIGNED and channels > 2)
    if numbers == UNSIGNED:
        return bool(bits <= 16)
    swapped = tags.prefix == b"MM" and tags.get(COMPRESSION, 1) != 1
    return bool(bits > 8 and not swapped)


def check_stack(description: object, pages: int) -> None:
    """ImageJ can store a whole stack behind one page, which would pass for a single image."""
    found = re.match(r"ImageJ=.*?\nimages=(\d{1,9})", str(description), re.DOTALL)
    if found and int(found[1]) > pages:
        raise InputError(
            f"it is an ImageJ stack of {found[1]} slices without pages; save them apart"
        )


def read_tiff(
    stream: BinaryIO, choose: Callable[[int], int], max_pixels: int
) -> tuple[Samples, dict[str, Any], int]:
    """The samples, Pillow-style info and orientation of the page that `choose` picks."""
    tifffile = import_extra("tifffile", "tiff", "this TIFF is damaged, or of a kind that")
    logging.getLogger("tifffile").addHandler(_QUIET)
    stream.seek(0)
    with tifffile.TiffFile(stream, name="image") as file:
        if not len(file.pages):
            raise InputError("it is a damaged TIFF: it has no pages")
        page = file.pages[choose(len(file.pages))]
        check_stack(file.pages[0].description, len(file.pages))
        planes, depth, height, width, interleaved = page.shaped
        check_size(width, height, max_pixels)
        colors = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, RGB: 3}.get(page.photometric, 0)
        extras = [kind for kind in page.extrasamples if kind in (PREMULTIPLIED, STRAIGHT)]
        channels = planes * interleaved
        if depth > 1 or not colors or channels != colors + len(extras[:1]):
            raise InputError(
                f"it is a TIFF of {channels} channels, depth {depth} and photometric "
                f"interpretation {int(page.photometric)}, not a plain gray or RGB image"
            )
        array = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, 2).reshape(height, width, -1)
        samples = samples_of(array, premultiplied=PREMULTIPLIED in extras)
        per_inch = {2: 1, 3: 2.54}.get(page.resolutionunit, 0)
        info = {
            "icc_profile": page.iccprofile,
            "dpi": tuple(per_inch * value for value in page.resolution),
        }
        samples = samples._replace(inverted=page.photometric == WHITE_IS_ZERO)
        return samples, info, int(page.tags.valueof(ORIENTATION, 1))


_QUIET = logging.NullHandler()  # without a handler, tifffile's complaints go to standard error
