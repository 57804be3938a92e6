"""What the Python API returns."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from imgquant.errors import OutputError
from imgquant.files import identity, write_files
from imgquant.formats.export import Encoder, to_pillow
from imgquant.imaging.metrics import psnr
from imgquant.model import Bytes, Floats, Histogram, Indexed, Ints, Step
from imgquant.notation import FORMATS, format_named


@dataclass(frozen=True, eq=False, kw_only=True)
class IndexedImage(Indexed):
    """`indices` (height, width) into a `palette`, ready to be shown or saved."""

    source: str | None = None  # the file that it was made from, which `save` never replaces

    def to_pil(self) -> Image.Image:
        """The image in Pillow's mode P."""
        return to_pillow(self)

    def encode(self, format: str) -> bytes:
        """The bytes of a 'png', 'iqz', 'gif', 'webp', 'bmp' or 'tiff' file."""
        return Encoder(self)[format_named(format, FORMATS)]

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> int:
        """Write the format that the extension names, atomically, and return its size in bytes.

        A file that exists with other content is replaced only with `force`.
        """
        path = os.fspath(path)
        data = self.encode(path)
        if self.source and identity(path) and identity(path) == identity(self.source):
            raise OutputError(f"cannot write {path}: it is the input")
        write_files({path: data}, replace=[path] if force else [])
        return len(data)


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantized(IndexedImage):
    """An image reduced to a palette."""

    mse: float  # per channel, from 0 to 255; with alpha, over premultiplied RGBA
    notes: tuple[str, ...] = ()
    trace: tuple[Step, ...] = field(default=(), repr=False)

    @property
    def psnr(self) -> float | None:
        """In decibels; None when lossless."""
        return psnr(self.mse)


@dataclass(frozen=True, eq=False, kw_only=True)
class Segmentation(IndexedImage):
    """Classes from dark to bright. Pixels that were left out have the label `classes`."""

    means: Floats  # (classes,), or (classes, 3) for color; NaN for an empty class
    counts: Ints
    sse: float
    exact: bool
    thresholds: tuple[float, ...] | None  # gray only: the highest value of the class below
    ranges: tuple[tuple[float, float] | None, ...] = field(repr=False)
    histogram: Histogram = field(repr=False)
    notes: tuple[str, ...] = ()
    trace: tuple[Step, ...] = field(default=(), repr=False)

    @property
    def labels(self) -> Bytes:
        return self.indices

    @property
    def classes(self) -> int:
        return len(self.counts)

    @property
    def shares(self) -> Floats:
        """Of the pixels that took part."""
        return self.counts / max(1, self.counts.sum())


class FittedPalette(NamedTuple):
    """One palette for some images."""

    entries: Bytes  # (colors, 4) RGBA, in sRGB
    shares: Floats
    trace: tuple[Step, ...] = ()

    @property
    def palette(self) -> Bytes:
        """The entries as RGB, or as RGBA if any is not opaque."""
        return self.entries[:, :3] if self.entries[:, 3].min() == 255 else self.entries


class SweepPoint(NamedTuple):
    """What one number of colors gives."""

    colors: int
    psnr: float | None
    png_bytes: int
    iqz_bytes: int
