"""The formats that an indexed image can be written in, and what each can hold."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from imgquant.errors import OptionError, echo


class Format(NamedTuple):
    encoder: str  # its module in `formats`, and its function from an `Encoder` to bytes
    alpha: Literal["soft", "clear", "none"]  # the most transparency that it holds
    tags: Literal["all", "profile", "none"]  # without room for a color tag, we convert to sRGB
    frames: Literal["any", "alike", "one"]  # how many it holds, and of which sizes
    longest_side: int = 1 << 31


FORMATS = {
    "png": Format("png.encode.encode_png", "soft", "all", "alike"),
    "iqz": Format("iqz.container.encode_iqz", "soft", "all", "any"),
    "gif": Format("writers.gif.encode_gif", "clear", "none", "alike", longest_side=65535),
    "webp": Format("writers.webp.encode_webp", "soft", "profile", "alike", longest_side=16383),
    "bmp": Format("writers.bmp.encode_bmp", "none", "none", "one"),
    "tiff": Format("writers.tiff.encode_tiff", "none", "profile", "any"),
    "npy": Format("writers.bare.encode_npy", "soft", "all", "alike"),
    "bin": Format("writers.bare.encode_bin", "soft", "all", "one"),
}
USUAL_FORMATS = ("png", "iqz")
OTHER_EXTENSIONS = {"tif": "tiff"}
PALETTE_FORMATS = ("hex", "gpl", "json", "png")
LABEL_FORMATS = ("csv", "tsv", "txt", "npy")


def parse_formats(formats: str | Iterable[str]) -> tuple[str, ...]:
    """The image formats in a list, or in text with commas, each once."""
    names = formats.split(",") if isinstance(formats, str) else list(formats)
    return tuple(dict.fromkeys(format_named(name.strip()) for name in names or [""]))


def format_named(name: str, formats: Collection[str] = FORMATS) -> str:
    """The one of `formats` that a name, or a file name's extension, stands for."""
    extension = name.rpartition(".")[2].lower()
    extension = OTHER_EXTENSIONS.get(extension, extension)
    if extension not in formats:
        raise OptionError(f"cannot write {echo(name)}: the formats are {', '.join(formats)}")
    return extension
