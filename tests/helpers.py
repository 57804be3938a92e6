"""Small test images, and naive oracles."""

import io
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from imgquant.pixels.rgba import pack, srgb_to_linear
from imgquant.quantization.targets.judge import Judge

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_images"


def photo(height=96, width=128, seed=0):
    """Smooth, colorful and a little noisy."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (5, 6, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return (smooth + rng.normal(0, 3, smooth.shape)).clip(0, 255).astype(np.uint8)


def sprite(side=96, seed=0):
    """A photo inside a disc with a wide soft edge."""
    y, x = np.indices((side, side)) / side - 0.5
    alpha = ((0.45 - np.hypot(x, y)) * 2000).clip(0, 255).astype(np.uint8)
    return np.dstack([photo(side, side, seed), alpha])


def ramp(height=64, width=256):
    return np.tile(np.linspace(0, 255, width).round().astype(np.uint8), (height, 1))


def write(name, image, **settings):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **settings)
    return path


def encode_video(
    frames, container="mp4", codec="libx264", rate=25, times=None, options=None, **tags
):
    """The bytes of a video of frames, with any `times` in milliseconds and any color `tags`."""
    import av

    with av.open(file := io.BytesIO(), "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate, options={"qp": "0"} if codec == "libx264" else {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = stored_as = tags.pop("pix_fmt", "yuv420p")
        if rotation := tags.pop("rotation", None):
            stream.set_display_rotation(*rotation)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        matrix = "itu709" if tags.get("colorspace") == 1 else "itu601"
        for number, pixels in enumerate(frames):
            given_as = {(): "gray16le", (3,): "rgb24", (4,): "rgba"}[pixels.shape[2:]]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), given_as).reformat(
                format=stored_as, dst_colorspace=matrix, dst_color_range=tags.get("color_range", 1)
            )
            frame.pts = times[number] if times else number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def rgba(source):
    """A file or a result as RGBA, with nothing hidden under clear pixels."""
    if hasattr(source, "entries"):
        pixels = source.entries[source.indices]
    else:
        with Image.open(source) as image:
            pixels = np.asarray(image.convert("RGBA"))
    return pixels * (pixels[..., 3:] > 0)


def stored(path):
    """An image file's samples, palette and info, as Pillow gives them."""
    with Image.open(path) as image:
        return np.asarray(image), np.reshape(image.getpalette() or [], (-1, 3)), image.info


def over(pixels, backdrop):
    return backdrop + (pixels[..., :3] - float(backdrop)) * pixels[..., 3:] / 255


def squared_distances(points, centers):
    return np.square(np.asarray(points, float)[..., None, :] - centers).sum(axis=-1)


def is_nearest(points, centers, labels):
    distances = squared_distances(points, centers)
    own = np.take_along_axis(distances, labels[..., None].astype(int), -1)[..., 0]
    return np.allclose(own, distances.min(axis=-1), rtol=1e-12, atol=0)


def listing(folder="."):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def make_png(width, height, depth, kind, rows, *extra):
    """A PNG of any depth and color type from the bytes of its rows."""
    header = struct.pack(">IIBB3x", width, height, depth, kind)
    data = zlib.compress(b"".join(b"\0" + bytes(row) for row in rows))
    chunks = [(b"IHDR", header), *extra, (b"IDAT", data), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)
        for name, body in chunks
    )


def png_chunks(data):
    chunks, place = {}, 8
    while place < len(data):
        length, name = struct.unpack_from(">I4s", data, place)
        chunks[name] = data[place + 8 : place + 8 + length]
        place += length + 12
    return chunks


def swapped_profile():
    """sRGB with its red and green primaries exchanged: stored red shows as green."""
    from PIL import ImageCms

    data = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The header holds the second of its creation. A fixed date makes every call give equal bytes.
    data = data[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + data[36:]
    return data.replace(b"rXYZ", b"tXYZ").replace(b"gXYZ", b"rXYZ").replace(b"tXYZ", b"gXYZ")


def linear_gray_profile():
    """A minimal gray profile with a gamma of 1."""
    white = struct.pack(">3I", 63190, 65536, 54061)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white, b"kTRC": b"curv" + bytes(4) + b"\0\0\0\1\1\0\0\0"}
    table, body = len(tags).to_bytes(4), b""
    for name, data in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(data))
        body += data
    header = bytes(4) + b"\2\x10\0\0mntrGRAYXYZ " + bytes(12) + b"acsp" + bytes(28) + white
    rest = header.ljust(124, b"\0") + table + body
    return (len(rest) + 4).to_bytes(4) + rest


def score(source, result):
    """SSIMULACRA 2 of a result. tests/test_quality.py holds it to the reference."""
    original = (
        np.asarray(Image.fromarray(source).convert("RGBA"))
        if isinstance(source, np.ndarray)
        else rgba(source)
    )
    pixels = pack(original * (original[..., 3:] > 0))
    return Judge(pixels, np.asarray).scores(pack(result.entries), result.indices).whole


def light(levels):
    """sRGB levels as linear light, in which dots mix."""
    return srgb_to_linear(np.asarray(levels, float))
