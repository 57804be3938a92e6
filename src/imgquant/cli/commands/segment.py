"""`imgquant segment`."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Extra, Naming
from imgquant.cli.batch.work import Input, Product
from imgquant.cli.command import command
from imgquant.cli.images import IMAGES, file_facts, frame_fact, naming_by_pages, opened, survey_of
from imgquant.cli.launch import PLOT, launch, output_formats, plots
from imgquant.notation import counted, digits_for
from imgquant.settings import MAX_COLORS, Classing, Reading

if TYPE_CHECKING:
    from imgquant.results import Segmentation
    from imgquant.segmentation.thresholds import Thresholds

SECTIONS = {
    "Options": [
        flags.k("--classes", "Classes, from 1 to 256.  [default: 3]"),
        *flags.measuring,
        flags.standardize,
        flags.value(
            "--thresholds",
            "LIST",
            "Apply these, as in 410,900: each is the highest value of the class below it.",
        ),
        flags.switch("--shared-thresholds", "Fit one set of thresholds to all inputs."),
    ],
    "Outputs": [
        flags.switch("--masks", "Also write a black-and-white PNG for each class."),
        flags.switch("--tint", "Show classes in distinct colors, not as their means."),
        flags.switch("--raw-labels", "Write the labels as a plain gray image."),
        flags.switch("--plot", "Also draw the image, its labels and its histogram."),
        *flags.writing_images,
    ],
    "Inputs": flags.reading,
    "Running": flags.running,
    "Clustering": flags.method,
}
COLUMNS = ("frame", "class", "mean", "count", "share", "area", "unit", "threshold", "explained")
EXAMPLES = """
    segment page.png -k 2 --flat-field --smooth 1
    segment gray.png -k 3
    segment scans/ -k 2 --shared-thresholds --masks -d out/ --json
"""
MASKS = tuple(f"-mask{label}.png" for label in range(MAX_COLORS))
MOST_CUTS_SHOWN = 7


class Showing(NamedTuple):
    """The forms in which labels are written."""

    masks: bool = False
    tint: bool = False
    raw_labels: bool = False
    plot: bool = False


@command(SECTIONS, EXAMPLES)
def segment(given: Options) -> int:
    """Split images into K classes, from dark to bright.

    Gray images get the optimal classes, in their own units. Writes gray-seg3.png, whose
    indices are the labels and whose palette holds the class means.
    """
    reading, settings = options.reading(given, bands=True), options.classing(given)
    showing = Showing(**given.only(Showing._fields))
    masks = MASKS if showing.masks else ()
    # An image with few levels has fewer classes than were asked for.
    extras = [Extra(ending, optional=ending != MASKS[0]) for ending in masks[: settings.k]]
    formats = output_formats(given, ("png",))
    naming = Naming(f"-seg{settings.k}", formats, (*extras, *plots(given)), relatives=masks)

    with launch(given, IMAGES, COLUMNS, naming_by_pages(given, naming, reading), ["mask"]) as batch:
        shared = None
        if "shared_thresholds" in given:
            from imgquant.segmentation.pipeline import share_thresholds

            shared = share_thresholds(survey_of(batch, reading), settings)
        return batch.finish(partial(_work, reading, settings, shared, showing))


def _work(
    reading: Reading,
    settings: Classing,
    shared: "Thresholds | None",
    showing: Showing,
    source: Input,
) -> Product:
    from imgquant.formats.encoder import (
        Encoder,
        Encoding,
        as_gray_levels,
        encode_levels,
        encode_mask,
    )
    from imgquant.segmentation.pipeline import Segmenter

    with opened(source, reading) as frames:
        segmenter = Segmenter(frames, settings)
        result = segmenter.segment(settings.k, shared)
    shown = result.tinted() if showing.tint else result
    encoder = Encoder(
        as_gray_levels(result) if showing.raw_labels else shown, Encoding(source.formats)
    )
    if showing.raw_labels:
        files = {name: encode_levels(result, name) for name in source.formats}
    else:
        files = encoder.files()
    for label in range(result.classes if showing.masks else 0):
        files[MASKS[label]] = encode_mask(result, label)
    if showing.plot:
        from imgquant.plots import plot_segmentation

        files[PLOT.ending] = plot_segmentation(segmenter.first, result)
    facts = _facts(result) | frame_fact(reading)
    rows = _rows(result, facts)
    return Product(
        files,
        facts,
        _lines(result),
        result.notes,
        result.trace,
        rows,
        file_facts=file_facts(encoder),
    )


def _rows(result: "Segmentation", facts: dict[str, Any]) -> list[dict[str, Any]]:
    """One for each frame and class."""
    area = result.calibration and result.calibration.pixel_area
    thresholds = dict(enumerate(facts.get("thresholds", ())))
    frames = zip(result.frame_counts.tolist(), result.frame_means, strict=True)
    return [
        {
            "frame": frame,
            "class": label,
            "mean": means[label].tolist() if count else None,
            "count": count,
            "share": count / max(1, sum(counts)),
            "area": area and count * area,
            "unit": area and f"{result.unit}²",
            "threshold": thresholds.get(label),
        }
        for frame, (counts, means) in enumerate(frames, facts.get("frame", 0))
        for label, count in enumerate(counts)
    ]


def _facts(result: "Segmentation") -> dict[str, Any]:
    means = zip(result.means, result.counts, strict=True)
    facts = {
        "classes": result.classes,
        "means": [mean.tolist() if count else None for mean, count in means],
        "counts": result.counts.tolist(),
        "shares": result.shares.tolist(),
        "sse": result.sse,
        "explained": result.explained,
        "exact": result.exact,
    }
    if result.frame_count > 1:
        facts |= {"frames": result.frame_count, "frame_counts": result.frame_counts.tolist()}
    if result.areas is not None:
        facts |= {"areas": result.areas.tolist(), "unit": result.unit}
    if result.thresholds is not None:
        facts["thresholds"] = [_whole_if_it_is(cut) for cut in result.thresholds]
    return facts


def _whole_if_it_is(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 2**63 else number


def _lines(result: "Segmentation") -> list[str]:
    digits = digits_for((end for ends in result.ranges if ends for end in ends), least=7)
    lines = [result.summary()]
    if result.thresholds and len(result.thresholds) <= MOST_CUTS_SHOWN:
        lines[0] += f", split at {', '.join(f'{cut:.{digits}g}' for cut in result.thresholds)}"
    if result.explained is not None:
        lines[0] += f", explaining {result.explained:.1%}"
    for label, (mean, share) in enumerate(zip(result.means, result.shares, strict=True)):
        span = ""
        if result.ranges and (ends := result.ranges[label]):
            span = f"{ends[0]:.{digits}g} to {ends[1]:.{digits}g}, "
        text = ", ".join(f"{value:.{digits - 1}g}" for value in mean.ravel())
        text = f"({text})" if mean.ndim else text
        area = "" if result.areas is None else f", {result.areas[label]:.6g} {result.unit}²"
        lines.append(
            f"{label}: {span}mean {text}, {share:.1%}{area}" if share else f"{label}: empty"
        )
    if result.colors > result.classes:
        left_out = counted(result.pixels - int(result.counts.sum()), "pixel")
        lines.append(f"{result.classes}: {left_out} left out")
    return lines
