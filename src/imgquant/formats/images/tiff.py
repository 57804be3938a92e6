"""Reading TIFF. tifffile tells what is in a file, and decodes the pages that Pillow misreads."""

import contextlib
import logging
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image

from imgquant.errors import InputError, missing_extra
from imgquant.formats.images import pillow
from imgquant.formats.images.calibration import calibration_of, frame_axes
from imgquant.formats.images.plain import DEEP_MODES, dots_per_inch, tags_of
from imgquant.formats.images.stored import (
    Reader,
    Stored,
    Tags,
    bands_of,
    holds_no_data,
    samples_of,
    without,
)
from imgquant.formats.png.metadata import ORIENTATION
from imgquant.formats.signatures import CAMERA_RAW
from imgquant.model import Array, Samples
from imgquant.settings import MAX_FRAMES, Reading

BITS, PHOTOMETRIC, COLORMAP = 258, 262, 320
NO_DATA, DNG_VERSION, CR2_SLICES = 42113, 50706, 50752
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE = 0, 1, 2, 3
SENSOR_DATA = (32803, 34892)  # the photometric interpretations of a camera raw
UNSIGNED, PLANAR, UNCOMPRESSED = 1, 2, 1
UNSPECIFIED, PREMULTIPLIED, STRAIGHT = 0, 1, 2

# Without a handler, their complaints go to standard error.
for library in "tifffile", "PIL":
    logging.getLogger(library).addHandler(logging.NullHandler())


class TiffReader(Reader):
    def __init__(self, stream: BinaryIO, settings: Reading) -> None:
        self._stream = stream
        stream.seek(0)
        # An OME file can name others, which tifffile is not to go and open.
        self._file = tifffile.TiffFile(stream, name="image", _multifile=False)
        everything = _pages_of(self._file)
        if not everything:
            raise InputError("it is a damaged TIFF: it has no pages")
        if _is_camera_raw(everything):
            raise InputError(CAMERA_RAW)
        # Thumbnails and overviews are marked as reduced.
        self._pages = [page for page in everything if not page.is_reduced] or everything[:1]
        first = self._pages[0]
        self.width, self.height = first.imagewidth, first.imagelength
        self.deep = any(_is_deep(page) for page in self._pages)
        self.mixed = len({page.iccprofile for page in self._pages}) > 1
        self._bands = settings.bands
        described = self._file.is_imagej or self._file.is_ome or self._file.is_shaped
        series = self._file.series[0] if described and len(everything) <= MAX_FRAMES else None
        # A stack can lie all behind one page. Either way, its pictures are its *planes*.
        self._run = series if series is not None and series.is_truncated else None
        planes = self._run.size // first.size if self._run is not None else len(self._pages)
        axes = frame_axes(series, first, planes)
        self._planes = np.arange(min(planes, MAX_FRAMES + 1))[:, None]  # by frame and channel
        if settings.bands and "C" in axes and planes <= MAX_FRAMES:
            by_axis = self._planes.reshape(list(axes.values()))
            self._planes = np.moveaxis(by_axis, list(axes).index("C"), -1).reshape(
                -1, axes.pop("C")
            )
        self.count = len(self._planes)
        if settings.bands:
            self.calibration = calibration_of(self._file, first, axes)

    def pixels(self, numbers: range) -> int:
        planes = self._planes[numbers.start : numbers.stop].ravel()
        return sum(_pixels_of(self._page(plane)) for plane in planes)

    def read(self, numbers: range) -> Iterator[Stored]:
        image = None
        with contextlib.suppress(SyntaxError, OSError):  # a kind that only tifffile reads
            image = pillow.open_as("Tiff", self._stream) if self._run is None else None
        for number in numbers:
            first, *others = (self._read_plane(image, int(plane)) for plane in self._planes[number])
            if others:
                channels = [_as_array(each.content) for each in (first, *others)]
                first = first._replace(content=bands_of(np.dstack(channels)))
            declared = self._page(self._planes[number, 0]).tags.valueof(NO_DATA)
            yield first._replace(content=_without_no_data(first.content, declared))

    def _page(self, plane: int) -> Any:
        return self._pages[plane if self._run is None else 0]

    def _read_plane(self, image: Any, plane: int) -> Stored:
        page = self._page(plane)
        tags = Tags(
            profile=page.iccprofile,
            dpi=dots_per_inch(page.resolution, page.resolutionunit),
            orientation=int(page.tags.valueof(ORIENTATION, 1)),
        )
        spare = self._bands and UNSPECIFIED in page.extrasamples
        content = None
        if image and _pillow_reads(page) and not spare:
            content = self._through_pillow(image, page)
        if content is None:
            return Stored(_samples(page, self._values(page, plane), self._bands), tags)
        return Stored(content, _upright_tags(tags))

    def _through_pillow(self, image: Any, page: Any) -> Image.Image | Samples | None:
        """The page, upright; None if Pillow has no mode for it."""
        try:
            image.seek(page.index)
        except (SyntaxError, OSError):
            return None
        with pillow.quiet_libtiff():
            if pillow.layout(image)[:-1] in ("RGB;16", "RGBA;16", "RGBX;16"):
                twin = pillow.open_as("Tiff", self._stream)
                twin.seek(page.index)
                return samples_of(pillow.sixteen_bits(image, twin))
            if pillow.layout(image)[:-1] == "RGBa;16":
                return None
            return _page_content(image)

    def _values(self, page: Any, number: int) -> Array:
        """The page's values as (height, width, samples)."""
        planes, depth, height, width, interleaved = page.shaped
        if depth > 1:
            raise InputError(f"it is a TIFF volume of depth {depth}; save its slices as pages")
        if self._run is not None:
            self._stream.seek(self._run.dataoffset + number * page.nbytes)
            data = self._stream.read(page.nbytes)
            values = np.frombuffer(data, page.dtype.newbyteorder(self._file.byteorder))
        else:
            try:
                values = page.asarray(maxworkers=1)
            except (ValueError, NotImplementedError, ImportError) as error:
                if "imagecodecs" not in str(error):
                    raise
                raise missing_extra("tiff", "this kind of TIFF") from None
        values = values.reshape(planes, height, width, interleaved)
        return np.moveaxis(values, 0, 2).reshape(height, width, -1)


