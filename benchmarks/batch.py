"""Throughput over many files, and one enormous file."""

import shlex
import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from benchmarks import measure
from benchmarks.measure import as_png, median, race, speedup

LANCZOS = Image.Resampling.LANCZOS


def throughput(files: list[Path], settings: Namespace) -> None:
    """the folder twice over on two cores, beside xargs -P2 pngquant"""
    (folder := settings.scratch / "in").mkdir()
    for n, file in enumerate(files * 2):
        shutil.copy(as_png(file, settings.scratch), folder / f"{n}.png")
    _race(folder, settings)


def colorful(files: list[Path], settings: Namespace) -> None:
    """the same on 48 saturated mosaics of the images, of 768x512 and over 200,000 colors"""
    (folder := settings.scratch / "in").mkdir()
    tiles = [Image.open(file).convert("RGB").resize((192, 128), LANCZOS) for file in files]
    tiles = [np.asarray(ImageEnhance.Color(tile).enhance(1.7)) for tile in tiles]
    colors = []
    for n in range(48):
        picks = (n + (5 if n < 24 else 7) * np.arange(16)) % len(tiles)
        turned = [np.roll(tiles[pick], place, axis=2) for place, pick in enumerate(picks)]
        mosaic = Image.fromarray(np.vstack([np.hstack(turned[row::4]) for row in range(4)]))
        mosaic.save(folder / f"{n}.png")
        colors.append(len(mosaic.getcolors(1 << 24)))
    print(f"From {min(colors):,} to {max(colors):,} colors")
    _race(folder, settings)


def icons(files: list[Path], settings: Namespace) -> None:
    """the same on 900 files: the folder's icons as they are, over and over"""
    (folder := settings.scratch / "in").mkdir()
    for n in range(900):
        shutil.copyfile(files[n % len(files)], folder / f"{n}.png")
    _race(folder, settings)


def huge(files: list[Path], settings: Namespace) -> None:
    """the first image tiled to 20 and to 200 megapixels"""
    tile = np.asarray(Image.open(files[0]).convert("RGB"))
    source, png, iqz = (settings.scratch / name for name in ("in.jpg", "out.png", "out.iqz"))
    for height, width in (3873, 5164), (12247, 16330):
        padding = ((0, max(0, height - tile.shape[0])), (0, max(0, width - tile.shape[1])), (0, 0))
        Image.fromarray(np.pad(tile, padding, "symmetric")[:height, :width]).save(
            source, quality=92
        )
        for k in settings.ks:
            cost = measure.run(*measure.compress(source, k, png, iqz))
            per_pixel = cost.megabytes * 1e6 / (height * width)
            print(
                f"{width}x{height}, K = {k}: {cost.seconds:.1f} s, {per_pixel:.1f} bytes per pixel"
            )


def _race(folder: Path, settings: Namespace) -> None:
    out = settings.scratch / "out"
    here, there = shlex.quote(str(folder)), shlex.quote(str(out))
    fresh = f"rm -rf {there}; mkdir {there}; cd {here};"
    for k in settings.ks:
        ours = f"{fresh} {measure.IMGQUANT} compress . -k {k} -q -j 2 -d {there}"
        theirs = f"{fresh} ls | xargs -P2 -I@ {measure.PNGQUANT} {k} -o {there}/@ @"
        lines = {
            "pngquant": f"{theirs} --nofs",
            "PNG alone": f"{ours} --format png",
            "both files": ours,
            "dithering pngquant": theirs,
            "dithered PNG": f"{ours} --format png --dither auto",
        }
        costs = race({name: ["sh", "-c", line] for name, line in lines.items()}, settings.repeat)
        for name, cost in costs.items():
            ratio = speedup(cost, costs["dithering pngquant" if "dither" in name else "pngquant"])
            print(f"K = {k:<3} {name:18} {median(cost).seconds:6.2f} s  {ratio:.2f}x", flush=True)
