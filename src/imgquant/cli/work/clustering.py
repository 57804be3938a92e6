"""The work of `imgquant cluster` on one input."""

from dataclasses import dataclass

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.launch import PLOT, SAVED_FIT
from imgquant.clustering.kmeans import Clustering, cluster_points
from imgquant.errors import echo, option
from imgquant.formats.tables.fits import Centers, encode_fit
from imgquant.formats.tables.labels import encode_labels
from imgquant.formats.tables.points import read_points
from imgquant.formats.tables.text import Table
from imgquant.notation import counted, digits_for
from imgquant.settings import Method, TableSettings
lazy from imgquant.plots import plot_clusters

DOMINANT_SHARE = 0.95  # A column with more of the variance than this gets a warning.


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    reading: TableSettings
    k: int
    method: Method
    centers: Centers | None
    standardize: bool
    append: bool
    plot: bool


def cluster_input(settings: ClusterSettings, source: Input) -> Product:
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
    files[SAVED_FIT] = encode_fit(result.centers, result.scale, table.used if table.named else None)
    if settings.plot:
        files[PLOT.ending] = plot_clusters(table.points, table.used, result)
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


def table_notes(table: Table, scaled: bool) -> list[str]:
    """What a user should know about rows without a label, and about the columns' scales."""
    notes = []
    for missing, what in (False, "empty row"), (True, "incomplete row"):
        if lines := [gap.line for gap in table.gaps if (gap.kind == "missing") == missing]:
            notes.append(f"{counted(len(lines), what)}, from line {lines[0]}, got no label")
    variances = table.points[:: len(table.points) // 10_000 + 1].var(axis=0)
    if (
        not scaled
        and (variances > 0).sum() > 1
        and variances.max() > DOMINANT_SHARE * variances.sum()
    ):
        name, share = echo(table.used[variances.argmax()]), variances.max() / variances.sum()
        notes.append(
            f"column {name} has {share:.1%} of the variance, and so decides nearly everything; "
            f"{option('standardize')} evens that out"
        )
    return notes


def _lines(table: Table, result: Clustering) -> list[str]:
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
