"""The kinds of image that we read, told by their first bytes. Nothing else reaches a decoder."""

import os
import re
from typing import NamedTuple

PNG = b"\x89PNG\r\n\x1a\n"
IQZ = b"\x89IQZ"
NPY = b"\x93NUMPY"
HEAD_BYTES = 132  # up to the end of DICOM's signature


class Kind(NamedTuple):
    start: bytes  # a pattern
    extensions: str
    reader: str  # its module in `images`, and its class


KINDS = {
    "PNG": Kind(re.escape(PNG), ".png .apng", "png.PngReader"),
    "JPEG": Kind(rb"\xff\xd8\xff", ".jpg .jpeg .mpo", "plain.JpegReader"),
    "IQZ": Kind(re.escape(IQZ), ".iqz", "iqz.IqzReader"),
    "WebP": Kind(rb"RIFF....WEBP", ".webp", "plain.WebpReader"),
    "GIF": Kind(rb"GIF8[79]a", ".gif", "gif.GifReader"),
    "BMP": Kind(rb"BM.{13}\0\0\0", ".bmp", "plain.BmpReader"),
    "TIFF": Kind(rb"II[*+]\0|MM\0[*+]", ".tif .tiff", "tiff.TiffReader"),
    "PNM": Kind(rb"P[1-6fF]\s+[#\d]", ".pbm .pgm .ppm .pnm", "pnm.PnmReader"),
    "AVIF": Kind(rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])", ".avif", "heif.AvifReader"),
    "HEIC": Kind(rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)", ".heic .heif", "heif.HeicReader"),
    "MP4": Kind(rb"....(?:ftyp|moov|mdat|wide)", ".mp4 .m4v .mov", "video.Mp4Reader"),
    "MKV": Kind(rb"\x1a\x45\xdf\xa3", ".mkv .webm", "video.MatroskaReader"),
    "Y4M": Kind(rb"YUV4MPEG2 ", ".y4m", "video.Y4mReader"),
    "NPY": Kind(re.escape(NPY), ".npy", "arrays.ArrayFileReader"),
    "MAT": Kind(rb"MATLAB ", ".mat", "arrays.ArrayFileReader"),
}
# These are inputs only when they are named: an array may as well be points, and a video is rarely
# meant by someone who compresses a folder of pictures.
ARRAYS = ("NPY", "MAT")
VIDEOS = ("MP4", "MKV", "Y4M")
# Where one file ends and the next begins, in pictures that are piped one after another.
SEAMS = {
    "PNG": rb"IEND....\x89PNG",
    "JPEG": rb"\xff\xd9\xff\xd8\xff",
    "GIF": rb"\0;GIF8[79]a",
    "WebP": rb".RIFF....WEBPVP8",
    "TIFF": rb"\0\0\0\0II\*\0",
}
# A BMP or a PNM has no end marker. A second picture shows by repeating this many opening bytes.
REPEATED_BYTES = 14
RAW_EXTENSIONS = (
    ".3fr .arw .cr2 .cr3 .dcr .dng .erf .fff .iiq .k25 .kdc .mef .mos .nef .nrw .orf .pef .raf "
    ".rw2 .rwl .sr2 .srf .srw"
)
CAMERA_RAW = "it is a camera raw file; develop it to a TIFF or a JPEG first"


def identify(head: bytes) -> str | None:
    """The kind of a file that begins with these bytes, if we read it."""
    if is_dicom(head):
        return None
    return next((name for name, kind in KINDS.items() if re.match(kind.start, head, re.S)), None)


def is_streamed(head: bytes) -> bool:
    """Whether a file is a video that can be read as it arrives. An MP4 needs its index first."""
    kind = identify(head)
    return kind in VIDEOS and (kind != "MP4" or b"moov" in head)


def holds_several(data: bytes, kind: str) -> bool:
    """Whether bytes are several pictures of this kind, one after another."""
    if kind in ("BMP", "PNM"):
        return data.find(data[:REPEATED_BYTES], 1) > 0
    if kind == "JPEG" and b"MPF\0" in data:  # It declares the others as its previews or gain maps.
        return False
    return kind in SEAMS and bool(re.search(SEAMS[kind], data, re.S))


def is_dicom(head: bytes) -> bool:
    """Its signature follows a free preamble, which is often a TIFF's header."""
    return head[128:132] == b"DICM"


def kind_of_file(path: str) -> str | None:
    """The kind of a file by its content; None also if it cannot be read."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    try:
        with open(path, "rb") as stream:
            return identify(stream.read(HEAD_BYTES))
    except OSError:
        return None


def is_camera_raw(path: str) -> bool:
    """Most of them are TIFFs by their first bytes, with a small preview for a first page."""
    return _extension(path) in RAW_EXTENSIONS.split()


def is_image(path: str) -> bool:
    """Whether a file in a searched folder is an input. An array, a video or an .iqz is not.

    A name that promises an image is enough, so that a broken image is reported.
    """
    return not is_camera_raw(path) and promised_kind(path) not in (None, "IQZ", *ARRAYS, *VIDEOS)


def is_table(path: str) -> bool:
    return _extension(path) in (".csv", ".tsv", ".txt", ".dat", ".npy", ".mat")


def may_have_pages(path: str) -> bool:
    """Whether a file is of a kind whose frames need not be an animation."""
    return promised_kind(path) in ("TIFF", "IQZ", *ARRAYS)


def is_iqz(path: str) -> bool:
    return _extension(path) == ".iqz" or kind_of_file(path) == "IQZ"


def promised_kind(path: str) -> str | None:
    """The kind of a file by its name or, if that promises nothing, by its content."""
    return _BY_EXTENSION.get(_extension(path)) or kind_of_file(path)


def _extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


_BY_EXTENSION = {each: name for name, kind in KINDS.items() for each in kind.extensions.split()}
