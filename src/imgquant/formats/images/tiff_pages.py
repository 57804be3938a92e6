"""What the samples of one TIFF page mean: gray, RGB, a palette's indices, CMYK or bands."""

from typing import Any

import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.formats.images.stored import bands_of, holds_no_data, samples_of, without
from imgquant.model import Array, Mask, Samples

# These are the values of the PhotometricInterpretation tag.
WHITE_IS_ZERO = 0
BLACK_IS_ZERO = 1
RGB = 2
PALETTE = 3
CMYK = 5
YCBCR = 6
LAB = 8
PILLOW_MODES = {CMYK: "CMYK", YCBCR: "YCbCr", LAB: "LAB"}
# These are values of the ExtraSamples tag. We take any other for straight alpha.
UNSPECIFIED = 0
PREMULTIPLIED = 1
UNSIGNED = 1  # the SampleFormat of unsigned integers
JPEG_COMPRESSIONS = (6, 7, 33007, 34892)
CONTIGUOUS = 1  # the PlanarConfiguration of interleaved samples
NO_DATA = 42113  # the GDAL_NODATA tag


def content_of(
    page: Any, values: Array, all_bands: bool, display_palette: bool
) -> Image.Image | Samples:
    """Interpret a page's decoded values, of shape (height, width, samples).

    With `all_bands`, samples beyond the colors are kept as bands. `display_palette` says that a
    palette is only a lookup table for showing measurements, which are then given as stored.
    """
    photometric = page.photometric
    if photometric == PALETTE and not display_palette:
        return _with_palette(page, values)
    if photometric == PALETTE:
        photometric = BLACK_IS_ZERO
    if page.compression in JPEG_COMPRESSIONS and page.planarconfig == CONTIGUOUS:
        photometric = RGB if photometric == YCBCR else photometric  # The decoder has converted it.
    if photometric == YCBCR and values.shape[2] == 1:
        photometric = BLACK_IS_ZERO
    if photometric in PILLOW_MODES:
        return _in_other_space(page, values, PILLOW_MODES[photometric])
    # A bilevel page, such as a fax, is a picture and not measurements, so we invert its values.
    if photometric == WHITE_IS_ZERO and values.dtype == bool:
        values, photometric = ~values, BLACK_IS_ZERO
    return _gray_or_rgb(page, values, photometric, all_bands)


def without_pixels(
    content: Image.Image | Samples, no_data: object, mask: Mask | None = None
) -> Image.Image | Samples:
    """Make transparent the pixels that hold the declared no-data value, or are false in a mask."""
    try:
        value = float(str(no_data).replace(",", "."))
    except ValueError:
        value = None
    if isinstance(content, Image.Image) and content.mode == "P" and value is not None:
        content = content.copy()
        if value in range(256):
            content.info["transparency"] = int(value)
        value = None
    if value is None and mask is None:
        return content
    if isinstance(content, Image.Image):
        usable = content.mode in ("L", "LA", "RGB", "RGBA")
        content = samples_of(np.asarray(content if usable else content.convert("RGBA")))
    if value is not None:
        content = without(content, holds_no_data(content.bands, value))
    return content if mask is None else without(content, ~mask)


def _gray_or_rgb(page: Any, values: Array, photometric: int, all_bands: bool) -> Samples:
    colors = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, RGB: 3}.get(photometric, 0)
    extras = dict(enumerate(page.extrasamples, colors))
    alphas = [band for band, kind in extras.items() if kind != UNSPECIFIED][:1]
    if photometric == RGB and values.shape[2] == 4 and not extras:  # Old writers omit the tag.
        alphas = [3]
    bands = [band for band in range(values.shape[2]) if band not in alphas]
    if not colors or len(bands) < colors or (colors == 1 and len(bands) > 1 and not all_bands):
        raise _unsupported(page, values)
    # This is a tuple if the channels differ in depth, and tifffile then scales them to 8 bits.
    bits = page.bitspersample
    odd_depth = page.sampleformat == UNSIGNED and bits in range(2, 64) and bits not in (8, 16, 32)
    samples = samples_of(
        values if len(bands) == colors else values[..., bands[:colors] + alphas],
        white=(1 << bits) - 1 if odd_depth else None,
        premultiplied=any(extras.get(band) == PREMULTIPLIED for band in alphas),
    )
    if all_bands and len(bands) > colors:
        samples = samples._replace(bands=bands_of(values[..., bands] if alphas else values).bands)
    return samples._replace(inverted=photometric == WHITE_IS_ZERO)


def _with_palette(page: Any, values: Array) -> Image.Image:
    colors = page.colormap.T
    if colors.max() > 255:  # Colormaps should have 16 bits, but some writers store 8.
        colors = colors >> 8
    colors, indices = colors.astype(np.uint8), values[..., 0]
    if len(colors) > 256:
        return Image.fromarray(colors[indices])
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colors.tobytes())
    if values.shape[2] > 1 and any(page.extrasamples):
        image = image.convert("RGB")
        image.putalpha(Image.fromarray(values[..., 1]))
    return image


def _in_other_space(page: Any, values: Array, mode: str) -> Image.Image:
    """Hand the values to Pillow, which converts these color spaces to RGB at 8 bits."""
    channels = Image.getmodebands(mode)
    if values.dtype == np.uint16 and mode == "CMYK":
        values = np.rint(values / 257).astype(np.uint8)
    if values.dtype.itemsize > 1 or values.shape[2] < channels or any(page.extrasamples):
        raise _unsupported(page, values)
    return Image.frombytes(mode, values.shape[1::-1], values[..., :channels].tobytes())


def _unsupported(page: Any, values: Array) -> InputError:
    return InputError(
        f"it is a TIFF of {values.shape[2]} bands and photometric "
        f"interpretation {int(page.photometric)}, not a plain gray or RGB image"
    )
