"""What the user asked for, checked and with its defaults filled in.

Each field has the name of its option in `options.py`, which says what it means. Nothing here needs
NumPy, so that wrong usage is refused before anything heavy is loaded.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from imgquant.notation import Color

# Defining a class with fields evaluates their types, so even a lazy import would load NumPy here.
if TYPE_CHECKING:
    from imgquant.model import ClassFit, Mask

MAX_COLORS = 256
MAX_PIXELS = 300_000_000
MAX_FRAMES = 20_000
DEFAULT_COLORS = 16
DEFAULT_PALETTE_COLORS = 8
DEFAULT_CLASSES = 3
DEFAULT_ELBOW_K = 10
DEFAULT_VIDEO_FPS = 25

Effort = Literal["fast", "balanced", "best"]
Init = Literal["random", "kmeans++"]
SpaceName = Literal["rgb", "oklab", "xyb"]
ResizeMode = Literal["inside", "cover", "pad"]
ResizeBox = tuple[int, int]  # This is a width and a height. A side of 0 follows from the other.
Dither = Literal["none", "auto", "fs", "ordered"]


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """Which frames to take from an image, and how large they may be."""

    frame: range | None = None
    fps: float | None = None
    max_pixels: int = MAX_PIXELS
    variable: str | None = None
    bands: bool = False  # Whether every band and channel is wanted, and not a picture to look at.

    # A video is scaled as it is decoded, and the limits apply to what is left of it.
    resize: ResizeBox | None = None
    fit: ResizeMode = "inside"


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """Which numbers to take from a table or an array."""

    columns: tuple[str, ...] | None = None
    variable: str | None = None
    header: bool | None = None  # None leaves it to the reader to work out.
    drop_missing: bool = False
    default_columns: tuple[str, ...] | None = None  # These apply if the table names its columns.


@dataclass(frozen=True, kw_only=True)
class Method:
    """How to run k-means: our own search at some effort, or textbook iterations from `init`."""

    effort: Effort = "balanced"
    seed: int = 0
    init: Init | None = None
    restarts: int = 1
    max_iter: int = 300
    tol: float = 0.0


@dataclass(frozen=True, kw_only=True)
class QuantizeSettings:
    """How to turn frames into an indexed image."""

    # These change the picture before its colors are counted.
    resize: ResizeBox | None = None
    fit: ResizeMode = "inside"
    alpha_threshold: int | None = None
    background: Color | None = None
    paper: bool = False

    # These choose the palette.
    k: int = DEFAULT_COLORS
    space: SpaceName | None = None
    keep: tuple[Color, ...] = ()
    bits: tuple[int, ...] | None = None
    method: Method = Method()
    palette: tuple[Color, ...] | None = None
    device_palette: tuple[Color, ...] | None = None

    # Without a method of dithering there is none, except that a target may choose one.
    dither: Dither | None = None
    dither_strength: float = 1.0

    # These are the targets, and the formats of the files for which they must hold.
    quality: float | None = None
    min_psnr: float | None = None
    max_bytes: int | None = None
    formats: tuple[str, ...] = ()

    @property
    def has_target(self) -> bool:
        return (self.quality, self.min_psnr, self.max_bytes) != (None, None, None)

    @property
    def dithers(self) -> bool:
        return self.dither not in (None, "none")

    @property
    def color_space(self) -> SpaceName:
        """Where distance is measured. Dithering is for the eye, so its default is perceptual."""
        return self.space or ("xyb" if self.dithers else "rgb")


@dataclass(frozen=True, kw_only=True)
class SegmentSettings:
    """How to split frames into classes."""

    # These choose and correct the values, in this order.
    channel: int | None = None
    nodata: float | None = None
    mask: tuple[Mask, ...] | None = None  # There is one for each frame, or one for all.
    gray: bool = False
    smooth: float = 0.0
    flat_field: bool = False

    # These choose the classes.
    k: int = DEFAULT_CLASSES
    given_fit: ClassFit | None = None  # This comes from `thresholds`, `centers`, or a set's fit.
    iterates_fit: bool = False  # Whether that is only the start of textbook iterations.
    standardize: bool = False
    method: Method = Method()


def grid_levels(bits: int) -> list[int]:
    """The 8-bit values that a channel of this depth can show."""
    top = (1 << bits) - 1
    return [round(level * 255 / top) for level in range(top + 1)]
