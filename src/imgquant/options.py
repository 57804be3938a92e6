"""Every option, declared once for the command line and the Python API.

A declaration gives an option's name, its type in Python, its help, and the parser of its value.
The groups are `TypedDict`s, so they serve as the API's keywords and as the sections of `--help`.
`rules.py` says which options go together, and `settings.py` has their defaults.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args

from imgquant import parsing
from imgquant.formats.registry import FORMATS
from imgquant.parsing import Parser
from imgquant.settings import MAX_PIXELS, Dither, Effort, Init, ResizeMode, SpaceName
lazy from imgquant import model

# The options' annotations are evaluated at start-up, and `model` imports NumPy. A `type` alias is
# evaluated only on demand, so these keep NumPy out of `--help`.
type Source = model.Source
type Destination = model.Destination

ColorLike = str | Sequence[int]  # This is a hex code, a CSS name, or three or four integers.


class Option(NamedTuple):
    """How an option appears on the command line, and how its value is checked."""

    help: str
    metavar: str | None = None
    parse: Parser = parsing.as_given
    kind: type = str  # The command line converts text to this. A `bool` makes a switch.
    choices: tuple[str, ...] = ()
    short: str | None = None
    repeatable: bool = False
    alias: str | None = None  # This is a second long flag.


def switch(help: str, short: str | None = None) -> Option:
    return Option(help, parse=parsing.on_or_off, kind=bool, short=short)


def number(help: str, metavar: str, kind: type, low: float, high: float = math.inf) -> Option:
    return Option(help, metavar, parsing.number(kind, low, high), kind)


def choice(help: str, literal: Any, metavar: str | None = None) -> Option:
    choices = get_args(literal)
    return Option(help, metavar, partial(parsing.one_of, choices), choices=choices)


class CountOption(TypedDict, total=False):
    """Each command words the help of this one for itself."""

    k: Annotated[int | None, number("How many.", "K", int, 1)._replace(short="-k")]


class ReadOptions(TypedDict, total=False):
    frame: Annotated[
        int | str | slice | range | None,
        Option(
            "Read this frame or page, from 0, or those from A up to B.",
            "N|A:B",
            parsing.frame_range,
        ),
    ]
    variable: Annotated[str | None, Option("Which array of a .mat file to use.", "NAME")]
    max_pixels: Annotated[
        int, number(f"Refuse larger images.  [default: {MAX_PIXELS}]", "N", int, 1)
    ]


class MethodOptions(TypedDict, total=False):
    effort: Annotated[Effort | None, choice("How hard to search.  [default: balanced]", Effort)]
    seed: Annotated[int | None, number("Seed for random choices.  [default: 0]", "N", int, 0)]
    init: Annotated[
        Init | None, choice("Run textbook Lloyd iterations from this start instead.", Init)
    ]
    restarts: Annotated[
        int | None, number("Keep the best of N textbook runs.  [default: 1]", "N", int, 1)
    ]
    max_iter: Annotated[
        int | None, number("Stop a textbook run after N updates.  [default: 300]", "N", int, 0)
    ]
    tol: Annotated[
        float | None,
        number(
            "Stop it once the summed squared movement is at most X.  [default: 0]", "X", float, 0
        ),
    ]


class PlotOption(TypedDict, total=False):
    """On the command line this is a switch. In Python it is the PNG file to write."""

    plot: Annotated[Destination | None, Option("Also draw the result.", kind=bool)]


class PrepareOptions(TypedDict, total=False):
    resize: Annotated[
        str | tuple[int | None, int | None] | None,
        Option("Resize first, as in 800x480 or 640x.", "WxH", parsing.box),
    ]
    fps: Annotated[
        float | None,
        number("At most N frames a second; joins stills for one -o.", "N", float, 0.001, 1000),
    ]
    fit: Annotated[
        ResizeMode | None,
        choice("How to resize.  [default: inside, which never enlarges]", ResizeMode),
    ]
    alpha_threshold: Annotated[
        int | None, number("Make alpha opaque from N up, and transparent below.", "N", int, 1, 255)
    ]
    paper: Annotated[bool, switch("Clean a page to white paper and a few inks.")]
    background: Annotated[
        ColorLike | None, Option("Flatten transparency onto it.", "COLOR", parsing.opaque_color)
    ]


class ColorOptions(TypedDict, total=False):
    dither: Annotated[
        Dither | None,
        choice("auto (looks best), fs, ordered or none (the default).", Dither, "METHOD"),
    ]
    dither_strength: Annotated[
        float | None, number("How much to dither.  [default: 1]", "0..1", float, 0, 1)
    ]
    space: Annotated[
        SpaceName | None,
        choice("Where distance is measured.  [default: rgb, or xyb for dithering]", SpaceName),
    ]
    keep: Annotated[
        ColorLike | Iterable[ColorLike],
        Option("Give this color an entry.", "COLOR", parsing.visible_colors, repeatable=True),
    ]
    bits: Annotated[
        str | Sequence[int] | None,
        Option("Keep entries on a grid, as in 5,6,5.", "R,G,B", parsing.bit_depths),
    ]


class GivenPaletteOptions(TypedDict, total=False):
    palette: Annotated[
        Source | Iterable[Any] | None,
        Option("Use these colors: a file, an image, or black,white.", "FILE"),
    ]
    device_palette: Annotated[
        Source | Iterable[Any] | None,
        Option("Write these colors in the place of --palette's.", "FILE"),
    ]


class TargetOptions(TypedDict, total=False):
    quality: Annotated[
        float | None,
        number("Find the smallest output that looks this good.", "0..100", float, 0, 100),
    ]
    max_bytes: Annotated[
        int | str | None,
        Option("Find the best output that fits, as in 40kB.", "SIZE", parsing.byte_count),
    ]
    min_psnr: Annotated[
        float | None, number("Reach this PSNR in few bytes, without streaks.", "DB", float, 0)
    ]


class MeasureOptions(TypedDict, total=False):
    smooth: Annotated[
        float | None, number("Let neighbors this near vote on each pixel.", "SIGMA", float, 0, 1000)
    ]
    flat_field: Annotated[bool, switch("Divide out uneven illumination.")]
    nodata: Annotated[
        float | None, number("Leave out pixels of this value.", "VALUE", float, -math.inf)
    ]
    mask: Annotated[Source | None, Option("Leave out pixels where this image is black.", "FILE")]
    channel: Annotated[int | None, number("Use only this band or channel, from 0.", "N", int, 0)]
    gray: Annotated[bool, switch("Use a color image's luma.")]


class ScaleOption(TypedDict, total=False):
    standardize: Annotated[bool, switch("Give every column or band the same spread first.")]


class LabelOptions(TypedDict, total=False):
    tint: Annotated[bool, switch("Show classes in distinct colors.")]
    raw_labels: Annotated[bool, switch("Write the labels as a plain gray image.")]


# The keywords of the API's functions are made of the groups above.


class PaletteOptions(PrepareOptions, ColorOptions, ReadOptions, MethodOptions):
    pass


class SweepOptions(PaletteOptions, PlotOption):
    pass


class QuantizeOptions(PaletteOptions, GivenPaletteOptions, TargetOptions, PlotOption, total=False):
    durations: Annotated[
        float | Iterable[float] | None,
        Option("The milliseconds of each of a list of frames.", parse=parsing.durations),
    ]
    formats: Annotated[
        str | Iterable[str],
        Option("The files for which a target holds.", parse=parsing.format_list),
    ]


class ClassOptions(MeasureOptions, ScaleOption, ReadOptions, MethodOptions):
    pass


class SharedClassOptions(ClassOptions, LabelOptions):
    pass


class ElbowOptions(ClassOptions, PlotOption):
    pass


class CentersOption(TypedDict, total=False):
    centers: Annotated[
        Any, Option("Label by a saved fit, or iterate from a table's centers.", "FILE")
    ]


class SegmentOptions(ClassOptions, LabelOptions, CentersOption, PlotOption, total=False):
    thresholds: Annotated[
        str | Iterable[float] | None,
        Option(
            "Apply these, as in 410,900: each is the highest value of the class below it.",
            "LIST",
            parsing.thresholds,
        ),
    ]


class PointOptions(ScaleOption, MethodOptions, PlotOption):
    pass


class KMeansOptions(PointOptions, CentersOption):
    pass


# The command line alone has the options below.


class TableOptions(TypedDict, total=False):
    columns: Annotated[str, Option("Use these, by name or by number from 0.", "LIST")]
    header: Annotated[
        str, choice("Whether a first row of numbers names the columns.", Literal["yes", "no"])
    ]
    drop_missing: Annotated[bool, switch("Leave out rows with a missing value.")]


class WriteOptions(TypedDict, total=False):
    output: Annotated[
        str, Option("Write this; - is standard output.", "FILE", short="-o", repeatable=True)
    ]
    out_dir: Annotated[str, Option("Write here, mirroring folders.", "DIR", short="-d")]
    suffix: Annotated[str, Option("Add this to each name instead; may be empty.", "TEXT")]
    force: Annotated[bool, switch("Replace outputs that exist and differ.", short="-f")]
    dry_run: Annotated[bool, switch("Do the work and report it, but write nothing.")]
    check: Annotated[bool, switch("Write nothing, and exit 1 if anything would change.")]
    update: Annotated[bool, switch("Skip an input whose outputs are newer; replace the others'.")]
    skip_existing: Annotated[bool, switch("Skip an input whose outputs all exist.")]


class WriteImageOptions(WriteOptions, total=False):
    format: Annotated[
        str, Option(f"Write these, of {', '.join(FORMATS)}.", "LIST", parsing.format_list)
    ]
    skip_if_larger: Annotated[bool, switch("Skip an input whose first output would be larger.")]
    copy_skipped: Annotated[bool, switch("With -d, copy an input that is skipped.")]


class RunOptions(TypedDict, total=False):
    exclude: Annotated[str, Option("Pass over matching files.", "GLOB", repeatable=True)]
    json: Annotated[bool, switch("Print one JSON line per input.")]
    csv: Annotated[bool, switch("Print a table, with a header.")]
    quiet: Annotated[bool, switch("Print errors only.", short="-q")]
    jobs: Annotated[
        int, number("Worker processes.  [default: all cores]", "N", int, 1)._replace(short="-j")
    ]
    scheduler: Annotated[str, Option("Run on a Dask cluster that sees the same files.", "ADDRESS")]


class OtherCommandOptions(TypedDict, total=False):
    trace: Annotated[bool, switch("Print each step's movement and error on standard error.")]
    in_place: Annotated[bool, switch("Replace each PNG or GIF by its result.")]
    strip: Annotated[bool, switch("With --in-place, remove text, XMP and EXIF.")]
    skip_if_unmet: Annotated[bool, switch("Skip an input whose target cannot be met.")]
    shared_palette: Annotated[bool, switch("Fit one palette to all inputs.")]
    shared_thresholds: Annotated[
        bool, switch("Make one fit to all inputs.")._replace(alias="--shared-fit")
    ]
    masks: Annotated[bool, switch("Also write a mask for each class.")]
    append: Annotated[bool, switch("Write the input's rows, with the label as a last column.")]
    save_fit: Annotated[str, Option("Also write the centers and their scaling as JSON.", "FILE")]
    segment: Annotated[bool, switch("Try numbers of classes on an image, not numbers of colors.")]


def names_in(*groups: type) -> list[str]:
    """The names of the options in some groups."""
    return [name for group in groups for name in group.__annotations__]


OPTIONS: dict[str, Option] = {
    name: declaration.__metadata__[0]
    for group in (
        *(CountOption, QuantizeOptions, SegmentOptions, KMeansOptions),
        *(TableOptions, WriteImageOptions, RunOptions, OtherCommandOptions),
    )
    for name, declaration in group.__annotations__.items()
}
