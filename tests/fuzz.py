"""Mutation fuzzing of the parsers that we wrote. Only our own errors may come out.

The tests run a few seeded rounds. For a long run under caps on memory and on time per input:

    python tests/fuzz.py iqz|image|video|palette|table|fit SECONDS
"""

import io
import random
import signal
import sys
import time
import warnings
import zlib

import numpy as np
import tifffile
from helpers import encode_video, photo, sprite
from PIL import Image

import imgquant
from imgquant.files import Piped
from imgquant.formats.encoding import encode
from imgquant.formats.palettes import encode_palette, read_palette
from imgquant.formats.profiles import hex_codes
from imgquant.formats.signatures import PNG
from imgquant.formats.tables.fits import read_centers
from imgquant.formats.tables.labels import encode_labels
from imgquant.formats.tables.points import read_points
from imgquant.model import Appearance, Indexed
from imgquant.settings import TableSettings

TOKENS = [
    *(bytes([byte]) for byte in b'\0\1\x7f\x80\xff\n\r\t ,;|"#.-+e_[]{}:09\x1c'),
    *(b"nan", b"inf", b"1e999", b"NA", b"9" * 5000, b"[" * 2000, b"\xef\xbb\xbf", b"\xe2\x88\x92"),
    *(b"\xd9\xa3", b"\xc2\xa0", b"\xc2\xb2", b"null", b"true", b"1,234", b"rgb(1,2,3)", b"\n\n"),
]


def iqz_seeds():
    images = [imgquant.quantize(photo(100, 104), k) for k in (2, 16, 40)]
    images += [imgquant.quantize(sprite(12), k) for k in (3, 200)]
    chunks = ((b"gAMA", (70000).to_bytes(4)), (b"cHRM", bytes(range(32))), (b"cICP", b"\x09\1\0\1"))
    for appearance in (
        Appearance(b"profile" * 9, chunks[:2], (3000, 3000)),
        Appearance(None, chunks),
    ):
        images.append(Indexed(images[3].indices, images[3].entries, appearance))
    clip = np.array([sprite(12, seed) for seed in (0, 0, 1)])
    images += [imgquant.quantize(clip, 9, durations=(10, 20, 30)), imgquant.quantize(clip, 9)]
    images.append(imgquant.quantize(photo(100, 104)[..., 0], 256, effort="best"))
    images.append(imgquant.quantize(photo(30, 40)[..., 0], 256, effort="best"))
    return [encode(image, "iqz") for image in images]


def parse_iqz(data):
    repaired = data[:-4] + zlib.crc32(data[:-4]).to_bytes(4)
    image = imgquant.load(Piped(repaired), max_pixels=2_000_000)
    assert max(each.max() for each in image.frames) < image.colors
    assert image.colors == len(hex_codes(image.entries, image.appearance))
    assert image.encode("png" if image.timing or image.frame_count == 1 else "npy")


def palette_seeds():
    entries = np.array([[0, 0, 0, 0], [10, 200, 30, 255], [250, 128, 3, 77]], np.uint8)
    files = [
        encode_palette(entries[n:], [], kind) for kind in ("hex", "gpl", "json") for n in (0, 1)
    ]
    return [
        *files,
        b'{"colors": ["red", [1, 2, 3], "1,2,3,4"]}',
        b"JASC-PAL\r\n0100\r\n2\r\n1 2 3\r\n4 5 6 7\r\n",
        b";paint.net\nFF102030\n00102030\n",
    ]


def parse_palette(data):
    entries = read_palette(Piped(data))
    assert entries.shape[1:] == (4,)
    assert 1 <= len(entries) <= 256


def table_seeds():
    return [
        b"x,y,name\n1.5,2,a\n3,4e2,b\n-5,.6,c\n",
        b'Title\n\n"a";"b"\r\n1,5;2,25\r\n3;4\r\n;\r\n',
        b"# x y\n 1 2\n3\t4\n# note\n5   6\n",
        b',x,note\n0,1.5,"two\nlines"\n1,2.5,"a ""b"""\n',
        b"Country,2019,2020,cost\nA,1.5,2 kg,$3\nB,,3 kg,$4\n,,,\nC,2.5,4 kg,$5\n",
        b"value\n1\n2\n3\n",
    ]


