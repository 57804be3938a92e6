"""`imgquant cluster`."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Extra, Files, Naming
from imgquant.cli.batch.work import Input, Product
from imgquant.cli.command import PATH, command
from imgquant.cli.launch import PLOT, launch, output_formats, plots
from imgquant.errors import echo, option
from imgquant.formats.marks import UNMARKED_FORMATS, is_our_image
from imgquant.formats.registry import LABEL_FORMATS
from imgquant.notation import counted, digits_for
from imgquant.settings import Method, TableReading

if TYPE_CHECKING:
    from imgquant.clustering.kmeans import Clustering
    from imgquant.formats.tables.fits import Centers
    from imgquant.formats.tables.text import Table

SECTIONS = {
    "Options": [
        flags.k("--clusters", "Clusters. Required, unless --centers gives them."),
        flags.standardize,
        flags.value(
            "--centers", "FILE", "Label by a saved fit, or iterate from a table's centers.", PATH
        ),
    ],
    "Outputs": [
        flags.switch("--append", "Write the input's rows, with the label as a last column."),
        flags.value(
            "--save-fit", "FILE", "Also write the centers, names and scaling as JSON.", PATH
        ),
        flags.switch("--plot", "Also draw the points by cluster."),
        *flags.writing,
    ],
    "Inputs": [*flags.table_reading, flags.variable, flags.exclude],
    "Running": flags.running,
    "Clustering": flags.method,
}
EXAMPLES = """
    cluster points.csv -k 3 --plot
    cluster new.csv --centers fit.json --append
    cluster points.mat --centers start.csv --max-iter 10 --trace
"""


COLUMNS = ("points", "dropped", "sizes", "sse", "explained", "iterations", "columns")
FIT = "fit"
DOMINANT = 0.95  # of the variance


def is_table(path: str) -> bool:
    return path.lower().endswith((".csv", ".tsv", ".txt", ".dat", ".npy", ".mat"))


def _is_ours(path: str) -> bool:
    from imgquant.formats.tables.fits import is_saved_fit
    from imgquant.formats.tables.labels import is_our_labels

    return is_our_labels(path) or is_saved_fit(path) or is_our_image(path)


TABLES = Files(is_table, _is_ours, UNMARKED_FORMATS, suffixes=r"-k\d+")


class Settings(NamedTuple):
    reading: TableReading
    k: int
    method: Method
    centers: "Centers | None"
    standardize: bool
    append: bool
    plot: bool


@command(SECTIONS, EXAMPLES)
def cluster(given: Options) -> int:
    """Run k-means on the rows of a table, an .npy or a .mat file.

    Writes points-k3.csv, with one label per row, and prints the centers.
    """
    formats = output_formats(given, ("csv",), LABEL_FORMATS)
    centers = None
    if "centers" in given:
        from imgquant.formats.tables.fits import read_centers

        centers = read_centers(given["centers"])
    k = options.clusters(given, centers and len(centers.points))
    reading, method = options.table_reading(given), options.method(given)
    if centers and centers.scale is not None:  # a saved fit is applied, and not run further
        method = method._replace(max_iter=given.get("max_iter", 0))
        reading = reading._replace(usual_names=centers.names)
    switches = (name in given for name in ("standardize", "append", "plot"))
    settings = Settings(reading, k, method, centers, *switches)
    fit = [Extra(FIT, path=given["save_fit"])] if "save_fit" in given else []
    naming = Naming(f"-k{k}", formats, (*plots(given), *fit))
    with launch(given, TABLES, COLUMNS, lambda _: naming, also_read=["centers"]) as batch:
        return batch.finish(partial(_work, settings))


def _work(settings: Settings, source: Input) -> Product:
    from imgquant.clustering.kmeans import cluster_points
    from imgquant.formats.tables.fits import encode_fit
    from imgquant.formats.tables.labels import encode_labels
    from imgquant.formats.tables.points import read_points

    table, centers = read_points(source.file, settings.reading), settings.centers
    centers = centers and centers.in_columns_of(table)
    result = cluster_points(
        table.points,
        settings.k,
        settings.method,
        start=centers and centers.points,
        standardize=settings.standardize,
        scale=centers and centers.scale,
    )
    files = {
        name: encode_labels(result.labels, table, name, settings.append) for name in source.formats
    }
    files[FIT] = encode_fit(result.centers, result.scale, table)
    if settings.plot:
        from imgquant.plots import plot_clusters

        files[PLOT.ending] = plot_clusters(table, result)
    facts = {
        "points": len(table.points),
        "dropped": sum(gap.kind == "missing" for gap in table.gaps),
        "centers": result.centers.tolist(),
        "sizes": result.sizes.tolist(),
        "sse": result.sse,
        "explained": result.explained,
        "iterations": result.iterations,
        "columns": table.used,
        "left_out": table.left_out,
    }
    notes = table_notes(table, scaled=settings.standardize or centers is not None)
    return Product(files, facts, _lines(table, result), notes, result.trace)


def table_notes(table: "Table", scaled: bool) -> list[str]:
    """What a user should know about rows without a label, and about the columns' scales."""
    notes = []
    for missing, what in (False, "empty row"), (True, "incomplete row"):
        if lines := [gap.line for gap in table.gaps if (gap.kind == "missing") == missing]:
            notes.append(f"{counted(len(lines), what)}, from line {lines[0]}, got no label")
    variances = table.points[:: len(table.points) // 10_000 + 1].var(axis=0)
    if not scaled and (variances > 0).sum() > 1 and variances.max() > DOMINANT * variances.sum():
        name, share = echo(table.used[variances.argmax()]), variances.max() / variances.sum()
        notes.append(
            f"column {name} has {share:.1%} of the variance, and so decides nearly everything; "
            f"{option('standardize')} evens that out"
        )
    return notes


def _lines(table: "Table", result: "Clustering") -> list[str]:
    lines = [
        f"{counted(len(table.points), 'point')}, {counted(len(result.sizes), 'cluster')}, "
        f"squared error {result.sse:.9g}",
        f"columns used: {', '.join(table.used)}",
    ]
    if table.left_out:
        lines.append(f"left out: {', '.join(table.left_out)}")
    digits = [digits_for(column, least=9) for column in result.centers.T.tolist()]
    for label, (center, size) in enumerate(zip(result.centers, result.sizes, strict=True)):
        place = ", ".join(f"{value:.{n}g}" for value, n in zip(center, digits, strict=True))
        lines.append(f"{label}: {counted(size, 'point')} around ({place})")
    return lines
