"""Telling image formats apart by their first bytes. Anything else never reaches a decoder."""

import re

PNG = b"\x89PNG\r\n\x1a\n"
IQZ = b"\x89IQZ"
HEAD_BYTES = 64

PATTERNS = {
    "PNG": re.escape(PNG),
    "JPEG": rb"\xff\xd8\xff",
    "IQZ": re.escape(IQZ),
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{13}\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PNM": rb"P[1-6f]\s+[#\d]",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])",
    "HEIC": rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)",
}
EXTENSIONS = {
    *(".png", ".apng", ".jpg", ".jpeg", ".mpo", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".heic", ".heif"),
}


def identify(head: bytes) -> str | None:
    """The format of a file that begins with these bytes, if we read it."""
    return next((name for name, start in PATTERNS.items() if re.match(start, head, re.S)), None)
