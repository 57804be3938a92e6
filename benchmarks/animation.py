"""Animations as GIF, beside gifski and gifsicle, which must be on the PATH."""

import shutil
import statistics
from argparse import Namespace
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from benchmarks import measure
from benchmarks.look import score
from benchmarks.measure import error_ratio, race, speedup


def animation(files: list[Path], settings: Namespace) -> None:
    """GIFs beside gifsicle -O3 --colors K; other animations dithered, beside gifski"""
    ours, theirs = settings.scratch / "ours.gif", settings.scratch / "theirs.gif"
    for file in files:
        for k in settings.ks if file.suffix == ".gif" else ():
            measure.run(*measure.compress(file, k, ours))
            measure.run("gifsicle", "-w", "-O3", "--colors", k, file, "-o", theirs)
            errors = [_mse(file, each) for each in (ours, theirs)]
            size = ours.stat().st_size / theirs.stat().st_size
            print(f"{file.name}, K = {k}: bytes {size:.2f}, error {error_ratio(*errors):.2f}")
        if file.suffix != ".gif":
            originals = _split(file, settings.scratch / "original")
            commands = {
                "ours": measure.compress(file, 256, ours, options="--dither auto"),
                "theirs": ["gifski", "-q", "-o", theirs, *originals],
            }
            speed = speedup(*race(commands, settings.repeat).values())
            mine, other = (
                statistics.mean(
                    map(score, originals[::4], _split(each, settings.scratch / "shown")[::4])
                )
                for each in (ours, theirs)
            )
            size = ours.stat().st_size / theirs.stat().st_size
            print(f"{file.name}: {mine - other:+.1f} points, bytes {size:.2f}, speed {speed:.2f}x")


def _split(file: Path, folder: Path) -> list[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with Image.open(file) as image:
        for number, frame in enumerate(ImageSequence.Iterator(image)):
            frame.convert("RGB").save(folder / f"frame{number:05}.png")
    return sorted(folder.iterdir())


def _mse(original: Path, result: Path) -> float:
    """Frames are paired by time, since a tool may merge those that come out equal."""
    errors, now, shown_until = [], 0, 0
    with Image.open(original) as one, Image.open(result) as other:
        later = ImageSequence.Iterator(other)
        for frame in ImageSequence.Iterator(one):
            if now >= shown_until:
                shown = np.asarray(next(later).convert("RGBA"), float)
                shown_until += other.info.get("duration") or 100
            errors.append(float(np.square(shown - frame.convert("RGBA")).mean()))
            now += frame.info.get("duration") or 100  # as browsers show it
    return statistics.mean(errors)
