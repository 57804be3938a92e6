"""Each tuned constant earns its place: with a neutral value, something comes out worse."""

import ast
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from costs import looks, sizes, verdicts, work

import imgquant
from imgquant.clustering import kmeans
from imgquant.imaging import fitting

# The constant, its neutral value, and the cost that rises with that.
TUNED = [
    ("clustering.cloud.CLUMPS_PAY", 0, work.calls_for_a_small_image),
    ("clustering.cloud.MANY_CENTERS", 1000, work.distances_in_many_colors),
    ("clustering.coreset.CANDIDATES", 1, looks.error_of_a_colorful_image),
    ("clustering.coreset.GRID_DIMENSIONS", 0, work.distances_in_many_colors),
    ("clustering.coreset.SAMPLE_FACTOR", 0.1, looks.error_of_sampled_points),
    ("clustering.exact.BINS", 10**6, work.memory_for_many_values),
    ("clustering.exact.EXACT_VALUES", 10**9, work.memory_for_many_values),
    ("clustering.kmeans.BUDGETS", {"balanced": kmeans.BUDGETS["fast"]}, looks.error_of_points),
    ("clustering.kmeans.CONVERGE_POINTS", 10**9, work.distances_among_many_points),
    ("clustering.lloyd.MOMENTUM", 0, looks.error_of_a_colorful_image),
    ("clustering.lloyd.RELAX", 1, looks.error_of_a_colorful_image),
    ("clustering.nearest.BLOCK_SCORES", 10**9, work.memory_for_many_colors),
    ("clustering.nearest.CLUMP", 4096, work.distances_in_many_colors),
    ("clustering.nearest.FEW_CENTERS", 0, work.points_ranked_one_by_one),
    ("clustering.nearest.POINTS_EACH", (0, 1, 2), work.distances_in_many_colors),
    ("clustering.nearest.WINDOWS", (40, 40, 40), work.distances_in_a_colorful_image),
    ("clustering.search.GROWTH", 0, work.calls_for_many_colors),
    ("clustering.search.WORTHWHILE", 0, work.calls_for_points),
    ("commands.cluster.DOMINANT", 1, verdicts.a_dominant_column_passes),
    ("formats.deltas.BREAKS", 1, looks.bytes_of_scrolling_text),
    ("formats.deltas.SMALL_PIXELS", 0, sizes.gif_of_small_changes),
    ("formats.images.pictures.ALPHA_SHARE", -1, verdicts.a_fourth_band_passes_for_alpha),
    ("formats.iqz.columns.BYTES_PER_LANE", 0, sizes.iqz_of_a_smooth_image),
    ("formats.iqz.columns.MIN_PIXELS", 0, work.calls_to_encode_an_icon),
    ("formats.iqz.methods.QUICK_BITS", 0, sizes.iqz_of_two_colors),
    ("formats.png.ordering.WORTHWHILE", 2, sizes.iqz_of_gray_at_the_best_effort),
    ("formats.png.rows.BEST_LEVEL", 7, sizes.careful_png_of_a_screenshot),
    ("formats.png.tightest.CONTENDING", 1, sizes.careful_pngs_of_few_colors),
    ("formats.png.rows.DENSE", 0, sizes.png_of_slopes),
    ("formats.png.tightest.FEW_PIXELS", 10**9, work.bytes_deflated_slowly),
    ("formats.png.rows.HUGE_BYTES", 0, sizes.careful_png_of_a_screenshot),
    ("formats.png.rows.SAMPLES", 1, sizes.png_of_a_gray_photograph_with_a_band),
    ("formats.png.rows.SAMPLE_BYTES", 10**9, sizes.png_of_a_gray_photograph),
    ("formats.png.rows.SPARSE", 0, sizes.png_of_a_chart),
    ("formats.png.rows.SPARSE_LEVEL", 7, sizes.png_of_a_chart),
    ("formats.png.rows.TINY_BYTES", 0, sizes.careful_png_of_a_pattern),
    ("formats.png.rows.USUAL_LEVEL", 1, sizes.png_of_a_photograph),
    ("imaging.accents.DISTANCE", 1000, looks.accent_error),
    ("imaging.accents.GRAPHIC_SHARE", 2, looks.error_of_a_shaded_accent),
    ("imaging.accents.PIXELS", 1000, looks.accent_error),
    ("imaging.accents.RATIO", 1000, looks.accent_error),
    ("imaging.bands.FITTED_PIXELS", 10**9, work.distances_among_bands),
    ("imaging.blur.BLOCK", 1, work.calls_to_smooth),
    ("imaging.choosing.SAMPLE", 10**9, work.memory_to_choose_entries),
    ("imaging.crispness.DRAWN_SHARE", 0, work.pixels_mapped_for_a_quality),
    ("imaging.crispness.EDGE", 255, looks.specks_in_text),
    ("imaging.crispness.FILL_SHARE", 1, looks.specks_in_text),
    ("imaging.crispness.GENTLE", 0, looks.bands_in_a_gradient),
    ("imaging.crispness.REACH", 0, looks.bands_in_a_gradient),
    ("imaging.dithering.ANIMATION_PRICE", 0, looks.bytes_of_a_noisy_clip),
    ("imaging.dithering.ANIMATION_RATE", 0, sizes.gif_of_a_clip_in_few_colors),
    ("imaging.dithering.CARRIES", (1, 1, 1), looks.flaws_in_many_colors),
    ("imaging.dithering.COARSE", 1000, looks.tone_error_in_two_inks),
    ("imaging.dithering.COARSE_LIMIT", 45, looks.tone_error_in_two_inks),
    ("imaging.dithering.LIMIT", 1000, looks.worst_speck),
    ("imaging.dithering.LOYALTY", 0, looks.bytes_of_a_noisy_clip),
    ("imaging.dithering.NEAR", 0, looks.specks_in_fills),
    ("imaging.dithering.PIECE", 10**9, work.calls_for_a_strip),
    ("imaging.dithering.PROBES", 10**9, work.distances_in_a_coarse_palette),
    ("imaging.dithering.SPACINGS", (-3, -2, -1), looks.flaws_in_many_colors),
    ("imaging.dithering.STACK_PIXELS", 1, work.calls_for_a_clip),
    ("imaging.dithering.THIN", 0, work.calls_for_a_strip),
    ("imaging.evening.DARK", 0, looks.light_taken_for_a_border),
    ("imaging.evening.DIMMEST", 1e-06, looks.light_taken_for_a_border),
    ("imaging.evening.LIGHT_BINS", 4, looks.wrong_labels),
    ("imaging.evening.LIGHT_CLASSES", 256, looks.light_left_among_many_classes),
    ("imaging.evening.LIGHT_ROUNDS", 1, looks.wrong_labels),
    ("imaging.evening.LIGHT_SIDE", 10**9, work.memory_to_even_the_light),
    ("imaging.evening.LIGHT_SIGMA", 1, looks.wrong_labels),
    ("imaging.evening.REACH", 1, looks.gap_from_a_gaussian),
    ("imaging.evening.STRIP_ROWS", 1, work.calls_to_smooth),
    ("imaging.finders.CELLS_PER_SPACING", 1, looks.flaws_in_few_colors),
    ("imaging.finders.FILLED_SCORES", 0, work.calls_when_dithered),
    ("imaging.fitting.ACCENT_BOOST", 1, looks.accent_error),
    ("imaging.fitting.ACCENT_COST", 1000, looks.error_beside_a_gray_accent),
    ("imaging.fitting.ACCENT_ROUNDS", 1, looks.accent_error),
    ("imaging.fitting.BUDGETS", {"balanced": fitting.BUDGETS["fast"]}, looks.squared_error),
    ("imaging.fitting.FLAT_SHARE", 1, looks.error_of_a_fill),
    ("imaging.fitting.ICON_BUDGET", fitting.BUDGETS["balanced"], work.calls_for_an_icon),
    ("imaging.fitting.ICON_PIXELS", 0, work.calls_for_an_icon),
    ("imaging.fitting.STAND_INS", 10**9, work.distances_in_a_colorful_image),
    ("imaging.fitting.STAND_INS_EACH", 10**9, work.memory_for_many_colors),
    ("imaging.fitting.STAND_IN_STEPS", 0, looks.error_of_a_colorful_image),
    ("imaging.fitting.STOOD_FOR", 0, work.distances_in_many_colors),
    ("imaging.histogram.LARGE_PIXELS", 0, work.memory_for_a_small_image),
    ("imaging.histogram.POOLED_VALUES", 0, work.calls_to_count_frames),
    ("imaging.histogram.SORT_PIXELS", 1000, work.calls_for_a_photograph),
    ("imaging.mapper.FEW_ENTRIES", 0, looks.tone_error_in_two_inks),
    ("imaging.mapper.FEW_LANES", 0, work.distances_for_a_dithered_icon),
    ("imaging.mapper.GRAY_INK", 255, looks.inks_in_gray),
    ("imaging.mapper.GRAY_PIXEL", 0, looks.inks_in_a_tinted_gray),
    ("imaging.mapper.NORTH_PRICE", 0, looks.streaks),
    ("imaging.mapper.SOFT_LIMIT", 1000, looks.shadow_error),
    ("imaging.matching.MATCH_COLORS", 10**9, work.memory_for_a_given_palette),
    ("imaging.proxy.POOLED_TILES", 1, looks.flaws_of_a_clip),
    ("imaging.proxy.TILE", (128, 384), work.calls_when_dithered),
    ("imaging.proxy.TILES", 4, looks.flaws_in_many_colors),
    ("imaging.refining.CAREFUL_COLORS", 256, work.distances_when_dithered),
    ("imaging.refining.GRAIN", np.zeros(4, np.float32), looks.grain),
    ("imaging.refining.RADIUS", 0, looks.flaws_in_few_colors),
    ("imaging.refining.RARE", 0, work.distances_when_dithered),
    ("imaging.refining.ROUNDS", 1, looks.flaws_in_few_colors),
    ("imaging.refining.SIGMA", 0.1, looks.flaws_in_few_colors),
    ("imaging.refining.SKETCH_COLORS", 10**9, work.distances_when_dithered),
    ("imaging.refining.SOLVER_STEPS", 1, looks.flaws_in_few_colors),
    ("imaging.refining.STRESS", 0, looks.flaws_in_few_colors),
    ("imaging.refining.UNMIXED_GRAIN", 0, looks.shadow_error),
    ("imaging.separation.APART", 1, verdicts.coarse_noise_passes),
    ("imaging.separation.FEW", 0, verdicts.hot_pixels_pass),
    ("imaging.separation.LIKE_NOISE", 0, verdicts.coarse_noise_passes),
    ("imaging.separation.PATCHY", -1, verdicts.coarse_noise_passes),
    ("imaging.separation.SCATTERED", -1, verdicts.flat_noise_passes),
    ("imaging.spaces.ALPHA_WEIGHT", 1, looks.shadow_error),
    ("imaging.spaces.HUE_COLORS", (1, 2), looks.tint_of_grays),
    ("imaging.spaces.HUE_WEIGHTS", (1, 1), looks.tint_of_grays),
    ("imaging.ssimulacra.STRIP_PIXELS", 1, work.calls_to_score),
    ("imaging.ssimulacra.STRIP_ROWS", 1, work.calls_to_score_a_wide_image),
    ("imaging.subject.MOST_SHARE", 0, work.pixels_mapped_for_a_framed_subject),
    ("imaging.subject.WIDE_GAP", 10**6, work.pixels_mapped_for_a_framed_subject),
    ("imaging.tone.FLOAT_NOISE", 0, verdicts.whole_levels_as_floats_are_lossy),
    ("imaging.tone.NEARLY_BLACK", 0, verdicts.twelve_bits_stay_dark),
    ("imaging.tone.OUTLIER_SHARE", 0, verdicts.a_hot_pixel_decides_the_range),
    ("imaging.tone.OVERSHOOT", 0, verdicts.ringing_is_stretched),
    ("imaging.wavefront.LONGEST_RUN", 10**6, work.cells_when_dithered),
    ("imaging.wavefront.RUN_CELLS", 1, work.calls_when_dithered),
    ("pipeline.goals.BYTES_POWER", 0, work.pixels_mapped_for_a_quality),
    ("pipeline.goals.ERROR_POWER", 0, looks.error_where_nothing_scores),
    ("pipeline.goals.MOST_RATE", 0, looks.error_in_a_tiny_budget),
    ("pipeline.goals.MOST_PSNR_RATE", 100, looks.flaws_at_a_low_psnr),
    ("pipeline.preparing.HELD_PIXELS", 0, work.calls_for_a_clip),
    ("pipeline.scalar.FLATTEST", 1, work.pixels_mapped_for_a_psnr),
    ("pipeline.scalar.MOST_TRIES", 1, looks.bytes_at_a_psnr),
    ("pipeline.scalar.SLACK", 0.0001, work.pixels_mapped_for_a_psnr),
    ("pipeline.targets.BIT_DEPTHS", (), looks.flaws_in_a_budget),
    ("pipeline.targets.FIRST_COLORS", 1, work.pixels_mapped_for_a_psnr),
    ("pipeline.targets.LOOK_RATE", 0, looks.bytes_at_a_quality),
    ("pipeline.targets.MOST_PASSES", 1, looks.bytes_where_a_sample_misleads),
    ("pipeline.targets.PASSES", 1, looks.unused_budget),
    ("pipeline.targets.PSNR_CARRY", 0.001, looks.bytes_at_a_psnr),
    ("pipeline.targets.PSNR_RATE", 0, looks.bytes_at_a_psnr),
    ("pipeline.trials.SAMPLE_FRAMES", 1000, work.pixels_mapped_for_a_clip),
    ("pipeline.trials.TILE", (1000, 1000), work.pixels_mapped_for_a_large_image),
    ("pipeline.trials.TILES", (40, 60), work.pixels_mapped_for_a_large_image),
]
# The core's other numbers: definitions, published values, and bounds on rounding or the worst case.
FIXED = {
    "clustering.cloud": "LARGEST DOUBTFUL",
    "clustering.exact": "WIDEST VAST",
    "clustering.lloyd": "MAX_REFILLS",
    "clustering.zorder": "KEY_BITS",
    "imaging.choosing": "BARRED",
    "imaging.crispness": "BLOCK",
    "imaging.finders": "FORBIDDEN MOST_CELLS KNOWN",
    "imaging.adjusting": "PIXEL_ART_COLORS",
    "imaging.gamut": "TINTED TRUE_TONES SLICES SIDES COLORS_AT_ONCE",
    "imaging.histogram": "PENDING_VALUES SHARED_VALUES",
    "imaging.mapper": "FROM_WEST FROM_ABOVE SOFT GRAY",
    "imaging.metrics": "SEEN",
    "imaging.separation": "OF_NOISE",
    "imaging.spaces": "MID_GRAY LUMA OKLAB XYB LIGHT",
    "imaging.ssimulacra": "SMALLEST_SIDE SCALES SIGMA RADIUS STABILIZER PAGES AXES OFFSETS WEIGHTS",
    "imaging.wavefront": "MEMORY",
    "pipeline.goals": "SCORE_MARGIN UNMET",
    "pipeline.preparing": "WHITE HALF_OPAQUE",
    "pipeline.quantizing": "SWEEP_COLORS",
}

