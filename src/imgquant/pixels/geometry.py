"""The size at which a picture fits a box."""

from imgquant.settings import ResizeBox, ResizeMode


def scale_factor(size: tuple[int, int], box: ResizeBox, fit: ResizeMode) -> float:
    """By how much a picture (width, height) is scaled. A side that the box lacks is free."""
    factors = [wanted / side for wanted, side in zip(box, size, strict=True) if wanted]
    return {"inside": min(1, *factors), "pad": min(factors), "cover": max(factors)}[fit]


def scaled_size(size: tuple[int, int], box: ResizeBox, fit: ResizeMode) -> tuple[int, int]:
    """The size of a picture once it is scaled, before it is cropped or padded."""
    factor = scale_factor(size, box, fit)
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
