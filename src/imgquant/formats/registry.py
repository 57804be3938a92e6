"""The formats that an indexed image can be written in, and what each can hold.

Code outside a format's own writer asks this table, and never compares a format's name.
"""

import importlib
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from imgquant.errors import OptionError, echo


class Format(NamedTuple):
    writer: str  # Its module in `formats` and its function, which is imported only when needed.
    alpha: Literal["any", "binary", "none"]
    color_tags: Literal["all", "profile", "none"]  # Without room for a tag, we convert to sRGB.
    frames: Literal["any", "same size", "one"]
    longest_side: int = 1 << 31
    tick: int = 0  # The unit of its frames' durations in milliseconds, or 0 if they are exact.
    shortest: int = 0  # The least duration, in ticks, that browsers do not slow down.
    longest: int = 0  # The greatest duration, in ticks, that it can store.
    png_streams: bool = False  # Whether its writer takes `PngStreams`, which they share.
    lzw: bool = False  # Whether it compresses with LZW, whose dictionary dithering can follow.
    at_most: str | None = None  # It is never larger than the file of this other format.
    no_data: bool = False  # Whether it can mark one label as "no data" without having alpha.
    bare: bool = False  # Whether it holds nothing but indices, and so cannot carry our mark.
    packed: bool = False  # Whether a reader has to be told how many bits an index takes.
    inspector: str | None = None  # If it can be replaced in place, this reads an `Original`.


FORMATS = {
    "png": Format(
        "png.encode.encode_png",
        "any",
        "all",
        "same size",
        png_streams=True,
        inspector="png.replacing.inspect_png",
    ),
    "iqz": Format("iqz.container.encode_iqz", "any", "all", "any", png_streams=True, at_most="png"),
    "gif": Format(
        "writers.gif.encode_gif",
        "binary",
        "none",
        "same size",
        65535,
        tick=10,
        shortest=2,
        longest=2**16 - 1,
        lzw=True,
        inspector="gif_blocks.inspect_gif",
    ),
    "webp": Format(
        "writers.webp.encode_webp",
        "any",
        "profile",
        "same size",
        16383,
        tick=1,
        shortest=11,
        longest=2**24 - 1,
    ),
    "bmp": Format("writers.bmp.encode_bmp", "none", "none", "one"),
    "tiff": Format("writers.tiff.encode_tiff", "none", "profile", "any", no_data=True),
    "npy": Format("writers.bare.encode_npy", "any", "all", "same size", bare=True),
    "bin": Format("writers.bare.encode_bin", "any", "all", "one", bare=True, packed=True),
}
OTHER_EXTENSIONS = {"tif": "tiff", "apng": "png"}
BARE_FORMATS = tuple(name for name, each in FORMATS.items() if each.bare)

# These are the formats that we choose when the user names none.
PICTURE_FORMAT = "png"
PAGES_FORMAT = "tif"  # It takes the place of that one for pages and for georeferenced labels.
VIDEO_FORMAT = "gif"
OWN_FORMAT = "iqz"
DEFAULT_FORMATS = (PICTURE_FORMAT, OWN_FORMAT)

IN_PLACE_FORMATS = tuple(name for name, each in FORMATS.items() if each.inspector)

# Palettes and the labels of points have formats of their own. The first of each is the default.
PALETTE_FORMATS = ("hex", "gpl", "json", "png")
LABEL_FORMATS = ("csv", "tsv", "txt", "npy")
TEXT_FORMATS = ("csv", "hex")  # These may be printed on a terminal.


def parse_formats(formats: str | Iterable[str]) -> tuple[str, ...]:
    """The image formats in a list, or in text with commas, each once and spelled as given."""
    names = formats.split(",") if isinstance(formats, str) else list(formats)
    by_format = {format_named(name.strip()): _extension(name.strip()) for name in names or [""]}
    return tuple(by_format.values())


def format_named(name: str, formats: Collection[str] = FORMATS) -> str:
    """The one of `formats` that a name, or a file name's extension, stands for."""
    extension = OTHER_EXTENSIONS.get(_extension(name), _extension(name))
    if extension not in formats:
        raise OptionError(f"cannot write {echo(name)}: the formats are {', '.join(formats)}")
    return extension


def format_of(name: str) -> Format:
    """What the image format of this name or extension can hold."""
    return FORMATS[format_named(name)]


def load(function: str) -> Any:
    """Import one of the functions that the table names."""
    module, _, name = function.rpartition(".")
    return getattr(importlib.import_module(f"imgquant.formats.{module}"), name)


def _extension(name: str) -> str:
    return name.rpartition(".")[2].lower()
