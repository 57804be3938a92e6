"""What the commands that read images have in common."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from imgquant.checks import Options
from imgquant.cli.batch.plan import Files, Naming
from imgquant.cli.batch.work import Input
from imgquant.cli.launch import Batch
from imgquant.errors import ImgquantError
from imgquant.formats.marks import UNMARKED_FORMATS, is_our_image
from imgquant.formats.signatures import ARRAYS, is_image, promised_kind
from imgquant.settings import Reading

if TYPE_CHECKING:
    from imgquant.formats.encoder import Encoder
    from imgquant.formats.images.frames import Frames
    from imgquant.formats.iqz.container import Iqz
    from imgquant.model import Indexed
    from imgquant.quantization.color_stats import Survey


IMAGES = Files(
    is_image,
    is_our_image,
    UNMARKED_FORMATS,
    suffixes=r"-(?:k\d+|q[\d.]+|seg\d+|fit|sweep)",
    extras=r"-mask\d+|-plot",
)


@contextlib.contextmanager
def opened(source: Input, reading: Reading) -> Iterator["Frames"]:
    """An input's frames, once there is room to decode them."""
    from imgquant.formats.images.frames import open_frames

    with open_frames(source.file, reading) as frames:
        source.reserve(frames.pixels)
        yield frames


def survey_of(batch: Batch, reading: Reading) -> "Survey":
    """A way to go over all of a batch's inputs, in its workers."""
    return lambda function: batch.survey(partial(_on_frames, function, reading))


def image_facts(image: "Indexed | Iqz") -> dict[str, Any]:
    """The fields of the JSON line that describe an indexed image."""
    from imgquant.formats.profiles import hex_codes

    codes = hex_codes(image.entries, image.appearance)
    facts = {"width": image.width, "height": image.height, "colors": len(codes), "palette": codes}
    return facts | timing_facts(image)


def timing_facts(image: "Indexed | Iqz") -> dict[str, Any]:
    facts: dict[str, Any] = {"frames": image.frame_count} if image.frame_count > 1 else {}
    if image.timing:
        facts |= {"durations": list(image.timing.durations), "loop": image.timing.plays}
    return facts


def file_facts(encoder: "Encoder[Indexed]") -> dict[str, dict[str, Any]]:
    """What is true of one output alone, by format: a bare file's depth, or its own frames."""
    from imgquant.formats.png.rows import bit_depth

    facts = {}
    for name in encoder.encoding.formats:
        written = encoder.as_written(name)
        facts[name] = timing_facts(written) if written.timing != encoder.image.timing else {}
        if name == "bin":
            facts[name]["bits_per_pixel"] = bit_depth(written.colors)
    return facts


def frame_fact(reading: Reading) -> dict[str, int]:
    """The field that says which frame was picked, if one was."""
    return {} if reading.frame is None else {"frame": reading.frame}


def naming_by_pages(given: Options, naming: Naming, reading: Reading) -> Callable[[str], Naming]:
    """The same outputs for every input, but a TIFF by default for what a PNG cannot hold."""
    paged = naming._replace(
        formats=tuple("tif" if each == "png" else each for each in naming.formats)
    )
    if given.has_any(["format", "output", "in_place"]):
        return lambda _: naming
    return lambda path: paged if _needs_tiff(path, reading) else naming


def _needs_tiff(path: str, reading: Reading) -> bool:
    """Whether an input has pages, or georeferencing that its labels are to keep."""
    if promised_kind(path) not in ("TIFF", "IQZ", *ARRAYS) or not os.path.isfile(path):
        return False
    from imgquant.formats.images.frames import open_frames

    try:
        with open_frames(path, reading) as frames:
            has_pages = len(frames) > 1 and frames.plays is None
            return has_pages or bool(frames.reader.calibration.tags)
    except ImgquantError:
        return False  # the work will say what is wrong


def _on_frames(function: Callable[["Frames"], Any], reading: Reading, source: Input) -> Any:
    with opened(source, reading) as frames:
        return function(frames)
