"""`imgquant cluster`."""

from dataclasses import replace
from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import Extra, FileKind, Naming
from imgquant.cli.command import Usage, command
from imgquant.cli.launch import SAVED_FIT, launch, output_formats, plots
from imgquant.formats.marks import is_our_image
from imgquant.formats.registry import BARE_FORMATS, LABEL_FORMATS
from imgquant.formats.signatures import is_table
from imgquant.options import names_in
from imgquant.rules import GivenOptions
lazy from imgquant.cli.work.clustering import ClusterSettings, cluster_input
lazy from imgquant.formats.tables.fits import is_saved_fit, read_centers
lazy from imgquant.formats.tables.labels import is_our_labels

USAGE = Usage(
    sections={
        "Clusters": ["k", "standardize", "centers"],
        "Outputs": ["append", "save_fit", "plot", *names_in(options.WriteOptions)],
        "Inputs": [*names_in(options.TableOptions), "variable"],
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=[
        *("k", "standardize", "columns", "drop_missing", "centers"),
        *("save_fit", "append", "plot", "output", "force", "json"),
    ],
    examples=[
        "points.csv -k 3 --plot",
        "new.csv --centers fit.json --append",
        "points.mat --centers start.csv --max-iter 10 --trace",
    ],
    k_flag="--clusters",
    wording={"k": "Clusters. Required, unless --centers gives them."},
)
COLUMNS = ("points", "dropped", "sizes", "sse", "explained", "iterations", "columns")


def _is_ours(path: str) -> bool:
    return is_our_labels(path) or is_saved_fit(path) or is_our_image(path)


TABLES = FileKind(is_table, _is_ours, BARE_FORMATS, suffixes=r"-k\d+")


@command(USAGE)
def cluster(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Run k-means on the rows of a table, an .npy or a .mat file.

    Writes points-k3.csv, with one label per row, and prints the centers.
    """
    formats = output_formats(given, LABEL_FORMATS[:1], LABEL_FORMATS)
    centers = None
    if "centers" in given:
        centers = read_centers(given["centers"])
    k = configuring.cluster_count(given, centers and len(centers.points))
    reading, method = configuring.table_settings(given), configuring.method(given)
    if centers and centers.scale is not None:  # A saved fit is applied, and not run further.
        method = replace(method, max_iter=given.get("max_iter", 0))
        reading = replace(reading, default_columns=centers.names)
    fit = [Extra(SAVED_FIT, path=given["save_fit"])] if "save_fit" in given else []
    naming = Naming(f"-k{k}", formats, (*plots(given), *fit))

    with launch(inputs, given, TABLES, COLUMNS, lambda _: naming, also_read=["centers"]) as batch:
        switches = {name: name in given for name in ("standardize", "append", "plot")}
        settings = ClusterSettings(reading=reading, k=k, method=method, centers=centers, **switches)
        return batch.run(partial(cluster_input, settings))