def stored_page(image: Any) -> Stored:
    """The current page of a caller's Pillow image."""
    tags = _upright_tags(tags_of(image))
    content = _page_content(image)
    return Stored(_without_no_data(content, image.tag_v2.get(NO_DATA)), tags)


def _page_content(image: Any) -> Image.Image | Samples:
    """The current page of a TIFF that Pillow has opened, with what Pillow leaves undone."""
    image.load()
    inverted = image.tag_v2.get(PHOTOMETRIC) == WHITE_IS_ZERO
    if image.mode in DEEP_MODES:
        white = 4095 if image.tag_v2.get(BITS) == (12,) else None
        return samples_of(np.asarray(image), white=white)._replace(inverted=inverted)
    if inverted and image.mode == "L":  # at this depth alone, Pillow has flipped the values
        return samples_of(~np.asarray(image))._replace(inverted=True)
    if image.mode == "P" and max(colormap := image.tag_v2.get(COLORMAP, (256,))) < 256:
        image = image.copy()  # some writers give 8-bit colors in place of 16-bit ones
        image.putpalette(np.array(colormap, np.uint8).reshape(3, -1).T.tobytes())
    return image  # type: ignore[no-any-return]


def _upright_tags(tags: Tags) -> Tags:
    """The tags of a page whose pixels Pillow has turned upright."""
    dpi = tags.dpi[::-1] if tags.dpi and tags.orientation >= 5 else tags.dpi
    return tags._replace(dpi=dpi, orientation=1)


