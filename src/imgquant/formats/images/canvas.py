"""Building an animation's frames from patches, as browsers do for GIF and APNG."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from PIL import Image

from imgquant.formats.images.stored import Stored
from imgquant.model import Samples
from imgquant.pixels.rgba import unpack
from imgquant.pixels.tone import to_picture

# The disposal methods say what happens to a patch's area after its frame has been shown. They are
# numbered as in APNG.
KEEP = 0
ERASE = 1  # The area becomes transparent.
RESTORE = 2  # The area goes back to what it was before the patch.


class Patch(NamedTuple):
    """A rectangle that is drawn on the canvas to make the next frame."""

    box: tuple[int, int, int, int]  # left, top, right, bottom
    decode: Callable[[], Stored]
    duration: float = 0.0
    blended: bool = False  # Whether it is alpha-composited over the canvas, or replaces it.
    disposal: int = KEEP


def composite(patches: Iterable[Patch], size: tuple[int, int], numbers: range) -> Iterator[Stored]:
    """Yield the frames in `numbers`. One whose patch replaces the whole canvas comes as stored."""
    canvas = None  # None stands for a fully transparent canvas.
    for number, patch in zip(range(numbers.stop), patches, strict=False):
        frame = patch.decode()._replace(duration=patch.duration)
        before = canvas
        covers_canvas = patch.box == (0, 0, *size) and not (patch.blended and canvas)
        if not covers_canvas or number + 1 < numbers.stop:
            drawn = _as_rgba(frame.content)
            canvas = before.copy() if before else Image.new("RGBA", size)
            if patch.blended:
                canvas.alpha_composite(drawn, patch.box[:2])
            else:
                canvas.paste(drawn, patch.box[:2])
            if not covers_canvas:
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
