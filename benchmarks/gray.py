"""Segmentation."""

import sys
import time
from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import imgquant
from benchmarks import measure
from benchmarks.measure import Cost, median, race, speedup

# The least that any segmenter must do: decode the image, and write an image of the labels.
FLOOR = """
import sys
import numpy as np
from PIL import Image
values = np.asarray(Image.open(sys.argv[1]))
labels = Image.fromarray(np.load(sys.argv[2]))
labels.putpalette(bytes(range(24)))
labels.save(sys.argv[3])
"""


def gray(files: list[Path], settings: Namespace) -> None:
    """segment on the first image beside multi-Otsu, and on it enlarged to 20 MP of 16 bits"""
    from skimage.filters import threshold_multiotsu

    out, deep, labels = (settings.scratch / name for name in ("out.png", "deep.png", "labels.npy"))
    image = Image.open(files[0]).convert("L")
    ours, theirs = [], []
    for _ in range(settings.repeat):
        ours.append(measure.run(measure.IMGQUANT, "segment", files[0], "-k", 5, "-qf", "-o", out))
        start = time.perf_counter()
        threshold_multiotsu(np.asarray(image), 5)
        theirs.append(Cost(time.perf_counter() - start, 0))
    print(
        f"K = 5: {median(ours).seconds:.2f} s, multi-Otsu {median(theirs).seconds:.2f} s,",
        f"{speedup(ours, theirs):.1f}x",
    )

    values = np.asarray(image.convert("F").resize((5164, 3873), Image.Resampling.BICUBIC)) * 257
    values += np.random.default_rng(0).normal(0, 100, values.shape)
    Image.fromarray(values.clip(0, 65535).astype(np.uint16)).save(deep)
    segment = [measure.IMGQUANT, "segment", deep, "-k", 8, "-qf", "-o", out]
    measure.run(*segment)
    np.save(labels, np.asarray(Image.open(out)))
    costs = race(
        {"ours": segment, "floor": [sys.executable, "-c", FLOOR, deep, labels, out]},
        settings.repeat,
    )
    ratio = speedup(costs["floor"], costs["ours"])
    print(
        f"20 MP, K = 8: {median(costs['ours']).seconds:.2f} s,",
        f"{ratio:.2f} times decoding and writing",
    )


def uneven(files: list[Path], settings: Namespace) -> None:
    """--smooth and --flat-field on the tests' phantoms beside scikit-image, and at 20 megapixels"""
    from skimage import filters

    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from phantoms import LAYOUTS, LIGHTS, phantom

    cases = [
        ("even", 400, {"smooth": 1.2}),
        *((light, 60, {"flat_field": True}) for light in LIGHTS),
    ]
    for light, noise, options in cases:
        shares = []
        for layout, seed in product(LAYOUTS, range(10, 13)):
            image, truth = phantom(layout, light, noise, seed)
            k = int(truth.max()) + 1
            filtered = filters.gaussian(image, 1.2), filters.median(image, np.ones((5, 5)))
            theirs = [
                np.digitize(each, filters.threshold_multiotsu(each / 1, k)) for each in filtered
            ]
            ours = imgquant.segment(image, k, **options).labels
            shares.append([np.mean(each == truth) for each in (ours, *theirs)])
        right = "ours {:.1%}; multi-Otsu after a Gaussian {:.1%}, after a median {:.1%}"
        print(f"{light}, {options}, the worst layout:", right.format(*np.min(shares, axis=0)))
    tiled = np.tile(phantom("grains", noise=150)[0], (13, 13)) * np.linspace(1, 0.5, 5200)
    Image.fromarray(tiled.astype(np.uint16)).save(large := settings.scratch / "large.png")
    plain = [measure.IMGQUANT, "segment", large, "-qf"]
    options = {
        "plain": plain,
        "--smooth": [*plain, "--smooth", 1.2],
        "--flat-field": [*plain, "--flat-field"],
    }
    costs = measure.race(options, settings.repeat)
    for name in list(options)[1:]:
        print(f"{name} at 20 MP: {measure.speedup(costs['plain'], costs[name]):.2f} of a plain run")
