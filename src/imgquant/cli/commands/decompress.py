"""`imgquant decompress` and `imgquant info`."""

from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import FileKind, Naming
from imgquant.cli.command import Usage, command
from imgquant.cli.images import naming_by_input
from imgquant.cli.launch import launch, output_formats
from imgquant.formats.marks import is_our_image
from imgquant.formats.registry import BARE_FORMATS, PICTURE_FORMAT
from imgquant.formats.signatures import is_iqz
from imgquant.options import names_in
from imgquant.rules import GivenOptions
lazy from imgquant.cli.work.decompressing import decompress_input, describe_input

READING = {"Inputs": ["max_pixels"], "Running": names_in(options.RunOptions)}
DECOMPRESS_USAGE = Usage(
    sections={"Outputs": names_in(options.WriteImageOptions), **READING},
    everyday=["output", "out_dir", "format", "force", "json", "quiet"],
    examples=["photo-k16.iqz", "archive/ -d out/ --format webp"],
)
INFO_USAGE = Usage(sections=READING, everyday=["json", "csv"], examples=["photo-k16.iqz --json"])
COLUMNS = ("width", "height", "frames", "colors", "version", "method")
IQZ_FILES = FileKind(is_iqz, is_our_image, BARE_FORMATS)


@command(DECOMPRESS_USAGE)
def decompress(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Turn .iqz files back into images.

    Writes photo-k16.png for photo-k16.iqz: the very PNG that compress writes.
    """
    reading = configuring.read_settings(given)
    naming = naming_by_input(given, Naming("", output_formats(given, (PICTURE_FORMAT,))), reading)
    with launch(inputs, given, IQZ_FILES, COLUMNS, naming) as batch:
        return batch.run(partial(decompress_input, reading.max_pixels))


@command(INFO_USAGE)
def info(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Verify .iqz files and print their header and palette."""
    with launch(inputs, given, IQZ_FILES, COLUMNS) as batch:
        return batch.run(partial(describe_input, configuring.read_settings(given).max_pixels))
