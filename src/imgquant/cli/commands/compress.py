"""`imgquant compress`."""

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Naming
from imgquant.cli.batch.work import Input, Product
from imgquant.cli.command import PATH, command
from imgquant.cli.images import (
    IMAGES,
    file_facts,
    frame_fact,
    image_facts,
    naming_by_pages,
    opened,
    survey_of,
    timing_facts,
)
from imgquant.cli.launch import PLOT, launch, output_formats, plots
from imgquant.files import Piped
from imgquant.formats.registry import USUAL_FORMATS
from imgquant.settings import Compression, Reading

if TYPE_CHECKING:
    from imgquant.formats.encoder import Encoder
    from imgquant.model import Picture
    from imgquant.results import Quantized

SECTIONS = {
    "Options": [
        flags.k("--colors", "Colors, from 1 to 256.  [default: 16; with a target, up to 256]"),
        flags.dither,
        flags.value("--quality", "0..100", "Find the smallest output that looks this good.", float),
        flags.value("--max-bytes", "SIZE", "Find the best output that fits, as in 40kB."),
        flags.value("--min-psnr", "DB", "Reach this PSNR in few bytes, without streaks.", float),
    ],
    "Outputs": [
        *flags.writing_images,
        flags.switch("--skip-if-unmet", "Skip an input whose target cannot be met."),
        flags.switch("--in-place", "Replace each PNG input by its result."),
        flags.switch("--strip", "With --in-place, remove text, XMP and EXIF."),
        flags.switch("--plot", "Also draw the result beside the original."),
    ],
    "The palette": [
        flags.value(
            "--palette", "FILE", "Use these colors: a file, an image, or black,white.", PATH
        ),
        flags.value(
            "--device-palette", "FILE", "Write these colors in the place of --palette's.", PATH
        ),
        flags.switch("--shared-palette", "Fit one palette to all inputs."),
        flags.keep,
        flags.bits,
        flags.space,
        flags.dither_strength,
    ],
    "Before the palette": [flags.resize, flags.fit, flags.alpha_threshold, flags.background],
    "Inputs": flags.reading,
    "Running": flags.running,
    "Clustering": flags.method,
}
COLUMNS = ("width", "height", "frames", "colors", "mse", "psnr", "quality", "input_bytes")
EXAMPLES = """
    compress photo.png -k 16
    compress photo.png -k 64 --dither auto
    compress photo.png --quality 80
    compress photo.png --max-bytes 40kB --format png
    compress site/ -k 256 --format png --suffix '' -d out/ --json
"""


@command(SECTIONS, EXAMPLES)
def compress(given: Options) -> int:
    """Reduce images to K colors.

    Writes photo-k16.png, an indexed PNG, and photo-k16.iqz, the same picture in fewer bytes.
    """
    formats = output_formats(given, ("png",) if "in_place" in given else USUAL_FORMATS)
    reading, settings = options.reading(given), options.compression(given, formats=formats)
    naming = Naming(_suffix(settings), formats, plots(given))

    with launch(
        given,
        IMAGES,
        COLUMNS,
        naming_by_pages(given, naming, reading),
        also_read=["palette", "device_palette"],
    ) as batch:
        if "shared_palette" in given:
            from imgquant.quantization.pipeline import share_palette

            if shared := share_palette(survey_of(batch, reading), settings):
                fitted, settings = shared
                batch.reporter.trace(fitted.trace)
        plot = "plot" in given
        if "in_place" in given:
            from imgquant.cli.commands.in_place import replace_png

            return batch.finish(partial(replace_png, reading, settings, plot, "strip" in given))
        return batch.finish(partial(_work, reading, settings, plot))


def _suffix(settings: Compression) -> str:
    targets = settings.targets
    if targets is None:
        fitting = settings.fitting
        return f"-k{fitting.k if fitting.given is None else min(fitting.k, len(fitting.given))}"
    return "-fit" if targets.quality is None else f"-q{targets.quality:g}"


def _work(reading: Reading, settings: Compression, plot: bool, source: Input) -> Product:
    from imgquant.formats.encoder import Encoding
    from imgquant.quantization.pipeline import Quantizer

    with opened(source, reading) as frames:
        quantizer = Quantizer(frames, settings)
        encoder = quantizer.run(Encoding(source.formats))
        original = next(iter(quantizer.scene.pictures)) if plot else None
    del quantizer  # frees the pixels before the files are made
    product = product_of(encoder, settings, source, original)
    return product._replace(facts={**product.facts, **frame_fact(reading)})


def product_of(
    encoder: "Encoder[Quantized]", settings: Compression, source: Input, original: "Picture | None"
) -> Product:
    """The files of a result, with a plot if there is an original, and what to say about it."""
    result, files, file = encoder.image, encoder.files(), source.file
    input_bytes = len(file.data) if isinstance(file, Piped) else os.path.getsize(file)
    if original:
        from imgquant.plots import plot_compression

        sizes = {name: len(data) for name, data in files.items()}
        files[PLOT.ending] = plot_compression(
            original, replace(result, indices=result.frames[0]), input_bytes, sizes
        )
    of_files = file_facts(encoder)
    facts = image_facts(result) | timing_facts(encoder.as_written(source.formats[0]))
    facts |= {
        "mse": result.mse,
        "psnr": result.psnr,
        "lossless": result.lossless,
        "input_bytes": input_bytes,
    }
    if settings.targets and settings.targets.quality is not None:
        facts["quality"] = result.quality
    trace = result.trace if settings.fitting.given is None else None
    return Product(files, facts, [result.summary()], result.notes, trace, file_facts=of_files)
