"""Palette files: .hex, .gpl, .pal, .txt and .json, as editors save them, and images."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from imgquant.errors import InputError, OptionError, echo, naming
from imgquant.files import File, as_file, drained, is_file, read_text, reading
from imgquant.formats import signatures
from imgquant.formats.encoding import encode
from imgquant.formats.images.frames import open_frames
from imgquant.formats.images.pictures import as_indexed, as_picture
from imgquant.formats.profiles import hex_codes, srgb_entries
from imgquant.model import Bytes, Indexed, Source
from imgquant.notation import Color, parse_color, parse_hex
from imgquant.pixels.rgba import OPAQUE, unpack
from imgquant.settings import MAX_COLORS, ReadSettings

MAX_TEXT_BYTES = 1 << 20
EIGHT_DIGITS = re.compile("[0-9a-fA-F]{8}")
SWATCH_SIDE = 32
SWATCH_COLUMNS = 16


def read_palette(source: Any) -> Bytes:
    """sRGB entries (n, 4) uint8 from a file, an image, a fit, or a list or string of colors."""
    source = (
        getattr(source, "entries", source) if isinstance(source, tuple) else _split_list(source)
    )
    source = as_file(source)
    with naming(source if is_file(source) else None):
        if is_file(source):
            colors = _from_file(drained(source))
        elif isinstance(source, Image.Image | Indexed):
            colors = _from_image(source)
        else:
            colors = [parse_color(color) for color in source]
        if not 1 <= len(colors) <= MAX_COLORS:
            found = f"more than {MAX_COLORS}" if len(colors) else "no"
            raise InputError(f"it has {found} colors, so it cannot be a palette")
    return np.array(colors, np.uint8)


def encode_palette(entries: Bytes, shares: Sequence[float], kind: str) -> bytes:
    """A palette as a 'hex', 'gpl' or 'json' file, or as a 'png' of swatches."""
    codes = hex_codes(entries)
    if kind == "png":
        rows = -(-len(entries) // SWATCH_COLUMNS)
        cells = np.arange(rows * min(len(entries), SWATCH_COLUMNS)).clip(0, len(entries) - 1)
        grid = cells.astype(np.uint8).reshape(rows, -1)
        return encode(Indexed(grid.repeat(SWATCH_SIDE, 0).repeat(SWATCH_SIDE, 1), entries), kind)
    if kind == "json":
        lines = [json.dumps({"palette": codes, "shares": list(shares)}, indent=2)]
    elif kind == "hex":
        lines = [code[1:] for code in codes]
    else:
        alpha = bool(entries[:, 3].min() < 255)  # The Channels line is Aseprite's extension.
        lines = ["GIMP Palette", "Channels: RGBA" if alpha else "Name: imgquant", "#"]
        for entry, code in zip(entries, codes, strict=True):
            lines.append(" ".join(f"{value:3}" for value in entry[: 3 + alpha]) + f"\t{code}")
    return "".join(line + "\n" for line in lines).encode()


def _split_list(source: Any) -> Any:
    """Split a string into colors at its commas, unless it names a file or looks like a path."""
    if not isinstance(source, str) or os.path.lexists(source) or re.search(r"[./\\]", source):
        return source
    names = [name.strip() for name in source.split(",")]
    # Short numbers are probably the channels of one color, as in 255,136,0.
    if any(name.isdigit() and len(name) <= 3 for name in names):
        raise OptionError(f"{echo(source)} is not a list of colors; write it like black,#ff8800")
    return names


def _from_file(file: File) -> Sequence[Any]:
    with reading(file) as stream:
        if signatures.identify(stream.read(signatures.HEAD_BYTES)):
            return _from_image(file)
        if stream.seek(0, os.SEEK_END) > MAX_TEXT_BYTES:
            raise InputError("it is neither an image nor small enough to be a palette file")
        text = read_text(stream).content
    start = text.lstrip().lower()
    if start.startswith(("{", "[")):
        return _from_json(text)
    lines = [
        (n, line.strip()) for n, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()
    ]
    if start.startswith("jasc-pal"):
        return _from_jasc(lines)
    if _is_paint_net(lines, str(file)):  # Paint.NET writes AARRGGBB.
        return _from_hex(
            [
                (n, line[2:] + line[:2] if EIGHT_DIGITS.fullmatch(line) else line)
                for n, line in lines
            ]
        )
    is_gpl = start.startswith("gimp palette") or str(file).lower().endswith(".gpl")
    return _from_gpl(lines) if is_gpl else _from_hex(lines)


def _bad_line(number: int, line: str, expected: str) -> InputError:
    return InputError(f"line {number} is {echo(line)}, not {expected}")


def _from_hex(lines: list[tuple[int, str]]) -> list[Color]:
    colors = []
    for number, line in lines:
        if line.startswith((";", "//", "# ")) and not parse_hex(line.replace(" ", "")):
            continue
        # Without '#', three or four digits are more likely a truncated code than CSS shorthand.
        color = parse_hex(line) if len(line) >= 6 or line.startswith("#") else None
        if color is None:
            raise _bad_line(number, line, "a color like ff8800")
        colors.append(color)
    return colors


def _is_paint_net(lines: list[tuple[int, str]], name: str) -> bool:
    """Whether this is a Paint.NET palette, whose codes have alpha first.

    It is if a comment says so, or if it is a .txt in which more colors are opaque when read so.
    """
    if any(line.startswith(";") and "paint.net" in line.lower() for _, line in lines):
        return True
    codes = [line.lower() for _, line in lines if EIGHT_DIGITS.fullmatch(line)]
    first, last = (sum(code[part] == "ff" for code in codes) for part in (slice(2), slice(6, 8)))
    return name.lower().endswith(".txt") and first > last


def _from_jasc(lines: list[tuple[int, str]]) -> list[Color]:
    """Parse JASC-PAL: a title, a version, a count, then three or four numbers for each color."""
    colors = [_from_numbers(n, line, 4 if len(line.split()) == 4 else 3) for n, line in lines[3:]]
    if len(lines) >= 3 and lines[2][1] != str(len(colors)):
        raise _bad_line(*lines[2], f"the number of its colors, {len(colors)}")
    return colors


def _from_numbers(number: int, line: str, channels: int) -> Color:
    values = [int(field) for field in line.split()[:channels] if re.fullmatch(r"[0-9]{1,3}", field)]
    if len(values) < channels or max(values) > 255:
        raise _bad_line(number, line, f"{channels} numbers from 0 to 255")
    return (*values, 255)[:4]


def _from_gpl(lines: list[tuple[int, str]]) -> list[Color]:
    colors, channels = [], 3
    for number, line in lines:
        if re.fullmatch(r"channels:\s*rgba", line, re.IGNORECASE):
            channels = 4
        elif not line.lower().startswith(("gimp palette", "#", "name:", "columns:", "channels:")):
            colors.append(_from_numbers(number, line, channels))
    return colors


def _from_json(text: str) -> list[Color]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    if isinstance(content, dict):
        fields = {key.lower(): value for key, value in content.items()}
        content = fields.get("palette", fields.get("colors"))
    if not isinstance(content, list):
        raise InputError('it must be a list of colors, alone or under "palette" or "colors"')
    try:
        return [parse_color(color) for color in content]
    except OptionError as error:
        raise InputError(str(error)) from None


def _from_image(source: Source) -> Sequence[Any]:
    """An indexed image's palette, or any other's colors in the order of their first pixels."""
    with open_frames(source, ReadSettings()) as frames:
        kind = frames.kind
        image = next(frames.each(lambda stored: as_indexed(stored) or as_picture(stored)))
        pictures = frames.each(as_picture) if len(frames) > 1 and isinstance(image, Indexed) else ()
        shows_black = any(OPAQUE in picture.pixels for picture in pictures)
    if not isinstance(image, Indexed):
        pixels = image.pixels.ravel()
        firsts = np.sort(np.unique(pixels, return_index=True)[1])
        return list(srgb_entries(unpack(pixels[firsts[: MAX_COLORS + 1]]), image.appearance))
    entries = image.entries
    if kind in ("GIF", "BMP", "TIFF") or (kind == "PNG" and len(entries) == MAX_COLORS):
        is_black = (entries == (0, 0, 0, 255)).all(axis=1)
        real = ~is_black  # Writers pad a palette with black.
        real[: int(image.indices.max()) + 1] = True
        if shows_black and not real[is_black].any():  # Only a later frame uses it.
            real[is_black.argmax()] = True
        entries = entries[: real.nonzero()[0][-1] + 1]
    return list(srgb_entries(entries, image.appearance))
