"""Animations as GIF, beside gifski and gifsicle, which must be on the PATH."""

import shutil
import statistics
from argparse import Namespace
from itertools import starmap
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from benchmarks import measure
from benchmarks.look import butteraugli, score
from benchmarks.measure import error_ratio, race, speedup


def animation(files: list[Path], settings: Namespace) -> None:
    """GIFs beside gifsicle -O3 --colors K; other animations, at 25 fps, beside gifski"""
    ours, theirs = settings.scratch / "ours.gif", settings.scratch / "theirs.gif"
    for file in files:
        for k in settings.ks if file.suffix == ".gif" else ():
            measure.run(*measure.compress(file, k, ours))
            measure.run("gifsicle", "-w", "-O3", "--colors", k, file, "-o", theirs)
            errors = [_mse(file, each) for each in (ours, theirs)]
            size = ours.stat().st_size / theirs.stat().st_size
            print(f"{file.name}, K = {k}: bytes {size:.2f}, error {error_ratio(*errors):.2f}")
        if file.suffix != ".gif":
            _beside_gifski(file, settings)


def _beside_gifski(file: Path, settings: Namespace) -> None:
    ours, theirs = settings.scratch / "ours.gif", settings.scratch / "theirs.gif"
    originals = _split(file, settings.scratch / "original")
    # Without a width and a height, gifski would shrink a large clip.
    gifski = ["gifski", "-q", "-r", 25, "-W", 9999, "-H", 9999, "-o", theirs, *originals]

    def looks(gif: Path) -> tuple[float, float]:
        frames = _split(gif, settings.scratch / "shown")
        shown = [frames[number] for number in _frames_in_view(gif, [40] * len(originals))]
        pairs = list(zip(originals, shown, strict=True))[2::5]
        return tuple(statistics.mean(starmap(judge, pairs)) for judge in (score, butteraugli))

    for name, quality in (
        ("--dither auto", 90),
        ("--quality 80", 90),
        ("--quality 60", 90),
        ("0.75 of its bytes", 90),
        ("the same at -Q 70", 70),
    ):
        measure.run(*gifski, "-Q", quality)
        size, their_looks = theirs.stat().st_size, looks(theirs)
        options = name if name.startswith("--") else f"--max-bytes {int(0.75 * size)}"
        commands = {"theirs": gifski, "ours": measure.compress(file, 256, ours, options=options)}
        slowdown = speedup(*race(commands, settings.repeat).values())
        points, distance = looks(ours)
        print(
            f"{file.name}, {name}: {points - their_looks[0]:+.1f} points,",
            f"Butteraugli {distance / their_looks[1]:.2f}, bytes {ours.stat().st_size / size:.2f},",
            f"time {slowdown:.2f} of its default's",
            flush=True,
        )


def _split(file: Path, folder: Path) -> list[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with Image.open(file) as image:
        for number, frame in enumerate(ImageSequence.Iterator(image)):
            frame.convert("RGB").save(folder / f"frame{number:05}.png")
    return sorted(folder.iterdir())


def _durations(file: Path) -> list[float]:
    """Each frame's milliseconds, as browsers show it."""
    with Image.open(file) as image:
        return [frame.info.get("duration") or 100 for frame in ImageSequence.Iterator(image)]


def _frames_in_view(gif: Path, durations: list[float]) -> list[int]:
    """For each original frame, the number of the GIF's frame that shows at the same time.

    A tool may merge frames that come out equal, so the numbers alone would not match.
    """
    middles, ends = np.cumsum(durations) - np.divide(durations, 2), np.cumsum(_durations(gif))
    return np.searchsorted(ends / ends[-1], middles / sum(durations)).tolist()


def _mse(original: Path, result: Path) -> float:
    errors, numbers = [], _frames_in_view(result, _durations(original))
    with Image.open(original) as one, Image.open(result) as other:
        for frame, number in zip(ImageSequence.Iterator(one), numbers, strict=True):
            other.seek(number)
            shown = np.asarray(other.convert("RGBA"), float)
            errors.append(float(np.square(shown - frame.convert("RGBA")).mean()))
    return statistics.mean(errors)
