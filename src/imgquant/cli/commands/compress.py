"""`imgquant compress`."""

from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import Naming
from imgquant.cli.command import Usage, command
from imgquant.cli.images import IMAGES, map_inputs_of, naming_by_input
from imgquant.cli.launch import launch, output_formats, plots
from imgquant.formats.registry import DEFAULT_FORMATS, PICTURE_FORMAT
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import QuantizeSettings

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
        *("k", "dither", "quality", "max_bytes", "palette", "resize"),
        *("output", "out_dir", "format", "in_place", "force", "json"),
    ],
    examples=[
        "photo.png -k 16",
        "photo.png -k 64 --dither auto",
        "photo.png --max-bytes 40kB --format png",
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
    formats = output_formats(given, (PICTURE_FORMAT,) if "in_place" in given else DEFAULT_FORMATS)
    reading = configuring.read_settings(given)
    settings = configuring.quantize_settings(given, formats)
    naming = naming_by_input(given, Naming(_suffix(settings), formats, plots(given)), reading)

    with launch(inputs, given, IMAGES, COLUMNS, naming, ["palette", "device_palette"]) as batch:
        from imgquant.cli.work.compressing import Compressing, compress_input

        work = Compressing(reading, settings, plot="plot" in given)
        if "shared_palette" in given:
            from imgquant.quantization.sharing import share_palette

            if shared := share_palette(map_inputs_of(batch, reading), settings):
                batch.reporter.trace(shared.fitted.trace)
                work = work._replace(settings=shared.settings, spans=shared.spans)
        if "in_place" in given:
            from imgquant.cli.work.in_place import replace_input

            return batch.run(partial(replace_input, work, "strip" in given))
        return batch.run(partial(compress_input, work))


def _suffix(settings: QuantizeSettings) -> str:
    if settings.has_target:
        return "-fit" if settings.quality is None else f"-q{settings.quality:g}"
    return f"-k{min(settings.k, len(settings.palette)) if settings.palette else settings.k}"
