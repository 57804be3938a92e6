"""What the work on images has in common: opening an input, and the fields of its JSON line."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from imgquant.cli.batch.task import Input
from imgquant.formats.encoding import as_written
from imgquant.formats.images.frames import Frames, open_frames
from imgquant.formats.png.rows import bit_depth
from imgquant.formats.profiles import hex_codes
from imgquant.formats.registry import format_of
from imgquant.model import Indexed, Source, Stills, Timing
from imgquant.settings import ReadSettings
lazy from imgquant.formats.iqz.container import Iqz


@contextlib.contextmanager
def opened(source: Input, reading: ReadSettings) -> Iterator[Frames]:
    """An input's frames, once there is memory to decode them."""
    image: Source | Stills = source.file
    if source.parts and reading.fps:
        image = Stills(source.parts, Timing((1000 / reading.fps,) * len(source.parts)))
        reading = replace(reading, fps=None)
    with open_frames(image, reading) as frames:
        source.reserve(frames.pixels)
        yield frames


def on_frames(function: Callable[[Frames], Any], reading: ReadSettings, source: Input) -> Any:
    """What a function makes of an input's frames."""
    with opened(source, reading) as frames:
        return function(frames)


def image_facts(image: Indexed | Iqz) -> dict[str, Any]:
    """The fields that describe an indexed image."""
    codes = hex_codes(image.entries, image.appearance)
    facts = {"width": image.width, "height": image.height, "colors": len(codes), "palette": codes}
    return facts | timing_facts(image)


def timing_facts(image: Indexed | Iqz) -> dict[str, Any]:
    facts: dict[str, Any] = {"frames": image.frame_count} if image.frame_count > 1 else {}
    if image.timing:
        facts |= {"durations": list(image.timing.durations), "loop": image.timing.plays}
    return facts


def file_facts(image: Indexed, formats: Iterable[str]) -> dict[str, dict[str, Any]]:
    """What is true of one output alone, by format: a packed file's depth, or its own frames."""
    facts = {}
    for name in formats:
        written = as_written(image, name)
        facts[name] = timing_facts(written) if written.timing != image.timing else {}
        if format_of(name).packed:
            facts[name]["bits_per_pixel"] = bit_depth(written.colors)
    return facts


def frame_fact(reading: ReadSettings) -> dict[str, int]:
    """The field that says which frame was picked, or which was the first of a range."""
    return {} if reading.frame is None else {"frame": reading.frame.start}
