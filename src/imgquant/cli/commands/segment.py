"""`imgquant segment`."""

from functools import partial

from imgquant import configuring, options
from imgquant.cli.batch.plan import Extra, Naming
from imgquant.cli.command import Usage, command
from imgquant.cli.images import IMAGES, map_inputs_of, naming_by_input
from imgquant.cli.launch import launch, output_formats, plots
from imgquant.formats.registry import PICTURE_FORMAT
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import MAX_COLORS

USAGE = Usage(
    sections={
        "Classes": ["k", "standardize", "thresholds", "shared_thresholds"],
        "Before the classes": names_in(options.MeasureOptions),
        "Outputs": ["masks", "plot", *names_in(options.LabelOptions, options.WriteImageOptions)],
        "Inputs": names_in(options.ReadOptions),
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=[
        *("k", "smooth", "flat_field", "channel", "shared_thresholds", "masks"),
        *("tint", "plot", "output", "out_dir", "force", "csv"),
    ],
    examples=[
        "gray.png -k 3",
        "page.png -k 2 --flat-field --smooth 1",
        "scans/ -k 2 --shared-thresholds --masks -d out/ --csv",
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
    default = Naming(f"-seg{settings.k}", formats, (*masks, *plots(given)), relatives=endings)
    naming = naming_by_input(given, default, reading)

    with launch(inputs, given, IMAGES, COLUMNS, naming, also_read=["mask"]) as batch:
        from imgquant.cli.work.segmenting import Segmenting, segment_input
        from imgquant.segmentation.pipeline import share_fit

        fit = None
        if "shared_thresholds" in given:
            fit = share_fit(map_inputs_of(batch, reading), settings)
        switches = (name in given for name in ("tint", "raw_labels", "plot"))
        work = Segmenting(reading, settings, fit, endings, *switches)
        return batch.run(partial(segment_input, work))
