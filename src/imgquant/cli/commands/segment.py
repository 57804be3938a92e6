"""`imgquant segment`."""

import os
from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import Extra, Job, Naming, Output, replaced_input
from imgquant.cli.batch.task import Product
from imgquant.cli.command import Usage, command
from imgquant.cli.images import IMAGES, map_inputs_of, naming_by_input
from imgquant.cli.launch import SAVED_FIT, Batch, launch, output_formats, plots
from imgquant.errors import OptionError, OutputError, option
from imgquant.formats.marks import is_our_image
from imgquant.formats.registry import PICTURE_FORMAT
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import MAX_COLORS
lazy from imgquant.cli.work.segmenting import Segmenting, segment_input
lazy from imgquant.formats.tables.fits import is_saved_fit
lazy from imgquant.model import ClassFit
lazy from imgquant.results import encode_class_fit
lazy from imgquant.segmentation.pipeline import share_fit

USAGE = Usage(
    sections={
        "Classes": ["k", "standardize", "thresholds", "centers", "shared_thresholds"],
        "Before the classes": names_in(options.MeasureOptions),
        "Outputs": [
            "masks",
            "save_fit",
            "plot",
            *names_in(options.LabelOptions, options.WriteImageOptions),
        ],
        "Inputs": names_in(options.ReadOptions),
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=[
        *("k", "smooth", "flat_field", "shared_thresholds", "masks"),
        *("tint", "plot", "output", "out_dir", "force", "csv"),
    ],
    examples=[
        "gray.png -k 3",
        "page.png -k 2 --flat-field --smooth 1",
        "scans/ -k 2 --shared-fit --masks -d out/ --csv",
    ],
    k_flag="--classes",
    wording={"k": "Classes, from 1 to 256.  [default: 3]"},
)
COLUMNS = ("frame", "class", "mean", "count", "share", "area", "unit", "threshold", "explained")
MASK_ENDINGS = tuple(f"-mask{label}.png" for label in range(MAX_COLORS))


@command(USAGE)
def segment(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Split images into K classes, from dark to bright.

    Gray images get the optimal classes, in their own units. Writes gray-seg3.png, whose
    indices are the labels and whose palette holds the class means.
    """
    reading = configuring.read_settings(given, bands=True)
    settings = configuring.segment_settings(given)
    endings = MASK_ENDINGS if "masks" in given else ()
    # An image with few levels has fewer classes than were asked for.
    masks = [Extra(ending, optional=ending != endings[0]) for ending in endings[: settings.k]]
    formats = output_formats(given, (PICTURE_FORMAT,))
    shares, saves = "shared_thresholds" in given, "save_fit" in given
    if saves and not shares and (len(inputs) > 1 or os.path.isdir(inputs[0])):
        raise OptionError(f"{option('save_fit')} of several inputs needs {option('shared_fit')}")
    own_fit = [Extra(SAVED_FIT, path=given["save_fit"])] if saves and not shares else []
    default = Naming(f"-seg{settings.k}", formats, (*masks, *plots(given), *own_fit), endings)
    naming, kind = naming_by_input(given, default, reading), IMAGES._replace(is_ours=_is_ours)

    with launch(inputs, given, kind, COLUMNS, naming, also_read=["mask", "centers"]) as batch:
        if shares:
            settings = share_fit(map_inputs_of(batch, reading), settings)
            if saves and settings.given_fit:
                _save_shared_fit(batch, given, settings.given_fit)
        switches = {name: name in given for name in ("tint", "raw_labels", "plot")}
        work = Segmenting(reading, settings, endings, save_fit=bool(own_fit), **switches)
        return batch.run(partial(segment_input, work))


def _is_ours(path: str) -> bool:
    return is_our_image(path) or is_saved_fit(path)


def _save_shared_fit(batch: Batch, given: GivenOptions, fit: ClassFit) -> None:
    path, jobs = given["save_fit"], batch.runner.jobs
    read = [*(job.input for job in jobs), *(given.get(name, "") for name in ("mask", "centers"))]
    if victim := replaced_input(path, read):
        raise OutputError(f"{path} would replace the input {victim}")
    product = Product(files={SAVED_FIT: encode_class_fit(fit)}, lines=["the shared fit"])
    outcome = batch.runner.deliver(Job(path, (Output(path, SAVED_FIT),)), product)
    if outcome.status == "failed":
        raise OutputError(outcome.reason or "")
    if outcome.status == "outdated":
        batch.reporter.report(outcome)
