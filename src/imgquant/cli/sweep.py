"""`imgquant sweep`."""

from functools import partial
from typing import Any

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.options import CompressOptions


@shared.command(
    shared.space,
    shared.dithering,
    shared.bits,
    shared.background,
    shared.method,
    shared.reading,
    shared.plot("Write photo-sweep.png: the curve and a contact sheet."),
    shared.writing,
    shared.running,
    examples="sweep photo.png --plot",
)
def sweep(given: dict[str, Any]) -> int:
    """Print PSNR and file sizes for K = 2, 4 ... 256."""
    request, options = shared.build(Request, given), shared.build(CompressOptions, given)
    if not request.plot:
        writing = ["output", "out_dir", "suffix", "force", "skip_existing"]
        request.refuse(writing, "a sweep without --plot, which writes nothing")
    formats = request.formats(("png",), ("png",)) if request.plot else ()

    from imgquant.batch import work
    from imgquant.batch.discover import is_image
    from imgquant.batch.plan import Naming
    from imgquant.cli.launch import launch

    with launch(request, is_image, Naming("-sweep", formats)) as batch:
        return batch.finish(partial(work.sweep, plot=request.plot), options)
