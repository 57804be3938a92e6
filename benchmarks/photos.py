"""One image at a time: error, bytes, time and memory."""

import io
import statistics
import sys
from argparse import Namespace
from pathlib import Path

from PIL import Image

import imgquant
from benchmarks import measure, peers
from benchmarks.measure import as_png, error_ratio, median, mse, race, speedup, summarize

PEER_PIXELS = 1_000_000  # scikit-learn takes minutes on more


def compress(files: list[Path], settings: Namespace, with_peers: bool = True) -> None:
    """error, bytes, time and peak memory, for imgquant and every peer"""
    png, iqz, theirs = (settings.scratch / name for name in ("ours.png", "ours.iqz", "theirs.png"))
    sources = [as_png(file, settings.scratch) for file in files]
    for k in settings.ks:
        print(f"K = {k:<21} {'':20} {'MSE':>9} {'bytes':>11} {'seconds':>8} {'MB':>6}")
        rows = []
        for source in sources:
            commands = {
                "pngquant": measure.pngquant(source, k, theirs),
                "imgquant, PNG": measure.compress(source, k, png),
                "imgquant, both files": measure.compress(source, k, png, iqz),
                "imgquant decompress": [measure.IMGQUANT, "decompress", iqz, "-qf", "-o", png],
            }
            costs = race(commands, settings.repeat)
            pngquant, alone, both, back = costs.values()
            errors = {"imgquant": mse(source, png), "pngquant": mse(source, theirs)}
            for (name, cost), file in zip(costs.items(), (theirs, png, iqz, png), strict=True):
                _print_row(source, name, errors[name[:8]], file.stat().st_size, median(cost))
            row = {
                "MSE / pngquant's": error_ratio(errors["imgquant"], errors["pngquant"]),
                ".iqz / pngquant's PNG": iqz.stat().st_size / theirs.stat().st_size,
                "speed over pngquant, PNG alone": speedup(alone, pngquant),
                "speed over pngquant, both files": speedup(both, pngquant),
                "peak memory / pngquant's": median(both).megabytes / median(pngquant).megabytes,
                "decompress's speed over compress's": speedup(back, both),
            }
            if not with_peers:
                dithered = {
                    "ours": measure.compress(source, k, png, options="--dither auto"),
                    "theirs": measure.pngquant(source, k, theirs, options=""),
                }
                row["speed over pngquant, dithered"] = speedup(
                    *race(dithered, settings.repeat).values()
                )
            for name in ("scikit-learn", "Pillow") if with_peers and _suits_peers(source) else ():
                cost = measure.run(*_peer(name, source, k, theirs))
                _print_row(source, name, error := mse(source, theirs), theirs.stat().st_size, cost)
                row[f"MSE / {name}'s"] = error_ratio(errors["imgquant"], error)
            rows.append(row)
        summarize(f"K = {k}", rows)


def speed(files: list[Path], settings: Namespace) -> None:
    """the same beside pngquant alone, which is much quicker to run"""
    compress(files, settings, with_peers=False)


def sizes(files: list[Path], settings: Namespace) -> None:
    """our files beside the standard lossless formats, at any K"""
    for k in settings.ks:
        for effort in "balanced", "best":
            results = (imgquant.quantize(file, k, effort=effort) for file in files)
            rows = [_lossless(each.encode("png"), len(each.encode("iqz"))) for each in results]
            summarize(f"K = {k}, {effort}", rows)


