"""Lowering the frame rate of an animation, without changing its length."""

from collections.abc import Iterable, Iterator

ROUNDING = 1.0  # Containers round times to this many milliseconds.


def limit_rate[Frame](
    frames: Iterable[tuple[Frame, float]], fps: float
) -> Iterator[tuple[Frame, float]]:
    """At most `fps` frames a second, of frames that each come with a duration in milliseconds.

    A frame appears at its own time, but no sooner than one period after the last that appeared.
    It is dropped if its successor is due by then. So a fast clip lands on an even grid, and a
    slow one, or a pause in a screen recording, keeps its timing.
    """
    period, end = 1000 / fps, 0.0
    shown: list[tuple[Frame, float]] = []  # The last two frames that appeared, and when they did.
    for frame, duration in frames:
        start, end = end, end + duration
        appears = max(start, shown[-1][1] + period) if shown else 0.0
        if not shown or appears < end - ROUNDING:
            shown.append((frame, appears))
        if len(shown) > 2:
            earlier, appeared = shown.pop(0)
            yield earlier, shown[0][1] - appeared
    if len(shown) == 2 and end - shown[1][1] < period / 2:
        shown.pop()  # The last frame would only flash by.
    ends = [appeared for _, appeared in shown[1:]] + [end]
    for (frame, appeared), until in zip(shown, ends, strict=False):
        yield frame, until - appeared
