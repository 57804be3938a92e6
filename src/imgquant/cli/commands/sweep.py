"""`imgquant sweep`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Files, Naming
from imgquant.cli.batch.work import Input, Product, Work
from imgquant.cli.command import command
from imgquant.cli.commands.cluster import TABLES, is_table, table_notes
from imgquant.cli.images import IMAGES, opened
from imgquant.cli.launch import launch, output_formats
from imgquant.errors import option
from imgquant.formats.signatures import ARRAYS, kind_of_file
from imgquant.settings import ELBOW_CLUSTERS, Classing, Compression, Method, Reading, TableReading

if TYPE_CHECKING:
    from imgquant.results import ElbowPoint

FOR_COLORS = [flags.dither, flags.dither_strength, flags.bits, flags.background, flags.space]
SECTIONS = {
    "Options": [
        flags.switch("--segment", "Try numbers of classes on an image, not numbers of colors."),
        flags.k("--most", f"The most classes or clusters.  [default: {ELBOW_CLUSTERS}]"),
    ],
    "Outputs": [flags.switch("--plot", "Write photo-sweep.png, with the curve."), *flags.writing],
    "Colors": FOR_COLORS,
    "Classes and clusters": [*flags.measuring, flags.standardize, *flags.table_reading],
    "Inputs": flags.reading,
    "Running": flags.running,
    "Clustering": flags.method,
}
EXAMPLES = """
    sweep photo.png --plot
    sweep gray.png --segment
    sweep points.csv --standardize --plot
"""
COLOR_COLUMNS = ("colors", "psnr", "png_bytes", "iqz_bytes")
ELBOW_COLUMNS = ("k", "sse", "explained")


@command(SECTIONS, EXAMPLES)
def sweep(given: Options) -> int:
    """Help to choose K.

    For an image, prints PSNR and file sizes for 2, 4 ... 256 colors. For a table, or with
    --segment, prints the squared error and the variance explained for each K.
    """
    if "plot" not in given:
        writing = ["output", "out_dir", "suffix", "force", "skip_existing", "update", "check"]
        given.refuse(writing, f"a sweep without {option('plot')}, which writes nothing")
    files, columns, work = _choose(given)
    naming = Naming("-sweep", output_formats(given, ("png",), ("png",)))
    with launch(given, files, columns, (lambda _: naming) if "plot" in given else None) as batch:
        return batch.finish(work)


def _choose(given: Options) -> tuple[Files, tuple[str, ...], Work]:
    """What is swept, which the first input tells."""
    first = given["inputs"][0]
    for_colors, for_classes, for_tables = (
        [str(each.name) for each in some]
        for some in (FOR_COLORS, flags.measuring, flags.table_reading)
    )
    if "segment" in given:
        given.refuse([*for_colors, *for_tables], option("segment"))
        reading = options.reading(given, bands=True)
        classing = options.classing(given, ELBOW_CLUSTERS)
        return IMAGES, ELBOW_COLUMNS, partial(_sweep_classes, reading, classing)
    if given.has_any(for_tables) or (is_table(first) and kind_of_file(first) in (None, *ARRAYS)):
        given.refuse([*for_colors, *for_classes, "frame"], "a table")
        most, table = given.get("k", ELBOW_CLUSTERS), options.table_reading(given)
        work = partial(_sweep_clusters, table, options.method(given), most, "standardize" in given)
        return TABLES, ELBOW_COLUMNS, work
    given.refuse(["k", "standardize", *for_classes], f"colors; add {option('segment')}")
    return (
        IMAGES,
        COLOR_COLUMNS,
        partial(_sweep_colors, options.reading(given), options.compression(given)),
    )


def _sweep_classes(reading: Reading, settings: Classing, source: Input) -> Product:
    from imgquant.segmentation.pipeline import Segmenter

    with opened(source, reading) as frames:
        segmenter = Segmenter(frames, settings)
        return _elbow(list(segmenter.elbow()), "classes", segmenter.first.notes, source)


def _sweep_clusters(
    reading: TableReading, method: Method, most: int, standardize: bool, source: Input
) -> Product:
    from imgquant.clustering.kmeans import cluster_points
    from imgquant.formats.tables.points import read_points
    from imgquant.results import ElbowPoint

    table, points = read_points(source.file, reading), []
    for k in range(1, most + 1):
        fit = cluster_points(table.points, k, method, standardize=standardize, at_most=True)
        if len(fit.centers) < k:
            break
        points.append(ElbowPoint(k, fit.sse, fit.explained))
    return _elbow(
        points, f"clusters of {', '.join(table.used)}", table_notes(table, standardize), source
    )


def _elbow(points: "list[ElbowPoint]", title: str, notes: Sequence[str], source: Input) -> Product:
    files = {}
    if source.formats:
        from imgquant.plots import plot_elbow

        files["png"] = plot_elbow(points)
    lines = [title, f"{'K':>3} {'squared error':>16} {'explained':>10}"]
    lines += [f"{k:3} {sse:16.9g} {explained or 0:10.1%}" for k, sse, explained in points]
    rows = [point._asdict() for point in points]
    return Product(files, {"points": rows}, lines, notes, rows=rows)


def _sweep_colors(reading: Reading, settings: Compression, source: Input) -> Product:
    from imgquant.quantization.pipeline import Quantizer

    plot = bool(source.formats)
    if plot:
        from imgquant.plots import plot_sweep, thumbnail
    points, pictures, steps, table = [], [], [], []
    with opened(source, reading) as frames:
        for point, result in Quantizer(frames, settings).sweep():
            points.append(point)
            sizes = f"{point.png_bytes:11,} {point.iqz_bytes:11,}"
            table.append(f"{point.colors:6} {result.fidelity():>9} {sizes}")
            steps += list(result.trace)
            if plot:
                pictures.append(thumbnail(result))
    lines = [
        f"{result.width}x{result.height}",
        f"{'colors':>6} {'PSNR':>9} {'PNG':>11} {'.iqz':>11}",
        *table,
    ]
    files = {"png": plot_sweep(points, pictures)} if plot else {}
    rows = [point._asdict() for point in points]
    return Product(files, {"points": rows}, lines, result.notes, steps, rows)