def parse_table(data):
    settings = TableSettings(
        columns=("0",) if len(data) % 7 == 0 else None, drop_missing=len(data) % 2 == 0
    )
    table = read_points(Piped(data), settings)
    assert encode_labels(np.zeros(len(table.points), int), table, "csv", append=True)
    assert table.points.shape[1] == len(table.used)
    assert np.isfinite(table.points).all()


def fit_seeds():
    return [b'{"columns": ["x", "y"], "centers": [[1, 2.5], [3, 4]], "scale": [1.5, 2]}']


def parse_fit(data):
    assert np.isfinite(read_centers(Piped(data)).points).all()


def image_seeds():
    frames = [Image.fromarray(sprite(12, seed)) for seed in range(3)]
    files = []
    for kind in "png", "gif", "tiff", "avif", "webp":
        frames[0].save(
            file := io.BytesIO(), kind, save_all=True, append_images=frames[1:], disposal=2
        )
        files.append(file.getvalue())
    for flavor in "imagej", "ome":
        stack = np.arange(64, dtype=np.uint16).reshape(2, 2, 4, 4)
        tifffile.imwrite(file := io.BytesIO(), stack, photometric="minisblack", **{flavor: True})
        files.append(file.getvalue())
    return [
        *files,
        *(imgquant.quantize(photo(9, 9), 2).encode(kind) for kind in ("png", "bmp", "npy")),
        imgquant.quantize(photo(30, 40)[..., 0], 256, effort="best").encode("png"),
    ]


def video_seeds():
    frames = [photo(16, 24, seed) for seed in range(4)]
    kinds = [
        ("mp4", "libx264"),
        ("matroska", "ffv1"),
        ("webm", "libvpx"),
        ("yuv4mpegpipe", "rawvideo"),
    ]
    return [encode_video(frames, container=container, codec=codec) for container, codec in kinds]


def parse_image(data):
    if data.startswith(PNG):  # give it the right checksums, or little would get past them
        place, data = 8, bytearray(data)
        while (end := place + 8 + int.from_bytes(data[place : place + 4])) + 4 <= len(data):
            data[end : end + 4], place = zlib.crc32(data[place + 4 : end]).to_bytes(4), end + 4
    run = imgquant.segment if len(data) % 2 else imgquant.quantize
    assert run(Piped(bytes(data)), 4, max_pixels=100_000).encode("iqz")


PARSERS = {
    "fit": (fit_seeds, parse_fit),
    "image": (image_seeds, parse_image),
    "iqz": (iqz_seeds, parse_iqz),
    "video": (video_seeds, parse_image),
    "palette": (palette_seeds, parse_palette),
    "table": (table_seeds, parse_table),
}


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        at = rng.randrange(min(len(data), rng.choice((20, 200, 10**6))) + 1)
        span = rng.choice((1, 1, 2, 4, 30))
        match rng.randrange(6):
            case 0 | 1:
                data[at : at + 1] = rng.randbytes(1)
            case 2:
                data[at : at + 1] = rng.choice(TOKENS)
            case 3:
                data[at:at] = rng.choice([*TOKENS, data[at : at + span]])
            case 4:
                del data[at : at + span]
            case 5:
                data[at : at + span] = bytes([rng.choice((0, 255))]) * span
    return bytes(data)


def rounds(name, seed):
    """Endless trials, each yielding whether the parser accepted its input."""
    make_seeds, parse = PARSERS[name]
    seeds, rng = make_seeds(), random.Random(seed)
    while True:
        data = mutate(rng.choice(seeds), rng)
        try:
            parse(data)
        except imgquant.ImgquantError:
            yield False
        except BaseException as error:
            error.add_note(f"input: {data[:2000]!r}")
            raise
        else:
            yield True


if __name__ == "__main__":
    import resource

    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    deadline, outcomes = time.monotonic() + float(sys.argv[2]), [0, 0]
    for accepted in rounds(sys.argv[1], time.time_ns()):
        signal.alarm(5)
        outcomes[accepted] += 1
        if time.monotonic() > deadline:
            break
    print(f"{sys.argv[1]}: {outcomes[1]} inputs accepted, {outcomes[0]} refused")
