"""Writing PNG."""

import struct

import deflate

from imgquant.formats.marks import PNG_IN_PLACE, PNG_OUTPUT
from imgquant.formats.png.animation import animation_chunks, with_keep_entry
from imgquant.formats.png.chunks import Chunk, join_chunks
from imgquant.formats.png.rows import compress_rows
from imgquant.formats.png.streams import PngStreams
from imgquant.model import Appearance, Bytes, Indexed, Metadata

# These are the color types of IHDR that we write.
GRAY = 0
INDEXED = 3
END = b"IEND", b""


def encode_png(image: Indexed, streams: PngStreams) -> bytes:
    """An indexed PNG or APNG, or a gray PNG of raw labels."""
    if image.raw_labels and image.frame_count == 1:
        return _encode_gray(image.indices, 8, image.appearance)
    header = _header(image.frames[0], streams.first.depth, INDEXED)
    tags = _appearance_chunks(image.appearance)
    entries, pixels = image.entries, [(b"IDAT", streams.first.stream)]
    if image.frame_count > 1:
        entries = with_keep_entry(entries, streams.later)
        pixels = list(animation_chunks(image, streams.first.stream, streams.later))
    before, after = image.metadata or Metadata()
    carried = [chunk for chunk in before if chunk[0] not in dict(tags)]
    mark = PNG_OUTPUT if image.metadata is None else PNG_IN_PLACE
    chunks = [header, *tags, *palette_chunks(entries), *carried, *pixels, *after]
    return join_chunks([*chunks, (mark, b""), END])


def encode_mask(mask: Indexed) -> bytes:
    """A black-and-white image as a gray PNG of one bit a pixel. Several frames make an APNG."""
    if mask.frame_count > 1:
        return encode_png(mask, PngStreams(mask))
    return _encode_gray(mask.indices, 1, mask.appearance)


def _encode_gray(levels: Bytes, depth: int, appearance: Appearance) -> bytes:
    """A plain gray PNG, for masks and raw labels. Its levels are data, so no color tag applies."""
    tags = _appearance_chunks(Appearance(density=appearance.density))
    pixels = b"IDAT", compress_rows(levels, depth)
    return join_chunks([_header(levels, depth, GRAY), *tags, pixels, (PNG_OUTPUT, b""), END])


def palette_chunks(entries: Bytes) -> list[Chunk]:
    """PLTE, and tRNS up to the last entry that is not opaque."""
    chunks = [(b"PLTE", entries[:, :3].tobytes())]
    if alphas := entries[:, 3].tobytes().rstrip(b"\xff"):
        chunks.append((b"tRNS", alphas))
    return chunks


def compress_profile(profile: bytes) -> bytes:
    """An ICC profile as a zlib stream."""
    return bytes(deflate.zlib_compress(profile, 9))


def _header(indices: Bytes, depth: int, kind: int) -> Chunk:
    height, width = indices.shape
    return b"IHDR", struct.pack(">IIBB3x", width, height, depth, kind)


def _appearance_chunks(appearance: Appearance) -> list[Chunk]:
    tags = list(appearance.chunks)
    if appearance.profile:
        tags.append((b"iCCP", b"ICC\0\0" + compress_profile(appearance.profile)))
    if appearance.density:
        tags.append((b"pHYs", struct.pack(">IIB", *appearance.density, 1)))
    return tags
