"""What the commands that read images have in common."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from imgquant.batch.plan import Files
from imgquant.batch.work import Input
from imgquant.commands.launch import Batch
from imgquant.formats.signatures import is_image
from imgquant.settings import Reading

if TYPE_CHECKING:
    from imgquant.formats.images.frames import Frames
    from imgquant.formats.iqz.container import Iqz
    from imgquant.model import Indexed
    from imgquant.pipeline.counting import Survey


def _is_ours(path: str) -> bool:
    from imgquant.formats.ours import is_our_image

    return is_our_image(path)


IMAGES = Files(
    is_image,
    _is_ours,
    suffixes=r"-(?:k\d+|q[\d.]+|seg\d+|fit|sweep)",
    extras=r"-mask\d+|q[\d.]+|-plot",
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
    return {"width": image.width, "height": image.height, "colors": len(codes), "palette": codes}


def _on_frames(function: Callable[["Frames"], Any], reading: Reading, source: Input) -> Any:
    with opened(source, reading) as frames:
        return function(frames)
