"""Reading TIFF with tifffile: which pages make up each frame.

A *plane* is one stored picture. Microscopes store each channel of a frame as a plane of its own,
and may put several *scenes*, such as the wells of a plate, into one file.
"""

import logging
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile

from imgquant.errors import InputError
from imgquant.formats.images.calibration import calibration_of
from imgquant.formats.images.plain import dots_per_inch
from imgquant.formats.images.stored import Reader, Stored, Tags, bands_of
from imgquant.formats.images.tiff_pages import NO_DATA, UNSIGNED, content_of, without_pixels
from imgquant.formats.png.metadata import ORIENTATION
from imgquant.formats.signatures import CAMERA_RAW
from imgquant.model import Array
from imgquant.settings import MAX_FRAMES, ReadSettings

# These tags, and these photometric interpretations, mark a camera raw file.
DNG_VERSION = 50706
CR2_SLICES = 50752
SENSOR_DATA = (32803, 34892)  # color filter array, linear raw

# Without a handler, tifffile's warnings would go to standard error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Plane(NamedTuple):
    page: Any
    mask: Any = None  # the page that says which of its pixels hold data, as GDAL writes it
    # In a contiguous stack where only the first plane has a page, this is the data's file offset.
    offset: int | None = None


class Scene(NamedTuple):
    planes: list[Plane]
    # This has the length of each axis of the stack under tifffile's letter for it, such as "C" for
    # channels, or "I" for a plain sequence.
    axes: dict[str, int]


class TiffReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._stream, self._all_bands = stream, settings.bands
        stream.seek(0)
        # An OME-TIFF can refer to other files, which tifffile must not open.
        self._file = tifffile.TiffFile(stream, name="image", _multifile=False)
        scenes = _scenes(self._file)
        self._frames = [frame for scene in scenes for frame in _frames(scene, settings.bands)]
        pages = [plane.page for scene in scenes for plane in scene.planes]
        self.count = len(self._frames)
        self.width, self.height = pages[0].imagewidth, pages[0].imagelength
        self.deep = any(_has_deep_samples(page) for page in pages)
        self.mixed = len({page.iccprofile for page in pages}) > 1
        if settings.bands:
            frame_axes = [{a: n for a, n in scene.axes.items() if a != "C"} for scene in scenes]
            self.calibration = calibration_of(self._file, pages[0], frame_axes)

    def pixels(self, numbers: range) -> int:
        return sum(_pixels_of(plane.page) for number in numbers for plane in self._frames[number])

    def read(self, numbers: range) -> Iterator[Stored]:
        return (self._read_frame(self._frames[number]) for number in numbers)

    def _read_frame(self, planes: list[Plane]) -> Stored:
        page, mask, _ = planes[0]
        values = [self._values(plane) for plane in planes]
        if len(planes) > 1:
            content: Any = bands_of(np.dstack(values))
        else:
            from_microscope = self._file.is_imagej or self._file.is_ome
            content = content_of(
                page, values[0], self._all_bands, self._all_bands and from_microscope
            )
        has_data = None if mask is None else self._values(Plane(mask))[..., 0] != 0
        tags = Tags(
            profile=page.iccprofile,
            dpi=dots_per_inch(page.resolution, page.resolutionunit),
            orientation=int(page.tags.valueof(ORIENTATION, 1)),
        )
        return Stored(without_pixels(content, page.tags.valueof(NO_DATA), has_data), tags)

    def _values(self, plane: Plane) -> Array:
        """Decode a plane to (height, width, samples)."""
        page = plane.page
        separate, depth, height, width, interleaved = page.shaped
        if depth > 1:
            raise InputError(f"it is a TIFF volume of depth {depth}; save its slices as pages")
        if plane.offset is None:
            _require_complete(page, self._file.filehandle.size)
            values = page.asarray(maxworkers=1)
        else:
            self._stream.seek(plane.offset)
            dtype = page.dtype.newbyteorder(self._file.byteorder)
            values = np.frombuffer(self._stream.read(page.nbytes), dtype)
        values = values.reshape(separate, height, width, interleaved)
        return np.asarray(np.moveaxis(values, 0, 2).reshape(height, width, -1))


