"""Every command and option, to find what is slower than it should be."""

import time
from argparse import Namespace
from pathlib import Path

import imgquant
from benchmarks import measure

VARIANTS = {
    "compress": [
        {},
        {"effort": "fast"},
        {"effort": "best"},
        {"init": "kmeans++", "max_iter": 20},
        {"space": "oklab"},
        {"dither": "fs"},
        {"dither": "auto"},
        {"dither": "ordered"},
        {"bits": "5,6,5"},
        {"keep": "white"},
        {"background": "white"},
        {"min_psnr": 12},
        {"max_bytes": "100kB"},
        {"quality": 60},
        {"resize": "400x300"},
        {"palette": "black,white,red", "dither": "auto"},
        {"fps": 10},
        {"paper": True},
    ],
    "segment": [{}, {"gray": True}, {"smooth": 2}, {"flat_field": True}, {"standardize": True}],
    "palette": [{}],
}
CALLS = {
    "compress": lambda *args, **options: imgquant.quantize(*args, **options).encode("iqz"),
    "segment": lambda *args, **options: imgquant.segment(*args, **options).encode("png"),
    "palette": imgquant.fit_palette,
}


def surface(files: list[Path], settings: Namespace) -> None:
    """seconds for each option, through the command / through Python"""
    for file in files:
        print(f"{file.name:44}", *(f"{f'K = {k}':>13}" for k in settings.ks))
        for command, variants in VARIANTS.items():
            for options in variants:
                words = []
                for name, value in options.items():
                    words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
                outputs = [] if command == "palette" else ["-f", "-d", settings.scratch]
                cells = []
                for k in settings.ks:
                    start = time.perf_counter()
                    try:
                        CALLS[command](file, k, **options)
                    except imgquant.InputError:
                        cells.append(f"{'refused':>13}")
                        continue
                    called = time.perf_counter() - start
                    cost = measure.run(
                        measure.IMGQUANT, command, file, "-q", "-k", k, *words, *outputs
                    )
                    cells.append(f"{cost.seconds:6.2f}/{called:<6.2f}")
                print(f"  {' '.join(map(str, [command, *words])):42}", *cells, flush=True)
        print(f"  {'sweep':42} {measure.run(measure.IMGQUANT, 'sweep', file, '-q').seconds:6.2f}")
        for kind in "gif", "webp", "tiff", "bmp":
            words = ["compress", "--format", kind, *(["--frame", "0"] if kind == "bmp" else [])]
            outputs = ["--background", "white", "-f", "-d", settings.scratch]
            cost = measure.run(measure.IMGQUANT, *words, file, "-q", *outputs)
            print(f"  {' '.join(words):42} {cost.seconds:6.2f}", flush=True)
