"""Reading video, with PyAV.

A video is decoded once. The frames that are kept are scaled at once and spooled to a temporary
file, which tells their number and lets later passes skip the decoding.
"""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NoReturn

from PIL import Image

from imgquant import progress
from imgquant.errors import InputError, check_size, import_extra, option
from imgquant.formats.images.frame_rate import limit_rate
from imgquant.formats.images.stored import (
    Reader,
    Stored,
    Tags,
    check_limits,
    samples_of,
    swaps_axes,
)
from imgquant.formats.spool import Spool
from imgquant.pixels.geometry import scaled_size
from imgquant.settings import DEFAULT_VIDEO_FPS, MAX_PIXELS, ReadSettings

# These are codes of ITU-T H.273. Such video has to be converted to look right as sRGB.
HDR_TRANSFERS = (16, 18)  # PQ and HLG
WIDE_PRIMARIES = (9, 11, 12)  # BT.2020 and the two kinds of P3
# WebM keeps alpha beside the picture, where FFmpeg's own decoders overlook it.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
CUT_SHORT = "it is a damaged video: the file is cut short"
# A display matrix [[a, b], [c, d]] is one of EXIF's orientations. The key is whether it swaps the
# axes, and whether each of its two other terms is positive.
ORIENTATIONS = {
    (False, True, True): 1,
    (False, False, True): 2,
    (False, False, False): 3,
    (False, True, False): 4,
    (True, True, True): 5,
    (True, True, False): 6,
    (True, False, False): 7,
    (True, False, True): 8,
}


class VideoReader(Reader):
    """Holds only the frames that the settings choose, at the size that they ask for."""

    container: str  # This is FFmpeg's name. Given that, it guesses no other, such as a playlist.
    is_video = True
    plays = 0

    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._av = import_extra("av", "video", "reading video")
        self._stream, self._settings = stream, settings
        stream.seek(0)
        # Our stream is all that FFmpeg gets. It may use no protocol, and open no other file.
        no_access = {"container_options": {"protocol_whitelist": "none"}, "io_open": _refuse}
        try:
            with self._av.open(stream, "r", self.container, **no_access) as file:
                if (video := file.streams.best("video")) is None:
                    raise InputError("it has no video stream")
                self._frames = Spool(self._kept_frames(file, video))
        except self._av.error.MemoryError:  # FFmpeg raises this for an absurd count in a header.
            raise InputError("it is a damaged video: it asks for too much memory") from None
        self.count = len(self._frames)
        if not self.count:
            asked = (
                ""
                if settings.frame is None
                else f" from {option('frame', settings.frame.start)} on"
            )
            raise InputError(f"it has no frames{asked}")

    def read(self, numbers: range) -> Iterator[Stored]:
        for number in numbers:
            pixels, orientation, duration = self._frames[number]
            content = Image.fromarray(pixels) if pixels.itemsize == 1 else samples_of(pixels)
            yield Stored(content, Tags(orientation=orientation), duration)

    def _kept_frames(self, file: Any, video: Any) -> Iterator[tuple[Any, int, float]]:
        """The pixels, the orientation and the duration of each frame that is kept."""
        settings = self._settings
        frames = _timed(self._decoded(file, video), video)
        frames = progress.tracked(frames, "decoding frame", video.frames)
        if settings.frame is not None:
            frames = islice(frames, settings.frame.start, settings.frame.stop)
        # Measurements need every frame, so only pictures have a default rate.
        if fps := settings.fps or (None if settings.bands else DEFAULT_VIDEO_FPS):
            frames = limit_rate(frames, fps)
        graph = None
        for count, (frame, duration) in enumerate(frames, 1):
            if graph is None:
                orientation = _orientation(frame)
                self.width, self.height = self._size(frame, video, swaps_axes(orientation))
            check_limits(count, count * self.width * self.height, settings.max_pixels)
            graph = graph or self._converter(frame, video)
            graph.push(frame)
            yield graph.pull().to_ndarray(), orientation, round(duration, 6)

    def _decoded(self, file: Any, video: Any) -> Iterator[Any]:
        decoder = video.codec_context
        most_pixels = max(self._settings.max_pixels, MAX_PIXELS)  # Larger ones are not decoded.
        check_size(decoder.width or 1, decoder.height or 1, most_pixels)
        tags = {name.lower(): value for name, value in video.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in ALPHA_DECODERS:
            decoder = self._av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
        decoder.options = {"max_pixels": str(min(most_pixels, 2**31 - 1))}
        decoder.thread_type = "AUTO"
        frames_end = 0
        for packet in file.demux(video):
            if packet.is_corrupt:
                raise InputError(CUT_SHORT)
            if packet.pos is not None:
                frames_end = packet.pos + packet.size
            yield from decoder.decode(packet)
        self._check_ending(frames_end)

    def _check_ending(self, frames_end: int) -> None:
        """Refuse a file that is cut short, where FFmpeg takes that for the end of the video.

        `frames_end` is the place in the file where the last whole frame ends.
        """

    def _file_size(self) -> int:
        self._stream.read()  # A pipe has no other way to its end.
        return self._stream.tell()

    def _size(self, frame: Any, video: Any, turned: bool) -> tuple[int, int]:
        """The size to scale to, before any turn. It has square pixels."""
        width = max(1, round(frame.width * (video.sample_aspect_ratio or 1)))
        # A frame with alpha is resized later, as any picture is, so that its edges come out right.
        if (box := self._settings.resize) is None or _has_alpha(frame):
            return width, frame.height
        return scaled_size(
            (width, frame.height), (box[1], box[0]) if turned else box, self._settings.fit
        )

    def _converter(self, frame: Any, video: Any) -> Any:
        """FFmpeg's filters that scale and convert such frames, by each one's range and matrix."""
        scale = f"{self.width}:{self.height}:flags=lanczos+accurate_rnd+full_chroma_int"
        if frame.color_trc in HDR_TRANSFERS or frame.color_primaries in WIDE_PRIMARIES:
            scale += ":out_primaries=bt709:out_transfer=iec61966-2-1:intent=perceptual"
        graph = self._av.filter.Graph()
        source = graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=video.time_base
        )
        to_rgb = graph.add("format", self._pixel_format(frame))
        graph.link_nodes(source, graph.add("scale", scale), to_rgb, graph.add("buffersink"))
        graph.configure()
        return graph

    def _pixel_format(self, frame: Any) -> str:
        """The FFmpeg pixel format to convert to. Only segmentation keeps more than 8 bits."""
        components = frame.format.components
        if not self._settings.bands or components[0].bits <= 8:
            return "rgba" if _has_alpha(frame) else "rgb24"
        if len(components) == 1:
            return str(frame.format.name)
        return "rgba64le" if _has_alpha(frame) else "rgb48le"