def _scenes(file: tifffile.TiffFile) -> list[Scene]:
    """The planes as the file's metadata arranges them or, failing that, as a flat list of pages."""
    planes = _planes(file)
    if file.is_imagej or file.is_ome or file.is_shaped:
        by_offset = {plane.page.offset: plane for plane in planes}
        scenes = list(filter(None, (_scene(series, by_offset) for series in file.series)))
        if {plane.page.offset for scene in scenes for plane in scene.planes} == set(by_offset):
            return scenes
    return [Scene(planes, {"I": len(planes)} if len(planes) > 1 else {})]


def _scene(series: Any, by_offset: dict[int, Plane]) -> Scene | None:
    """One of tifffile's series; None unless all of its planes are pictures in this file."""
    first = series.keyframe
    lengths = series.shape[: len(series.shape) - len(first.shape)]
    count = math.prod(lengths)
    if series.is_truncated:
        starts = range(series.dataoffset, series.dataoffset + count * first.nbytes, first.nbytes)
        planes = [Plane(first, offset=start) for start in starts[: MAX_FRAMES + 1]]
    else:
        offsets = [page and page.offset for page in islice(series.pages, MAX_FRAMES + 1)]
        if len(offsets) != count or not set(offsets) <= set(by_offset):
            return None
        planes = [by_offset[offset] for offset in offsets]
    letters = series.axes[: len(lengths)]
    names = letters if len(set(letters)) == len(lengths) else map(str, range(len(lengths)))
    return Scene(planes, dict(zip(names, lengths, strict=True)))


def _frames(scene: Scene, channels_are_bands: bool) -> list[list[Plane]]:
    """The planes of each frame of a scene."""
    numbers = np.arange(len(scene.planes))[:, None]
    if channels_are_bands and "C" in scene.axes and len(scene.planes) <= MAX_FRAMES:
        by_axis = numbers.reshape(list(scene.axes.values()))
        numbers = np.moveaxis(by_axis, list(scene.axes).index("C"), -1).reshape(-1, scene.axes["C"])
    return [[scene.planes[number] for number in frame] for frame in numbers.tolist()]


def _planes(file: tifffile.TiffFile) -> list[Plane]:
    """The pages that are pictures, each with its mask. Thumbnails and overviews are left out."""
    pages = _pages(file)
    if not pages:
        raise InputError("it is a damaged TIFF: it has no pages")
    if _is_camera_raw(pages):
        raise InputError(CAMERA_RAW)
    planes: list[Plane] = []
    for page in (page for page in pages if not page.is_reduced):
        if page.is_mask and planes and page.shaped == (1, *planes[-1].page.shaped[1:4], 1):
            planes[-1] = planes[-1]._replace(mask=page)
        else:
            planes.append(Plane(page))
    return planes or [Plane(pages[0])]


def _pages(file: tifffile.TiffFile) -> list[tifffile.TiffPage]:
    """The pages, until their chain of offsets ends or loops."""
    by_offset: dict[int, tifffile.TiffPage] = {}
    for page in file.pages:
        if page.offset in by_offset:
            break
        if len(by_offset) == MAX_FRAMES:
            raise InputError(f"it has more than {MAX_FRAMES:,} pages, which is the limit")
        by_offset[page.offset] = page.aspage()
    return list(by_offset.values())


def _require_complete(page: Any, file_size: int) -> None:
    """Refuse a truncated page, since some decoders silently fill in the missing data."""
    if page.is_contiguous:  # Its declared byte counts are often wrong, and are not used.
        return
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=0) > file_size:
        raise InputError("it is a damaged TIFF: the file is cut short")


def _pixels_of(page: Any) -> int:
    """What a page counts toward the pixel limit: its area, once for every four bands."""
    area = max(math.prod(page.shaped[1:4]), page.tilewidth * page.tilelength)
    return int(area * max(1, -(-page.samplesperpixel // 4)))


def _is_camera_raw(pages: list[Any]) -> bool:
    """Whether this is a camera raw file, whose preview would be mistaken for its picture."""
    marked = any(
        page.photometric in SENSOR_DATA or DNG_VERSION in page.tags or CR2_SLICES in page.tags
        for page in pages
    )
    return marked or bool(pages[0].is_reduced and pages[0].subifds)


def _has_deep_samples(page: Any) -> bool:
    return bool(np.max(page.bitspersample) > 8 or page.sampleformat != UNSIGNED)
