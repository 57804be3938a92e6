"""What the Python API returns."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from imgquant.errors import OutputError
from imgquant.files import identity, path_of, source_path
from imgquant.formats.encoding import encode
from imgquant.formats.registry import PALETTE_FORMATS, PICTURE_FORMAT, format_named
from imgquant.formats.writers.pillow import to_pillow
from imgquant.model import (
    Appearance,
    Bytes,
    ClassFit,
    Destination,
    Floats,
    Histogram,
    Indexed,
    Ints,
    Mask,
    Source,
    Step,
)
from imgquant.notation import counted
from imgquant.pixels.arrays import stack_frames
from imgquant.pixels.metrics import psnr
from imgquant.pixels.tints import tints
from imgquant.writing import write_files
lazy from imgquant.formats.palettes import encode_palette
lazy from imgquant.formats.tables.fits import encode_fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IndexedImage(Indexed):
    """`indices` (height, width), or (frames, height, width), into a `palette`."""

    source: str | None = None  # the file that it was made from, which `save` never replaces

    @property
    def durations(self) -> tuple[float, ...] | None:
        """Of each frame of an animation, in milliseconds."""
        return self.timing and self.timing.durations

    @property
    def loop(self) -> int | None:
        """How often an animation plays; 0 is forever."""
        return self.timing and self.timing.plays

    def to_pil(self, frame: int = 0) -> Image.Image:
        """The image, or one of its frames, in Pillow's mode P."""
        return to_pillow(self, frame)

    def encode(self, format: str) -> bytes:
        """The bytes of a file in any format of the command line, such as 'png' or 'iqz'."""
        return encode(self, format)

    def save(self, path: Destination, *, format: str | None = None, force: bool = False) -> int:
        """Write to a path, atomically, or to an open binary file. Returns the size in bytes.

        The format is by default that of the name's extension, and PNG for a file without one.
        A file that exists with other content is replaced only with `force`.
        """
        if not isinstance(path, str | os.PathLike):
            extension = os.path.splitext(path_of(path) or "")[1]
            path.write(data := self.encode(format or extension or PICTURE_FORMAT))
            return len(data)
        path = os.fspath(path)
        self._refuse_source(path)
        data = self.encode(format or path)
        write_files({path: data}, replace=[path] if force else [])
        return len(data)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.width}x{self.height}, {self.summary()}>"

    def summary(self) -> str:
        """What the command line says of it."""
        return self._extent() + counted(self.colors, "color")

    def _refuse_source(self, path: str) -> None:
        if self.source and identity(path) and identity(path) == identity(self.source):
            raise OutputError(f"cannot write {path}: it is the input")

    def _extent(self) -> str:
        frames = len(self.frames)
        return "" if frames == 1 else f"{frames:,} {'frames' if self.timing else 'pages'}, "

    def _repr_png_(self) -> bytes:
        """Has a notebook show the picture."""
        return encode(
            self if self.timing else replace(self, indices=self.frames[0]), PICTURE_FORMAT
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Quantized(IndexedImage):
    """An image reduced to a palette."""

    mse: float  # per channel, from 0 to 255, over the pixels that can be seen
    lossless: bool  # no error, and no colors gone from under transparent pixels
    quality: float | None = None  # SSIMULACRA 2, if that was a target
    notes: tuple[str, ...] = ()
    trace: tuple[Step, ...] = ()
    # A budget was checked on these, by format. `encode` makes its own, since arrays can be edited.
    measured_files: dict[str, bytes] = field(default_factory=dict)

    @property
    def psnr(self) -> float | None:
        """In decibels; None when there is no error."""
        return psnr(self.mse)

    def summary(self) -> str:
        quality = "" if self.quality is None else f", quality {self.quality:.1f}"
        return f"{super().summary()}, {self.fidelity()}{quality}"

    def fidelity(self) -> str:
        """The PSNR, or words for having none."""
        if self.psnr is not None:
            return f"{self.psnr:.2f} dB"
        return "lossless" if self.lossless else "exact where visible"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Segmentation(IndexedImage):
    """Classes from dark to bright. Pixels that were left out have the label `classes`."""

    means: Floats  # (classes,), or (classes, bands); NaN for an empty class
    counts: Ints
    sse: float
    explained: float | None  # the share of the variance that lies between the classes
    exact: bool  # Whether no other classes of the stored values have less squared error.
    fit: ClassFit
    predictor: Callable[[Source], Segmentation] | None = None  # The pipeline sets this.
    thresholds: tuple[float, ...] | None  # gray only: the highest value of the class below
    ranges: tuple[tuple[float, float] | None, ...]
    histogram: Histogram | None  # gray only
    frame_means: Floats  # (frames, *means.shape); NaN where a frame has none of a class
    notes: tuple[str, ...] = ()
    trace: tuple[Step, ...] = ()

    @property
    def labels(self) -> Bytes:
        return self.indices

    @property
    def classes(self) -> int:
        return len(self.counts)

    @property
    def shares(self) -> Floats:
        """Of the pixels that took part."""
        return self.counts / max(1, int(self.counts.sum()))

    @property
    def frame_counts(self) -> Ints:
        """Each frame's pixels in each class: (frames, classes)."""
        if self.frame_count == 1:
            return self.counts[None]
        return np.array(
            [
                np.bincount(each.ravel(), minlength=self.colors)[: self.classes]
                for each in self.frames
            ]
        )

    @property
    def areas(self) -> Floats | None:
        """Of each class, in squares of `unit`, if the file gives the size of its pixels."""
        area = self.calibration and self.calibration.pixel_area
        return self.counts * area if area else None

    @property
    def unit(self) -> str | None:
        return self.calibration and self.calibration.unit

    @property
    def masks(self) -> Mask:
        """For each class, which pixels are in it: (classes, *labels.shape)."""
        return np.asarray(np.equal.outer(np.arange(self.classes, dtype=np.uint8), self.labels))

    def predict(self, image: Source) -> Segmentation:
        """Split another image into these classes, with the same options but for a mask."""
        assert self.predictor is not None
        return replace(self.predictor(image), source=source_path(image))

    def save_fit(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the classes as JSON, which `centers` reads."""
        path = os.fspath(path)
        self._refuse_source(path)
        write_files({path: encode_class_fit(self.fit)}, replace=[path] if force else [])

    def tinted(self) -> Self:
        """The same labels in distinct colors, in place of the means."""
        entries = self.entries.copy()
        entries[: self.classes, :3] = tints(self.classes)
        untagged = Appearance(density=self.appearance.density)
        return replace(self, entries=entries, appearance=untagged)

    def mask_image(self, label: int) -> Indexed:
        """One class in white on black."""
        masks = ((frame == label).view(np.uint8) for frame in self.frames)
        black_and_white = np.array([[0, 0, 0, 255], [255, 255, 255, 255]], np.uint8)
        appearance = Appearance(density=self.appearance.density)
        indices = stack_frames(masks, self.frame_count)
        return Indexed(indices, black_and_white, appearance, timing=self.timing)

    def summary(self) -> str:
        optimal = ", optimal" if self.exact else ""
        return self._extent() + counted(self.classes, "class", "classes") + optimal


def encode_class_fit(fit: ClassFit) -> bytes:
    """The JSON of a saved fit."""
    return encode_fit(fit.centers, fit.scale, thresholds=fit.thresholds)


class FittedPalette(NamedTuple):
    """One palette for some images."""

    entries: Bytes  # (colors, 4) RGBA, in sRGB
    shares: Floats
    trace: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def palette(self) -> Bytes:
        """The entries as RGB, or as RGBA if any is not opaque."""
        return self.entries[:, :3] if self.entries[:, 3].min() == 255 else self.entries

    def encode(self, format: str) -> bytes:
        """The bytes of a 'hex', 'gpl' or 'json' file, or of a 'png' of swatches."""
        name = format_named(format, PALETTE_FORMATS)
        return encode_palette(self.entries, self.shares.tolist(), name)

    def __repr__(self) -> str:
        return f"<FittedPalette {' '.join(self.encode('hex').decode().split())}>"

    def _repr_png_(self) -> bytes:
        """Has a notebook show the swatches."""
        return self.encode("png")


class SweepPoint(NamedTuple):
    """What one number of colors gives."""

    colors: int
    psnr: float | None
    png_bytes: int
    iqz_bytes: int
