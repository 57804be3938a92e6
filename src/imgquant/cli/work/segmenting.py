"""The work of `imgquant segment` on one input."""

from dataclasses import replace
from typing import Any, NamedTuple

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.launch import PLOT, SAVED_FIT
from imgquant.cli.work.common import file_facts, frame_fact, opened
from imgquant.formats.encoding import encode_all
from imgquant.formats.png.encode import encode_mask
from imgquant.notation import counted, digits_for
from imgquant.results import Segmentation, encode_class_fit
from imgquant.segmentation.pipeline import segment_frames
from imgquant.settings import ReadSettings, SegmentSettings
lazy from imgquant.plots import plot_segmentation

MOST_THRESHOLDS_SHOWN = 7


class Segmenting(NamedTuple):
    """What is the same for every input of a run."""

    reading: ReadSettings
    settings: SegmentSettings
    mask_endings: tuple[str, ...]  # These name the mask of each label, if masks are asked for.
    tint: bool
    raw_labels: bool
    plot: bool
    save_fit: bool


def segment_input(work: Segmenting, source: Input) -> Product:
    files = {}
    with opened(source, work.reading) as frames:
        result = segment_frames(frames, work.settings)
        if work.plot:
            files[PLOT.ending] = plot_segmentation(frames, work.settings, result)
    shown = replace(result.tinted() if work.tint else result, raw_labels=work.raw_labels)
    files |= encode_all(shown, source.formats)
    for label, ending in enumerate(work.mask_endings[: result.classes]):
        files[ending] = encode_mask(result.mask_image(label))
    if work.save_fit:
        files[SAVED_FIT] = encode_class_fit(result.fit)
    facts = _facts(result) | frame_fact(work.reading)
    return Product(
        files=files,
        facts=facts,
        lines=_lines(result),
        notes=result.notes,
        trace=result.trace,
        rows=_rows(result, facts),
        file_facts=file_facts(shown, source.formats),
    )


def _rows(result: Segmentation, facts: dict[str, Any]) -> list[dict[str, Any]]:
    """A row of `--csv` for each frame and class."""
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


def _facts(result: Segmentation) -> dict[str, Any]:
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


def _lines(result: Segmentation) -> list[str]:
    digits = digits_for((end for ends in result.ranges if ends for end in ends), least=7)
    lines = [result.summary()]
    if result.thresholds and len(result.thresholds) <= MOST_THRESHOLDS_SHOWN:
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