def effort(files: list[Path], settings: Namespace) -> None:
    """error against time for each effort and each peer, at the first K"""
    k, out = settings.ks[0], settings.scratch / "out.png"
    errors: dict[str, list[float]] = {}
    times: dict[str, list[float]] = {}
    for source in (as_png(file, settings.scratch) for file in files):
        commands = {
            f"imgquant {level}": measure.compress(source, k, out, options=f"--effort {level}")
            for level in ("fast", "balanced", "best")
        }
        commands["pngquant"] = measure.pngquant(source, k, out)
        commands |= {name: _peer(name, source, k, out) for name in peers.PEERS}
        for name, command in commands.items():
            times.setdefault(name, []).append(measure.run(*command).seconds)
            errors.setdefault(name, []).append(mse(source, out))
    best = errors["scikit-learn, best of 10"]
    summarize(
        "MSE / scikit-learn's best of 10",
        [{name: errors[name][n] / best[n] for name in errors} for n in range(len(files))],
    )
    summarize("seconds", [{name: times[name][n] for name in times} for n in range(len(files))])
    if settings.plot:
        mean = statistics.geometric_mean
        _plot(
            {name: (mean(times[name]), mean(errors[name]) / mean(best)) for name in errors},
            k,
            settings.plot,
        )


def alpha(files: list[Path], settings: Namespace) -> None:
    """error beside pngquant's: opaque images, and transparent ones over black and white"""
    ours, theirs = settings.scratch / "ours.png", settings.scratch / "theirs.png"
    for k in settings.ks:
        rows = []
        for source in files:
            measure.run(*measure.compress(source, k, ours))
            measure.run(*measure.pngquant(source, k, theirs))
            opaque = (measure.composite(source, 0) == measure.composite(source, 255)).all()
            backdrops = {"opaque": 0} if opaque else {"over black": 0, "over white": 255}
            rows.append(
                {
                    name: error_ratio(mse(source, ours, level), mse(source, theirs, level))
                    for name, level in backdrops.items()
                }
            )
            print(source.name, *(f"{name} {ratio:.3f}" for name, ratio in rows[-1].items()))
        summarize(f"K = {k}, MSE / pngquant's", rows)


def _lossless(png: bytes, iqz_bytes: int) -> dict[str, float]:
    import oxipng
    import pillow_jxl  # noqa: F401  (registers the format)

    found = {"oxipng 4": len(oxipng.optimize_from_memory(png, level=4))}
    with Image.open(io.BytesIO(png)) as image:
        picture = image.convert("RGBA" if image.has_transparency_data else "RGB")
    for name, options in {"WEBP": {}, "JXL": {"effort": 7}}.items():
        picture.save(file := io.BytesIO(), name, lossless=True, **options)
        found[name] = file.tell()
    return {
        ".iqz / least of oxipng, WebP and JPEG XL": iqz_bytes / min(found.values()),
        "our PNG / the same after oxipng": len(png) / found["oxipng 4"],
    }


def _suits_peers(source: Path) -> bool:
    with Image.open(source) as image:
        small = image.width * image.height <= PEER_PIXELS
        return small and image.convert("RGBA").getextrema()[3] == (255, 255)


def _peer(name: str, source: Path, k: int, output: Path) -> list[object]:
    return [sys.executable, peers.__file__, name, k, source, output]


def _print_row(source: Path, tool: str, error: float, size: int, cost: measure.Cost) -> None:
    print(
        f"{source.name:25} {tool:20} {error:9.2f} {size:11,}",
        f"{cost.seconds:8.2f} {cost.megabytes:6.0f}",
        flush=True,
    )


def _plot(places: dict[str, tuple[float, float]], k: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, place in places.items():
        ours = name.startswith("imgquant")
        axes.plot(*place, "o", color="#0072b2" if ours else "#777777")
        below = name.endswith(("balanced", "best"))
        axes.annotate(
            name,
            place,
            (0, -14 if below else 7),
            textcoords="offset points",
            ha="center",
            fontsize=9,
        )
    axes.set(xscale="log", xlabel="seconds per image, whole process", xmargin=0.15, ymargin=0.12)
    axes.set(ylabel="MSE / scikit-learn's best of 10", title=f"Error against time at K = {k}")
    axes.set_xticks(ticks := [0.1, 0.2, 0.5, 1, 2, 5], map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)
