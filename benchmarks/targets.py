"""`--quality`, `--max-bytes` and `--min-psnr`."""

from argparse import Namespace
from pathlib import Path

import imgquant
from benchmarks import measure
from benchmarks.look import butteraugli, print_lead, score
from benchmarks.measure import as_png, race, speedup, summarize


def quality(files: list[Path], settings: Namespace) -> None:
    """--quality at the score of pngquant's K colors; K = 0 stands for its --quality 0-80"""
    theirs, png, iqz, other = (
        settings.scratch / name for name in ("t.png", "o.png", "o.iqz", "d.png")
    )
    for k in settings.ks:
        rows = []
        for source in (as_png(file, settings.scratch) for file in files):
            measure.run(*measure.pngquant(source, k or 256, theirs, "" if k else "--quality 0-80"))
            goal, size = max(0, score(source, theirs)), theirs.stat().st_size
            commands = {
                "dithered": measure.compress(source, 256, other, iqz, options="--dither auto"),
                "quality": measure.compress(source, 256, png, iqz, options=f"--quality {goal}"),
            }
            slowdown = speedup(*race(commands, settings.repeat).values())
            rows.append({
                "PNG / pngquant's": png.stat().st_size / size,
                ".iqz / pngquant's PNG": iqz.stat().st_size / size,
                "Butteraugli / pngquant's": butteraugli(source, png) / butteraugli(source, theirs),
                "time / a dithered run's": slowdown,
            })  # fmt: skip
        summarize(f"K = {k}", rows)


def targets(files: list[Path], settings: Namespace) -> None:
    """--max-bytes at the size of pngquant's K colors, and --min-psnr at a plain run's PSNR"""
    ours, theirs = settings.scratch / "ours.png", settings.scratch / "theirs.png"
    sources = [as_png(file, settings.scratch) for file in files]
    for k in settings.ks:
        for name, peer in ("--max-bytes", "pngquant's"), ("--min-psnr", "the plain run's"):
            rows, leads = [], []
            for source in sources:
                if name == "--max-bytes":
                    measure.run(*measure.pngquant(source, k, theirs, options=""))
                    result = imgquant.quantize(source, max_bytes=theirs.stat().st_size)
                else:
                    (plain := imgquant.quantize(source, k)).save(theirs, force=True)
                    result = imgquant.quantize(source, min_psnr=(plain.psnr or 99) - 1e-6)
                rows.append(
                    {f"bytes / {peer}": result.save(ours, force=True) / theirs.stat().st_size}
                )
                leads.append(score(source, ours) - score(source, theirs))
            summarize(f"K = {k}, {name}", rows)
            print_lead(leads)
