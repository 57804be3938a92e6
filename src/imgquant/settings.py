"""What each stage is told: small, frozen, and already checked. `options` makes them.

Nothing here needs NumPy, so wrong usage is refused before anything heavy is loaded.
"""

from typing import TYPE_CHECKING, Literal, NamedTuple

from imgquant.notation import Color

if TYPE_CHECKING:
    from imgquant.model import Bytes, Mask
    from imgquant.pixels.tone import Spans

MAX_COLORS = 256
MAX_PIXELS = 300_000_000
MAX_FRAMES = 20_000
USUAL_COLORS = 16
PALETTE_COLORS = 8
USUAL_CLASSES = 3
ELBOW_CLUSTERS = 10

Effort = Literal["fast", "balanced", "best"]
Init = Literal["random", "kmeans++"]
SpaceName = Literal["rgb", "oklab", "xyb"]
Fit = Literal["inside", "cover", "pad"]
YesOrNo = Literal["yes", "no"]
Dither = Literal["none", "auto", "fs", "ordered"]


class Reading(NamedTuple):
    """Which frames to take from an input, and how large they may be."""

    frame: int | None = None
    max_pixels: int = MAX_PIXELS
    variable: str | None = None  # of a MATLAB file
    bands: bool = False  # whether every band and channel is wanted, and not a picture


class TableReading(NamedTuple):
    """Which numbers to take from a table or an array."""

    columns: tuple[str, ...] | None = None
    variable: str | None = None  # of a MATLAB file
    header: bool | None = None  # whether a first row of numbers is one; None to work it out
    drop_missing: bool = False
    usual_names: tuple[str, ...] | None = None  # stand for `columns` in a table that has names


class Method(NamedTuple):
    """How to cluster: the default search at some effort, or textbook runs from `init`."""

    effort: Effort = "balanced"
    seed: int = 0
    init: Init | None = None
    restarts: int = 1
    max_iter: int = 300
    tol: float = 0.0


class Preparing(NamedTuple):
    """What is done to a frame before its colors are counted."""

    resize: tuple[int, int] | None = None  # width and height
    fit: Fit = "inside"
    keep_alpha_binary: bool = False  # whether resizing may not make on-or-off alpha translucent
    alpha_threshold: int | None = None
    background: Color | None = None
    opaque_from: int | None = None  # a threshold that the palette forces, and so counts as error
    ends: tuple[Color, Color] | None = None  # what black and white become
    srgb: bool = False  # whether to convert it, as for colors that are given or shared
    spans: "Spans | None" = None  # those of its set, for deep data; None for the input's own


class Fitting(NamedTuple):
    """Which palette to use."""

    k: int = USUAL_COLORS
    space: SpaceName | None = None  # None for the one that suits the use
    keep: tuple[Color, ...] = ()
    bits: tuple[int, ...] | None = None
    method: Method = Method()
    given: "Bytes | None" = None  # entries to use as they are, in place of a fit
    device: "Bytes | None" = None  # what is written in the place of each of those


class Dithering(NamedTuple):
    """How entries are mixed."""

    method: Dither | None = None  # None is none, except that a target may choose
    strength: float = 1.0


class Targets(NamedTuple):
    """What a search for the palette and the indices must reach."""

    quality: float | None = None
    min_psnr: float | None = None
    max_bytes: int | None = None


class Compression(NamedTuple):
    """The stages that turn frames into an indexed image."""

    preparing: Preparing = Preparing()
    fitting: Fitting = Fitting()
    dithering: Dithering = Dithering()
    targets: Targets | None = None


class Measuring(NamedTuple):
    """What is done to a frame before it is classified, in this order."""

    channel: int | None = None
    nodata: float | None = None
    mask: "list[Mask] | None" = None  # the pixels to keep: for each frame, or one for all
    gray: bool = False  # whether color is reduced to its luma
    smooth: float = 0.0
    flat_field: bool = False


class Classing(NamedTuple):
    """How to split an image into classes."""

    k: int = USUAL_CLASSES
    measuring: Measuring = Measuring()
    thresholds: tuple[float, ...] | None = None
    standardize: bool = False
    method: Method = Method()


def grid_levels(bits: int) -> list[int]:
    """The 8-bit values that a channel of so many bits can show."""
    top = (1 << bits) - 1
    return [round(level * 255 / top) for level in range(top + 1)]
