"""`imgquant cluster`."""

from dataclasses import replace
from functools import partial
from typing import Any

import click

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.errors import OptionError
from imgquant.options import ClusterOptions

LABEL_FORMATS = ("csv", "tsv", "txt", "npy")


@shared.command(
    shared.k("Clusters. Required, unless --centers gives them."),
    click.option(
        "--centers",
        type=click.Path(),
        metavar="FILE",
        help="Run textbook iterations from these centers, one per row.",
    ),
    click.option("--columns", metavar="LIST", help="Use these, by name or by number from 0."),
    click.option("--variable", metavar="NAME", help="Which array of a .mat file to use."),
    shared.switch("--standardize", help="Give every column the same spread first."),
    shared.method,
    shared.writing,
    shared.plot("Also draw the points by cluster."),
    shared.running,
    examples="""
        cluster points.csv -k 3 --plot
        cluster points.mat --centers start.csv --max-iter 10 --trace
    """,
)
def cluster(given: dict[str, Any]) -> int:
    """Run k-means on the rows of a table, an .npy or a .mat file.

    Writes points-k3.csv, with one label per row, and prints the centers.
    """
    request, options = shared.build(Request, given), shared.build(ClusterOptions, given)
    formats = request.formats(("csv",), LABEL_FORMATS)

    from imgquant.batch import work
    from imgquant.batch.discover import is_table
    from imgquant.batch.plan import Naming
    from imgquant.cli.launch import launch
    from imgquant.formats.tables.points import read_points

    if options.centers is not None:
        centers = read_points(options.centers).points
        if options.k not in (None, len(centers)):
            raise OptionError(
                f"-k is {options.k}, but {options.centers} has {len(centers)} centers"
            )
        options = replace(options, k=len(centers), centers=centers)
    columns = None if given["columns"] is None else given["columns"].split(",")
    naming = Naming(f"-k{options.k}", formats, ("plot",) * request.plot)
    with launch(request, is_table, naming, [given["centers"]]) as batch:
        job = partial(
            work.cluster,
            formats=formats,
            columns=columns,
            variable=given["variable"],
            plot=request.plot,
        )
        return batch.finish(job, options)
