"""`imgquant compress`."""

from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import Naming
from imgquant.cli.batch.request import STREAM
from imgquant.cli.command import Usage, command
from imgquant.cli.images import IMAGES, map_inputs_of, naming_by_input
from imgquant.cli.launch import launch, output_formats, plots
from imgquant.formats.registry import (
    DEFAULT_FORMATS,
    IN_PLACE_FORMATS,
    PICTURE_FORMAT,
    VIDEO_FORMAT,
)
from imgquant.formats.signatures import VIDEOS, kind_of_file, promised_kind
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import QuantizeSettings, ReadSettings
lazy from imgquant.cli.work.compressing import Compressing, compress_input
lazy from imgquant.cli.work.in_place import replace_input
lazy from imgquant.quantization.sharing import share_palette

USAGE = Usage(
    sections={
        "Colors": ["k", *names_in(options.ColorOptions)],
        "Targets": [*names_in(options.TargetOptions), "skip_if_unmet"],
        "Outputs": [*names_in(options.WriteImageOptions), "in_place", "strip", "plot"],
        "Given and shared palettes": [*names_in(options.GivenPaletteOptions), "shared_palette"],
        "Before the palette": names_in(options.PrepareOptions),
        "Inputs": names_in(options.ReadOptions),
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=[
        *("k", "dither", "quality", "max_bytes", "palette", "resize", "fps", "paper"),
        *("output", "out_dir", "in_place", "force"),
    ],
    examples=[
        "photo.png -k 16",
        "photo.png -k 64 --dither auto",
        "demo.mp4 --resize 640x --fps 12 --max-bytes 1MB -o demo.gif",
        "site/ --in-place --quality 80",
    ],
    wording={"k": "Colors, 1 to 256.  [default: 16, or as needed]"},
)
COLUMNS = ("width", "height", "frames", "colors", "mse", "psnr", "quality", "input_bytes")


@command(USAGE)
def compress(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Reduce images to K colors.

    Writes photo-k16.png, an indexed PNG, and photo-k16.iqz, the same picture in fewer bytes.
    """
    formats = output_formats(given, DEFAULT_FORMATS)
    reading = configuring.read_settings(given)
    settings = configuring.quantize_settings(given, formats)
    naming = partial(_naming, given, Naming(_suffix(settings), formats, plots(given)), reading)

    with launch(inputs, given, IMAGES, COLUMNS, naming, ["palette", "device_palette"]) as batch:
        streams = given.get("output") == (STREAM,) and "format" not in given
        work = Compressing(reading, settings, plot="plot" in given, chooses_format=streams)
        map_inputs = map_inputs_of(batch, reading)
        if "shared_palette" in given and (shared := share_palette(map_inputs, settings)):
            batch.reporter.trace(shared.fitted.trace)
            work = work._replace(settings=shared.settings, spans=shared.spans)
        if "in_place" in given:
            return batch.run(partial(replace_input, work, "strip" in given))
        return batch.run(partial(compress_input, work))


def _naming(given: GivenOptions, default: Naming, reading: ReadSettings, path: str) -> Naming:
    """The outputs of one input. In place it keeps its format, and a video becomes a GIF."""
    if "in_place" in given:
        own = (kind_of_file(path) or "").lower()
        return default._replace(formats=(own if own in IN_PLACE_FORMATS else PICTURE_FORMAT,))
    if not given.has_any(["format", "output"]) and promised_kind(path) in VIDEOS:
        return default._replace(formats=(VIDEO_FORMAT,))
    return naming_by_input(given, default, reading)(path)


def _suffix(settings: QuantizeSettings) -> str:
    if settings.has_target:
        return "-fit" if settings.quality is None else f"-q{settings.quality:g}"
    return f"-k{min(settings.k, len(settings.palette)) if settings.palette else settings.k}"
