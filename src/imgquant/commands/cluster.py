"""`imgquant cluster`."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from imgquant import options
from imgquant.batch.plan import Files, Naming
from imgquant.batch.work import Input, Product
from imgquant.checks import Options
from imgquant.commands import flags
from imgquant.commands.command import PATH, command
from imgquant.commands.launch import PLOT, launch, output_formats, plots
from imgquant.formats.registry import LABEL_FORMATS
from imgquant.notation import counted, digits_for
from imgquant.settings import Method, TableReading, YesOrNo

if TYPE_CHECKING:
    from imgquant.clustering.kmeans import Clustering
    from imgquant.formats.tables.text import Table

SECTIONS = {
    "Options": [
        flags.k("--clusters", "Clusters. Required, unless --centers gives them."),
        flags.switch("--standardize", "Give every column the same spread first."),
        flags.value("--centers", "FILE", "Run textbook iterations from these centers.", PATH),
    ],
    "Outputs": [*flags.writing, flags.switch("--plot", "Also draw the points by cluster.")],
    "Inputs": [
        flags.value("--columns", "LIST", "Use these, by name or by number from 0."),
        flags.choice(
            "--header", YesOrNo, "Whether the first row names the columns, if it is numbers."
        ),
        flags.value("--variable", "NAME", "Which array of a .mat file to use."),
        flags.exclude,
    ],
    "Running": flags.running,
    "Clustering": flags.method,
}
EXAMPLES = """
    cluster points.csv -k 3 --plot
    cluster points.mat --centers start.csv --max-iter 10 --trace
"""


def _is_table(path: str) -> bool:
    return path.lower().endswith((".csv", ".tsv", ".txt", ".dat", ".npy", ".mat"))


def _is_ours(path: str) -> bool:
    from imgquant.formats.tables.labels import is_our_labels

    return is_our_labels(path)


TABLES = Files(_is_table, _is_ours, suffixes=r"-k\d+")


class Settings(NamedTuple):
    reading: TableReading
    k: int
    method: Method
    centers: "Table | None"
    standardize: bool
    plot: bool


@command(SECTIONS, EXAMPLES)
def cluster(given: Options) -> int:
    """Run k-means on the rows of a table, an .npy or a .mat file.

    Writes points-k3.csv, with one label per row, and prints the centers.
    """
    formats = output_formats(given, ("csv",), LABEL_FORMATS)
    centers = None
    if "centers" in given:
        from imgquant.formats.tables.points import read_points

        centers = read_points(given["centers"])
    k = options.clusters(given, centers and len(centers.points))
    reading, method = options.table_reading(given), options.method(given)
    settings = Settings(reading, k, method, centers, "standardize" in given, "plot" in given)
    naming = Naming(f"-k{k}", formats, plots(given))
    with launch(given, TABLES, lambda _: naming, also_read=["centers"]) as batch:
        return batch.finish(partial(_work, settings))


def _work(settings: Settings, source: Input) -> Product:
    from imgquant.clustering.kmeans import cluster_points
    from imgquant.formats.tables.labels import encode_labels
    from imgquant.formats.tables.points import in_columns_of, read_points

    table = read_points(source.file, settings.reading)
    result = cluster_points(
        table.points,
        settings.k,
        settings.method,
        start=settings.centers and in_columns_of(table, settings.centers),
        standardize=settings.standardize,
    )
    files = {name: encode_labels(result.labels, table, name) for name in source.formats}
    if settings.plot:
        from imgquant.plots import plot_clusters

        files[PLOT.ending] = plot_clusters(table, result, settings.standardize)
    facts = {
        "centers": result.centers.tolist(),
        "sizes": result.sizes.tolist(),
        "sse": result.sse,
        "iterations": result.iterations,
        "columns": table.used,
        "left_out": table.left_out,
    }
    notes = []
    if table.gaps:
        rows = counted(len(table.gaps), "empty row")
        notes.append(f"{rows}, from line {table.gaps[0].line}, kept in the labels without a label")
    return Product(files, facts, _lines(table, result), notes, result.trace)


def _lines(table: "Table", result: "Clustering") -> list[str]:
    lines = [
        f"{counted(len(table.points), 'point')}, {counted(len(result.sizes), 'cluster')}, "
        f"squared error {result.sse:.9g}",
        f"columns used: {', '.join(table.used)}",
    ]
    if table.left_out:
        lines.append(f"left out as text: {', '.join(table.left_out)}")
    digits = [digits_for(column, least=9) for column in result.centers.T.tolist()]
    for label, (center, size) in enumerate(zip(result.centers, result.sizes, strict=True)):
        place = ", ".join(f"{value:.{n}g}" for value, n in zip(center, digits, strict=True))
        lines.append(f"{label}: {counted(size, 'point')} around ({place})")
    return lines