class Mp4Reader(VideoReader):
    container = "mov"


class MatroskaReader(VideoReader):
    container = "matroska"

    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        # A finished file states its own size, in the element that follows its header.
        stream.seek(0)
        stream.seek((_element_size(stream) or 0) + stream.tell())
        size = _element_size(stream)
        self._stated_size = stream.tell() + (size or 0)
        super().__init__(stream, settings)

    def _check_ending(self, frames_end: int) -> None:
        if self._file_size() < self._stated_size:
            raise InputError(CUT_SHORT)


class Y4mReader(VideoReader):
    container = "yuv4mpegpipe"

    def _check_ending(self, frames_end: int) -> None:
        if frames_end and self._file_size() > frames_end:
            raise InputError(CUT_SHORT)


def _element_size(stream: BinaryIO) -> int | None:
    """Read the head of a top-level Matroska element. Its size is None if it was left open."""
    first = stream.read(5)[4]  # The size follows an ID of four bytes.
    length = 9 - first.bit_length()  # Its leading zeros tell how many bytes it has.
    all_ones = (1 << 7 * length) - 1
    size = int.from_bytes(bytes([first]) + stream.read(length - 1)) & all_ones
    return None if size == all_ones else size


def _timed(frames: Iterator[Any], video: Any) -> Iterator[tuple[Any, float]]:
    """Each frame, with the milliseconds until the next one. The rate may vary."""
    usual = 1000 / float(video.guessed_rate or DEFAULT_VIDEO_FPS)
    last = None
    for frame in frames:
        if last is not None:
            known = frame.time is not None and last.time is not None and frame.time > last.time
            yield last, 1000 * (frame.time - last.time) if known else usual
        last = frame
    if last is not None:
        yield last, 1000 * float(last.duration * video.time_base) or usual


def _has_alpha(frame: Any) -> bool:
    return frame.format.has_palette or any(each.is_alpha for each in frame.format.components)


def _orientation(frame: Any) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    return ORIENTATIONS[(True, b > 0, c > 0) if abs(b) > abs(a) else (False, a > 0, d > 0)]


def _refuse(url: str, flags: int, options: dict[str, str]) -> NoReturn:
    raise InputError("it refers to another file, which we do not open")
