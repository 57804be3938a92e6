"""Building an animation's frames from patches, as browsers do for GIF and APNG."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from PIL import Image

from imgquant.formats.images.stored import Stored
from imgquant.model import Samples
from imgquant.pixels.rgba import unpack
from imgquant.pixels.tone import to_picture

KEEP, ERASE, RESTORE = range(3)  # what becomes of a patch's area once it has been shown


class Patch(NamedTuple):
    """A rectangle that is drawn on the canvas to make the next frame."""

    box: tuple[int, int, int, int]  # left, top, right, bottom
    decode: Callable[[], Stored]
    duration: float = 0.0
    blended: bool = False  # drawn over what is there, and not in its place
    disposal: int = KEEP


def composite(patches: Iterable[Patch], size: tuple[int, int], numbers: range) -> Iterator[Stored]:
    """The frames of these numbers. One that is a single patch comes as it is stored."""
    canvas = None  # while it is all transparent
    for number, patch in zip(range(numbers.stop), patches, strict=False):
        frame = patch.decode()._replace(duration=patch.duration)
        before = canvas
        alone = patch.box == (0, 0, *size) and not (patch.blended and canvas)
        if not alone or number + 1 < numbers.stop:
            drawn = _as_rgba(frame.content)
            canvas = before.copy() if before else Image.new("RGBA", size)
            if patch.blended:
                canvas.alpha_composite(drawn, patch.box[:2])
            else:
                canvas.paste(drawn, patch.box[:2])
            if not alone:
                frame = frame._replace(content=canvas, rounded=isinstance(frame.content, Samples))
        if number in numbers:
            yield frame
        if patch.disposal == RESTORE:
            canvas = before
        elif patch.disposal == ERASE and canvas:
            canvas = canvas.copy()
            canvas.paste(0, patch.box)


def _as_rgba(content: Image.Image | Samples) -> Image.Image:
    if isinstance(content, Samples):
        return Image.fromarray(unpack(to_picture(content, {}).pixels))
    return content.convert("RGBA")
