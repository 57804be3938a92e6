"""pngquant and then oxipng on each PNG of a folder: `python site_peers.py PNGQUANT FOLDER`."""

import subprocess
import sys
from multiprocessing import Pool
from pathlib import Path

import oxipng


def shrink(path: Path) -> None:
    # pngquant fails where it cannot reach the quality, and then leaves the file as it is.
    options = ["--quality", "65-80", "--skip-if-larger", "--force", "--output", path]
    subprocess.run([sys.argv[1], *options, path], check=False)
    oxipng.optimize(path, level=2)


if __name__ == "__main__":
    with Pool(2) as workers:
        workers.map(shrink, sorted(Path(sys.argv[2]).rglob("*.png")), chunksize=1)
