"""`imgquant segment`."""

from functools import partial
from typing import Any

import click

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.errors import OptionError
from imgquant.notation import FORMATS
from imgquant.options import SegmentOptions


@shared.command(
    shared.k("Classes, from 1 to 256.  [default: 3]"),
    shared.switch("--gray", help="Segment a color image by its luma."),
    click.option(
        "--thresholds",
        metavar="LIST",
        help="Apply these, as in 410,900: each is the highest value of the class below it.",
    ),
    shared.switch("--shared-thresholds", help="Fit one set of thresholds to all inputs."),
    shared.switch("--masks", help="Also write a black-and-white PNG for each class."),
    shared.switch("--tint", help="Show classes in distinct colors, not as their means."),
    shared.switch("--raw-labels", help="Write the labels as a plain gray image."),
    shared.method,
    shared.reading,
    shared.writing_images,
    shared.plot("Also draw the image, its labels and its histogram."),
    shared.running,
    examples="""
        segment gray.png -k 3
        segment scans/ -k 2 --shared-thresholds --masks -d out/ --json
    """,
)
def segment(given: dict[str, Any]) -> int:
    """Split images into K classes, from dark to bright.

    Gray images get the optimal classes, in their own units. Writes gray-seg3.png, whose
    indices are the labels and whose palette holds the class means.
    """
    request, options = shared.build(Request, given), shared.build(SegmentOptions, given)
    formats = request.formats(("png",), FORMATS)
    if given["tint"] and given["raw_labels"]:
        raise OptionError("--tint cannot be used with --raw-labels, which has no colors")

    from imgquant.batch import work
    from imgquant.batch.discover import is_image
    from imgquant.batch.plan import Naming
    from imgquant.cli.launch import launch
    from imgquant.imaging.classes import find_thresholds
    from imgquant.imaging.histogram import pool
    from imgquant.pipeline.segmenting import count_levels

    masks = tuple(f"mask{label}" for label in range(options.classes if given["masks"] else 0))
    naming = Naming(f"-seg{options.classes}", formats, masks + ("plot",) * request.plot)
    with launch(request, is_image, naming) as batch:
        levels = pool(batch.survey(count_levels, options)) if options.shared_thresholds else None
        found = levels and find_thresholds(levels, options.classes, options)
        looks = {name: given[name] for name in ("masks", "tint", "raw_labels", "plot")}
        return batch.finish(partial(work.segment, formats=formats, shared=found, **looks), options)
