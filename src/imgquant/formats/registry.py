"""The formats that an indexed image can be written in, and what each can hold."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from imgquant.errors import OptionError, echo


class Format(NamedTuple):
    encoder: str  # its module in `formats`, and its function from an `Encoder` to bytes
    alpha: Literal["translucent", "transparent", "none"]  # the most transparency that it holds
    tags: Literal["all", "profile", "none"]  # without room for a color tag, we convert to sRGB
    frames: Literal["any", "alike", "one"]  # how many it holds, and of which sizes
    longest_side: int = 1 << 31
    tick: int = 0  # the unit of its frames' durations, in milliseconds; 0 if they are exact
    shortest: int = 0  # the least duration, in ticks, that browsers do not slow down


FORMATS = {
    "png": Format("png.encode.encode_png", "translucent", "all", "alike"),
    "iqz": Format("iqz.container.encode_iqz", "translucent", "all", "any"),
    "gif": Format(
        "writers.gif.encode_gif", "transparent", "none", "alike", 65535, tick=10, shortest=2
    ),
    "webp": Format(
        "writers.webp.encode_webp", "translucent", "profile", "alike", 16383, tick=1, shortest=11
    ),
    "bmp": Format("writers.bmp.encode_bmp", "none", "none", "one"),
    "tiff": Format("writers.tiff.encode_tiff", "none", "profile", "any"),
    "npy": Format("writers.bare.encode_npy", "translucent", "all", "alike"),
    "bin": Format("writers.bare.encode_bin", "translucent", "all", "one"),
}
USUAL_FORMATS = ("png", "iqz")
OTHER_EXTENSIONS = {"tif": "tiff", "apng": "png"}
PALETTE_FORMATS = ("hex", "gpl", "json", "png")
LABEL_FORMATS = ("csv", "tsv", "txt", "npy")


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


def _extension(name: str) -> str:
    return name.rpartition(".")[2].lower()
