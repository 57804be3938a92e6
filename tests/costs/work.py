"""How much work is done, counted in ways that do not depend on the machine."""

import operator
import sys
import tracemalloc
from unittest import mock

import numpy as np
from helpers import photo, ramp, score

import imgquant
from costs.inputs import CAT, CUP, GRAYS, clip, framed
from imgquant.clustering import nearest
from imgquant.clustering.exact import optimal_runs
from imgquant.formats.png import tightest
from imgquant.imaging.mapper import Mapper
from imgquant.pipeline.scene import Scene


def calls(function, *arguments, **options):
    """Calls of functions, on which the time of small arrays depends."""
    function(*arguments, **options)  # imports and caches
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        function(*arguments, **options)
    finally:
        sys.setprofile(None)
    return len(events)


def peak(function, *arguments, **options):
    """The most memory that is held at once."""
    tracemalloc.start()
    try:
        function(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def total(owner, name, weigh, run):
    """The sum of what `weigh` makes of the arguments of each call of a function, during a run."""
    original, weights = getattr(owner, name), []

    def counting(*arguments):
        weights.append(weigh(*arguments))
        return original(*arguments)

    with mock.patch.object(owner, name, counting):
        run()
    return sum(weights)


def distances(function, *arguments, **options):
    """Distances from a point to a center that k-means works out."""
    return total(nearest, "blocks", operator.mul, lambda: function(*arguments, **options))


def mapped(*arguments, **options):
    """Pixels that are given an entry in the search for a target."""
    return total(
        Scene,
        "apply",
        lambda scene, *_: scene.census.colors.counts.sum(),
        lambda: imgquant.quantize(*arguments, formats="png", **options),
    )


def distances_in_many_colors():
    return distances(imgquant.quantize, CUP, 256)


def distances_in_a_colorful_image():
    return distances(imgquant.quantize, photo(400, 500), 256)


def distances_when_dithered():
    return distances(imgquant.quantize, photo(300, 400), 128, dither="auto")


def distances_in_a_coarse_palette():
    return distances(imgquant.quantize, CUP, palette=GRAYS, dither="auto")


def distances_among_many_points():
    return distances(imgquant.kmeans, np.random.default_rng(0).random((30_000, 2)), 8)


def distances_among_bands():
    return distances(imgquant.segment, photo(700, 900).astype(np.uint16), 3)


def calls_for_an_icon():
    return calls(imgquant.quantize, photo(48, 48), 16)


def calls_for_a_small_image():
    return calls(imgquant.quantize, photo(70, 70), 64)


def calls_for_a_photograph():
    return calls(imgquant.quantize, CUP, 16)


def calls_for_many_colors():
    return calls(imgquant.quantize, CUP, 256)


def calls_for_points():
    return calls(imgquant.kmeans, np.random.default_rng(0).normal(size=(4000, 2)), 30)


def calls_when_dithered():
    return calls(imgquant.quantize, CUP, 16, dither="auto")


def distances_for_a_dithered_icon():
    return distances(imgquant.quantize, photo(48, 48), 16, dither="auto")


def calls_for_a_strip():
    return calls(imgquant.quantize, ramp(2, 6000), palette=GRAYS, dither="fs")


def calls_for_a_clip():
    return calls(imgquant.quantize, clip(), 16, dither="auto")


def calls_to_smooth():
    return calls(imgquant.segment, photo(300, 64)[..., 0], smooth=1)


def calls_to_score():
    return calls(score, image := photo(400, 64), imgquant.quantize(image))


def calls_to_score_a_wide_image():
    return calls(score, image := photo(64, 4000), imgquant.quantize(image))


def calls_to_count_frames():
    return calls(imgquant.quantize, clip(40, 8, 8), 2)


def calls_to_encode_an_icon():
    return calls(imgquant.quantize(photo(64, 64), 16).encode, "iqz")


def cells_when_dithered():
    """The mapper's, with those that lie outside the picture."""
    return total(
        Mapper,
        "_map_run",
        lambda _, colors, *__: colors.size,
        lambda: imgquant.quantize(photo(100, 100), palette=GRAYS, dither="fs"),
    )


def bytes_deflated_slowly():
    noise = np.random.default_rng(0).integers(0, 16, (1000, 1100), np.uint8)
    return total(tightest, "deflate_slowly", np.size, lambda: tightest.tightest_rows(noise, 4))


def pixels_mapped_for_a_quality():
    return mapped(CAT, quality=60)


def pixels_mapped_for_a_psnr():
    return sum(mapped(photo(), min_psnr=psnr) for psnr in (20, 23, 26))


def pixels_mapped_for_a_large_image():
    return mapped(photo(900, 1000), 16, min_psnr=19, dither="none")


def pixels_mapped_for_a_clip():
    return mapped(clip(60, 32, 32), min_psnr=25, dither="none")


def pixels_mapped_for_a_framed_subject():
    return mapped(framed(), min_psnr=25, dither="none")


def memory_for_many_values():
    values = np.sort(np.random.default_rng(0).normal(size=300_000))
    return peak(optimal_runs, values, np.ones(len(values)), 6)


def points_ranked_one_by_one():
    """Over a point's few scores, `argmin` is slower than passes over all points."""
    lifted, factors = np.ones((4, 1000)), np.ones((16, 4))
    by_passes = total(
        nearest,
        "_minima",
        lambda scores: scores.shape[1],
        lambda: nearest.lowest_scores(lifted, factors),
    )
    return 1000 - by_passes


def memory_for_many_colors():
    return peak(imgquant.quantize, photo(400, 500), 16)


def memory_for_a_given_palette():
    noise = np.random.default_rng(0).integers(0, 256, (800, 800, 3), np.uint8)
    return peak(imgquant.quantize, noise, palette=GRAYS, space="oklab")


def memory_to_choose_entries():
    return peak(imgquant.quantize, CUP, 4, palette=GRAYS)


def memory_for_a_small_image():
    return peak(imgquant.quantize, photo(), 4)


def memory_to_even_the_light():
    return peak(imgquant.segment, photo(900, 900)[..., 0], flat_field=True)
