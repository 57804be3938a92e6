"""Color management: from what a file's tags say its numbers mean, to sRGB."""

import io
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
lazy from PIL import ImageCms

from imgquant.model import Appearance, Bytes, Floats, Picture, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import (
    OPAQUE,
    PIXEL,
    TRANSPARENT,
    linear_to_srgb,
    pack,
    srgb_to_linear,
    unpack,
)

# Chromaticities in cHRM's order and units: x and y of white, red, green and blue.
SRGB = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
CICP_PRIMARIES = {  # by the CICP code for the color primaries
    1: SRGB,
    5: (31270, 32900, 64000, 33000, 29000, 60000, 15000, 6000),  # BT.601, 625 lines
    6: (31270, 32900, 63000, 34000, 31000, 59500, 15500, 7000),  # BT.601, 525 lines
    9: (31270, 32900, 70800, 29200, 17000, 79700, 13100, 4600),  # BT.2020
    12: (31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000),  # Display P3
}
# The Bradford matrix maps XYZ to the cone responses that are scaled in chromatic adaptation.
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
NARROW_RANGE = (16, 235)  # the black and white levels of limited-range video
SLOPE_STEP = 4  # Over this many levels, rounding does not hide the slope of a tone curve.
# Gammas are in the units of the gAMA chunk: 100,000 times the encoding exponent.
SRGB_GAMMA = 45455
# This maps the CICP code of a transfer function to its gamma.
CICP_GAMMAS = {13: SRGB_GAMMA, 4: SRGB_GAMMA, 8: 100_000} | dict.fromkeys((1, 6, 14, 15), 41667)


def profile_space(profile: object) -> str | None:
    """An ICC profile's color space, such as 'RGB', 'GRAY' or 'CMYK'; None if it is no profile."""
    if isinstance(profile, bytes) and profile[36:40] == b"acsp":
        return profile[16:20].decode("latin-1").strip()
    return None


def to_srgb(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image]:
    """A converter of images in `mode`, as the profile describes them, to sRGB."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB").apply
    except OSError, ImageCms.PyCMSError:
        return lambda image: image.convert("RGB")  # Viewers also ignore a broken profile.


def gray_curve(profile: bytes) -> Bytes:
    """The sRGB level that shows each of the 256 levels of a gray profile."""
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    return np.asarray(to_srgb(profile, "L")(ramp).getchannel("G")).ravel()


def srgb_picture(picture: Picture) -> Picture:
    """The picture in sRGB, without color tags."""
    pixels = srgb_pixels(picture.pixels, picture.appearance)
    if pixels is not picture.pixels:
        pixels[pixels >> 24 == 0] = TRANSPARENT
    return picture._replace(
        pixels=pixels, appearance=Appearance(density=picture.appearance.density)
    )


def srgb_entries(entries: Bytes, appearance: Appearance) -> Bytes:
    """A palette (k, 4) uint8 converted to sRGB, for outputs that cannot hold color tags."""
    return unpack(srgb_pixels(pack(entries)[None], appearance)[0])


def hex_codes(entries: Bytes, appearance: Appearance | None = None) -> list[str]:
    """Each entry in sRGB, as '#rrggbb', or '#rrggbbaa' where it is not opaque."""
    data = (srgb_entries(entries, appearance) if appearance else entries).tobytes()
    return [
        "#" + data[start : start + 4].hex().removesuffix("ff") for start in range(0, len(data), 4)
    ]


def srgb_pixels(pixels: Pixels, appearance: Appearance) -> Pixels:
    """Pixels (height, width) converted to sRGB; the same array if they are that already."""
    if (convert := _converter(appearance)) is None:
        return pixels
    result = np.empty(pixels.shape, PIXEL)
    for rows in strips(pixels.shape):
        result[rows] = pixels[rows] & OPAQUE
        unpack(result[rows])[..., :3] = convert(unpack(pixels[rows])[..., :3])
    return result


def level_stretch(colors: Pixels, appearance: Appearance) -> Floats:
    """The tone curve's slope (n,) at each of the colors (n,), in sRGB levels per stored level."""
    if (convert := _converter(appearance)) is None:
        return np.ones(len(colors))
    stored = unpack(colors[None])[..., :3]
    nudged = np.where(stored < 128, stored + SLOPE_STEP, stored - SLOPE_STEP)
    levels = np.abs(convert(nudged).astype(float) - convert(stored))[0].mean(axis=1)
    return np.asarray(np.maximum(levels, 1) / SLOPE_STEP)


def usable_code(appearance: Appearance) -> bytes | None:
    """The cICP chunk, if we can convert what it describes. It overrides an ICC profile."""
    code = dict(appearance.chunks).get(b"cICP")
    return code if code and code[0] in CICP_PRIMARIES and code[1] in CICP_GAMMAS else None


def _converter(appearance: Appearance) -> Callable[[Bytes], Any] | None:
    """A function from stored RGB (height, width, 3) to sRGB, or None if it is sRGB already.

    It follows PNG's order of precedence: cICP, the ICC profile, sRGB, then gAMA with cHRM.
    """
    chunks = dict(appearance.chunks)
    if code := usable_code(appearance):
        primaries, transfer, _, full_range = code
        return _by_formula(CICP_GAMMAS[transfer], CICP_PRIMARIES[primaries], not full_range)
    if appearance.profile:
        apply = to_srgb(appearance.profile, "RGB")
        return lambda rgb: np.asarray(apply(Image.fromarray(rgb)))
    if b"sRGB" in chunks:
        return None
    chromaticities = struct.unpack(">8I", chunks[b"cHRM"]) if b"cHRM" in chunks else SRGB
    return _by_formula(int.from_bytes(chunks.get(b"gAMA", b"")) or SRGB_GAMMA, chromaticities)


def _by_formula(
    gamma: int, chromaticities: tuple[int, ...], narrow: bool = False
) -> Callable[[Bytes], Any] | None:
    """A converter to sRGB from a gamma and chromaticities, or None if they describe sRGB."""
    standard = abs(gamma - SRGB_GAMMA) < 1000  # By convention, a gamma near 1/2.2 means sRGB.
    if standard and not narrow and np.allclose(chromaticities, SRGB, atol=100):
        return None
    levels = np.interp(np.arange(256), NARROW_RANGE if narrow else (0, 255), (0, 255))
    linear = srgb_to_linear(levels) if standard else (levels / 255) ** (100_000 / gamma)
    try:
        with np.errstate(divide="raise", invalid="raise"):
            matrix = np.linalg.solve(_to_cones(SRGB), _to_cones(chromaticities))
    except np.linalg.LinAlgError, FloatingPointError:
        matrix = np.eye(3)
    return lambda rgb: np.rint(linear_to_srgb(linear[rgb] @ matrix.T))


def _to_cones(chromaticities: tuple[int, ...]) -> Floats:
    """The matrix (3, 3) from linear RGB to Bradford cone responses, relative to the white point."""
    x, y = np.reshape(chromaticities, (4, 2)).T / 100_000
    cones = BRADFORD @ np.array([x, y, 1 - x - y])
    white, primaries = cones[:, 0], cones[:, 1:]
    return np.asarray(primaries * np.linalg.solve(primaries, white) / white[:, None])