# These gain about 0.3% of the error, which is what separates us from scikit-learn.
SLIGHT = ("clustering.coreset.CANDIDATES", "clustering.lloyd.MOMENTUM")


@cache
def as_tuned(cost):
    return cost()


@pytest.mark.parametrize(("constant", "neutral", "cost"), TUNED, ids=[row[0] for row in TUNED])
def test_a_constant_beats_its_neutral_value(constant, neutral, cost, monkeypatch):
    tuned = as_tuned(cost)
    monkeypatch.setattr(f"imgquant.{constant}", neutral)
    assert tuned < (0.999 if constant in SLIGHT else 0.995) * cost()


def numeric_constants(path):
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Assign):
            values = [each.value for each in ast.walk(node.value) if isinstance(each, ast.Constant)]
            if any(isinstance(value, int | float) for value in values):
                yield from (
                    each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name)
                )


def test_every_number_of_the_core_is_tuned_or_fixed():
    package = Path(imgquant.__file__).parent
    found = {
        f"{part}.{path.stem}.{name}"
        for part in ("clustering", "imaging", "pipeline")
        for path in (package / part).glob("*.py")
        for name in numeric_constants(path)
    }
    fixed = {f"{module}.{name}" for module, names in FIXED.items() for name in names.split()}
    assert found - {row[0] for row in TUNED} == fixed
