"""Writing PNG."""

import struct

import deflate

from imgquant.formats.encoder import Encoder
from imgquant.formats.marks import PNG_OUTPUT
from imgquant.formats.png.chunks import Chunk, join_chunks
from imgquant.formats.png.rows import compress_rows
from imgquant.model import Appearance, Bytes, Indexed

GRAY, INDEXED = 0, 3  # color types
END = b"IEND", b""


def encode_png(encoder: Encoder[Indexed]) -> bytes:
    """An indexed PNG, or APNG."""
    image, metadata = encoder.image, encoder.encoding.metadata
    header = _header(image.frames[0], encoder.rows.depth, INDEXED)
    tags = _tags(image.appearance)
    carried = [chunk for chunk in metadata.before if chunk[0] not in dict(tags)]
    entries, stream = image.entries, [(b"IDAT", encoder.rows.stream)]
    if len(image.frames) > 1:
        from imgquant.formats.png.animation import animation_chunks, with_keep_entry

        entries = with_keep_entry(entries, encoder.deltas)
        stream = list(animation_chunks(image, encoder.rows.stream, encoder.deltas))
    pixels = [*palette_chunks(entries), *carried, *stream]
    return join_chunks([header, *tags, *pixels, *metadata.after, (metadata.mark, b""), END])


def encode_gray_png(levels: Bytes, depth: int, appearance: Appearance) -> bytes:
    """A plain gray PNG, for masks and raw labels. Its levels are data, so no color tag applies."""
    tags = _tags(Appearance(density=appearance.density))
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


def _tags(appearance: Appearance) -> list[Chunk]:
    tags = list(appearance.chunks)
    if appearance.profile:
        tags.append((b"iCCP", b"ICC\0\0" + compress_profile(appearance.profile)))
    if appearance.density:
        tags.append((b"pHYs", struct.pack(">IIB", *appearance.density, 1)))
    return tags
