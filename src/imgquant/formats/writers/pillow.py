"""An indexed image as Pillow holds it."""

from typing import Any

from PIL import Image

from imgquant.model import Appearance, Bytes, Indexed


def to_pillow(image: Indexed, frame: int = 0) -> Image.Image:
    """A mode P image, with transparency and color tags where Pillow looks for them."""
    result = Image.fromarray(image.frames[frame]).copy()
    result.putpalette(image.entries[:, :3].tobytes())
    result.info = pillow_info(image.entries, image.appearance)
    return result


def pillow_info(entries: Bytes, appearance: Appearance) -> dict[Any, Any]:
    """The `info` of a mode P image."""
    alphas = entries[:, 3].tobytes()
    facts = {
        "icc_profile": appearance.profile,
        "chunks": dict(appearance.chunks),
        "dpi": appearance.dpi,
        "transparency": alphas if min(alphas) < 255 else None,
    }
    return {name: fact for name, fact in facts.items() if fact}
