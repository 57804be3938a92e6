"""`imgquant compress`."""

from functools import partial
from typing import Any

import click

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.errors import OptionError
from imgquant.notation import FORMATS
from imgquant.options import CompressOptions


@shared.command(
    shared.k("Colors, from 1 to 256.  [default: 16; with a target, up to 256]"),
    shared.space,
    shared.dithering,
    click.option(
        "--min-psnr", type=float, metavar="DB", help="Find the smallest output of this quality."
    ),
    click.option("--max-bytes", metavar="SIZE", help="Find the best output that fits, as in 40kB."),
    click.option(
        "--palette",
        type=click.Path(),
        metavar="FILE",
        help="Use these colors: .hex, .gpl, .json, .iqz or an image.",
    ),
    shared.keep,
    shared.switch("--shared-palette", help="Fit one palette to all inputs."),
    shared.bits,
    shared.background,
    shared.method,
    shared.reading,
    shared.writing_images,
    shared.switch("--skip-if-unmet", help="Skip an input whose target cannot be met."),
    shared.switch("--in-place", help="Replace each PNG input by its result."),
    shared.plot("Also draw the result beside the original."),
    shared.running,
    examples="""
        compress photo.png -k 16
        compress photo.png -k 64 --space oklab --dither auto
        compress photo.png --max-bytes 40kB --format png
        compress site/ -k 256 --format png --suffix '' -d out/ --json
    """,
)
def compress(given: dict[str, Any]) -> int:
    """Reduce images to K colors.

    Writes photo-k16.png, an indexed PNG, and photo-k16.iqz, the same picture in fewer bytes.
    """
    request = shared.build(Request, given)
    formats = request.formats(("png", "iqz"), FORMATS)
    options = shared.build(CompressOptions, given, formats=formats)
    if request.skip_if_unmet and not options.targeted:
        raise OptionError("--skip-if-unmet needs --min-psnr or --max-bytes")
    if request.in_place:
        options.refuse(["frame"], "--in-place, which would lose the other frames")
        if not (options.k or options.palette or options.targeted):
            raise OptionError(
                "--in-place loses detail for good, so it needs -k, --palette or a target"
            )

    from imgquant.batch import work
    from imgquant.batch.discover import is_image
    from imgquant.batch.plan import Naming
    from imgquant.cli.launch import launch
    from imgquant.imaging.histogram import pool
    from imgquant.pipeline.quantizing import count_colors, fit_colors

    k = options.colors
    if options.palette is not None:
        from imgquant.formats.palettes import read_palette

        options = options.using(read_palette(options.palette))
        k = len(options.palette)
    naming = Naming("-fit" if options.targeted else f"-k{k}", formats, ("plot",) * request.plot)
    with launch(request, is_image, naming, [given["palette"]]) as batch:
        if options.shared_palette and (colors := pool(batch.survey(count_colors, options))):
            from imgquant.cli.report import trace

            fitted = fit_colors(colors, options)
            trace(fitted.trace, request)
            options = options.using(fitted.entries)
        return batch.finish(
            partial(work.compress, plot=request.plot, in_place=request.in_place), options
        )
