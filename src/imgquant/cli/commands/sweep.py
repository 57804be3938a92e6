"""`imgquant sweep`."""

from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import FileKind, Naming
from imgquant.cli.batch.task import Work
from imgquant.cli.command import Usage, command
from imgquant.cli.commands.cluster import TABLES
from imgquant.cli.images import IMAGES
from imgquant.cli.launch import launch, output_formats
from imgquant.errors import option
from imgquant.formats.registry import PICTURE_FORMAT
from imgquant.formats.signatures import ARRAYS, is_table, kind_of_file
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import DEFAULT_ELBOW_K
lazy from imgquant.cli.work import sweeping

FOR_COLORS = names_in(options.ColorOptions, options.PrepareOptions)
FOR_CLASSES = names_in(options.MeasureOptions)
FOR_TABLES = names_in(options.TableOptions)
USAGE = Usage(
    sections={
        "What to try": ["segment", "k"],
        "Outputs": ["plot", *names_in(options.WriteOptions)],
        "Colors": FOR_COLORS,
        "Classes and clusters": [*FOR_CLASSES, "standardize", *FOR_TABLES],
        "Inputs": names_in(options.ReadOptions),
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=["segment", "k", "plot", "dither", "standardize", "out_dir", "json", "csv"],
    examples=["photo.png --plot", "gray.png --segment", "points.csv --standardize --plot"],
    k_flag="--most",
    wording={
        "k": f"The most classes or clusters.  [default: {DEFAULT_ELBOW_K}]",
        "plot": "Write photo-sweep.png, with the curve.",
    },
)
COLOR_COLUMNS = ("colors", "psnr", "png_bytes", "iqz_bytes")
ELBOW_COLUMNS = ("k", "sse", "explained")


@command(USAGE)
def sweep(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Help to choose K.

    For an image, prints PSNR and file sizes for 2, 4 ... 256 colors. For a table, or with
    --segment, prints the squared error and the variance explained for each K.
    """
    if "plot" not in given:
        writing = [name for name in names_in(options.WriteOptions) if name != "dry_run"]
        given.refuse(writing, f"a sweep without {option('plot')}, which writes nothing")
    kind, columns, work = _what_to_sweep(inputs[0], given)
    plot = Naming("-sweep", output_formats(given, [PICTURE_FORMAT], [PICTURE_FORMAT]))
    with launch(
        inputs, given, kind, columns, (lambda _: plot) if "plot" in given else None
    ) as batch:
        return batch.run(work)


def _what_to_sweep(first: str, given: GivenOptions) -> tuple[FileKind, tuple[str, ...], Work]:
    """Classes, clusters or colors, as the options and the first input tell."""
    if "segment" in given:
        given.refuse([*FOR_COLORS, *FOR_TABLES], option("segment"))
        reading = configuring.read_settings(given, bands=True)
        classes = configuring.segment_settings(given, DEFAULT_ELBOW_K)
        return IMAGES, ELBOW_COLUMNS, partial(sweeping.sweep_classes, reading, classes)
    if given.has_any(FOR_TABLES) or (is_table(first) and kind_of_file(first) in (None, *ARRAYS)):
        given.refuse([*FOR_COLORS, *FOR_CLASSES, "frame"], "a table")
        table, method = configuring.table_settings(given), configuring.method(given)
        most, standardize = given.get("k", DEFAULT_ELBOW_K), "standardize" in given
        work = partial(sweeping.sweep_clusters, table, method, most, standardize)
        return TABLES, ELBOW_COLUMNS, work
    given.refuse(["k", "standardize", *FOR_CLASSES], f"colors; add {option('segment')}")
    reading, colors = configuring.read_settings(given), configuring.quantize_settings(given)
    return IMAGES, COLOR_COLUMNS, partial(sweeping.sweep_colors, reading, colors)
