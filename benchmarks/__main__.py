"""The benchmark command."""

import argparse
import compileall
import tempfile
from pathlib import Path

import imgquant
from benchmarks import (
    ablations,
    animation,
    batch,
    gray,
    look,
    photos,
    points,
    site,
    surface,
    targets,
)

SUITES = {
    "compress": photos.compress,
    "speed": photos.speed,
    "effort": photos.effort,
    "sizes": photos.sizes,
    "alpha": photos.alpha,
    "batch": batch.throughput,
    "colorful": batch.colorful,
    "icons": batch.icons,
    "huge": batch.huge,
    "look": look.look,
    "targets": targets.targets,
    "quality": targets.quality,
    "site": site.site,
    "animation": animation.animation,
    "uneven": gray.uneven,
    "gray": gray.gray,
    "points": points.points,
    "ablations": ablations.ablations,
    "surface": surface.surface,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="suites:\n" + "\n".join(f"  {name:9} {run.__doc__}" for name, run in SUITES.items()),
    )
    parser.add_argument("folder", type=Path, help="images, or tables for the points suite")
    parser.add_argument("--suite", choices=SUITES, default="compress")
    parser.add_argument("--glob", default="*", help="which files of the folder")
    parser.add_argument("-k", type=int, nargs="+", default=[16, 256], dest="ks")
    parser.add_argument("--repeat", type=int, default=3, help="timed rounds; medians are shown")
    parser.add_argument("--plot", type=Path, help="for the effort suite: error against time")
    settings = parser.parse_args()
    files = sorted(path for path in settings.folder.resolve().glob(settings.glob) if path.is_file())
    if not files:
        parser.error(f"no files in {settings.folder}")
    compileall.compile_dir(imgquant.__path__[0], quiet=1)  # as installing it would
    with tempfile.TemporaryDirectory() as scratch:
        settings.scratch = Path(scratch)
        SUITES[settings.suite](files, settings)


if __name__ == "__main__":
    main()