def _pixels_of(page: Any) -> int:
    """What a page counts toward the limit: as much again for every four more bands."""
    area = max(math.prod(page.shaped[1:4]), page.tilewidth * page.tilelength)
    return int(area * max(1, -(-page.samplesperpixel // 4)))


def _pages_of(file: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """Up to one more than we take, or up to where their chain runs in a circle."""
    by_offset: dict[int, tifffile.TiffPage] = {}
    for page in islice(file.pages, MAX_FRAMES + 1):
        if page.offset in by_offset:
            break
        by_offset[page.offset] = page.aspage()
    return list(by_offset.values())


def _is_camera_raw(pages: list[Any]) -> bool:
    """Such a file starts with a preview, which would pass for its picture."""
    marked = any(
        page.photometric in SENSOR_DATA or DNG_VERSION in page.tags or CR2_SLICES in page.tags
        for page in pages
    )
    return marked or bool(pages[0].is_reduced and pages[0].subifds)


def _is_deep(page: Any) -> bool:
    return bool(np.max(page.bitspersample) > 8 or page.sampleformat != UNSIGNED)


def _pillow_reads(page: Any) -> bool:
    """Whether Pillow, if it takes this page at all, gets its stored values."""
    samples, extras = page.samplesperpixel, tuple(page.extrasamples)
    has_alpha = extras in ((PREMULTIPLIED,), (STRAIGHT,))
    if page.imagedepth > 1 or (page.photometric < RGB and samples > 1 + has_alpha):
        return False
    if samples > 1 and page.planarconfig == PLANAR:
        return not _is_deep(page) and samples > 2 and extras in ((), (STRAIGHT,))
    if page.sampleformat == UNSIGNED:
        return bool(np.max(page.bitspersample) <= 16)
    swapped = page.parent.byteorder == ">" and page.compression != UNCOMPRESSED
    return bool(page.bitspersample > 8 and not swapped)


def _as_array(content: Image.Image | Samples) -> Array:
    return content.bands if isinstance(content, Samples) else np.asarray(content)


def _samples(page: Any, values: Array, all_bands: bool) -> Samples:
    colors = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, RGB: 3}.get(page.photometric, 0)
    extras = dict(enumerate(page.extrasamples, colors))
    alphas = [band for band, kind in extras.items() if kind in (PREMULTIPLIED, STRAIGHT)][:1]
    bands = [band for band in range(values.shape[2]) if band not in alphas]
    if not colors or (colors == 1 and len(bands) > 1 and not all_bands):
        raise InputError(
            f"it is a TIFF of {values.shape[2]} bands and photometric "
            f"interpretation {int(page.photometric)}, not a plain gray or RGB image"
        )
    odd_depth = page.sampleformat == UNSIGNED and page.bitspersample not in (1, 8, 16, 32, 64)
    samples = samples_of(
        values if len(bands) == colors else values[..., bands[:colors] + alphas],
        white=(1 << page.bitspersample) - 1 if odd_depth else None,
        premultiplied=any(extras[band] == PREMULTIPLIED for band in alphas),
    )
    if all_bands and len(bands) > colors:
        samples = samples._replace(bands=bands_of(values[..., bands] if alphas else values).bands)
    return samples._replace(inverted=page.photometric == WHITE_IS_ZERO)


def _without_no_data(content: Image.Image | Samples, declared: object) -> Image.Image | Samples:
    """Leave out the pixels that hold the value that the page declares to mean 'no data'."""
    try:
        value = float(str(declared).replace(",", "."))
    except ValueError:
        return content
    if not isinstance(content, Samples):
        if content.mode == "P" and value in range(256):
            content = content.copy()
            content.info["transparency"] = int(value)
        if content.mode not in ("L", "LA", "RGB", "RGBA"):
            return content
        content = samples_of(np.asarray(content))
    return without(content, holds_no_data(content.bands, value))
