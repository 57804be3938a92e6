"""`imgquant decompress` and `imgquant info`."""

from functools import partial
from typing import Any

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.notation import FORMATS
from imgquant.options import Reading


@shared.command(
    shared.max_pixels,
    shared.writing_images,
    shared.running,
    examples="""
        decompress photo-k16.iqz
        decompress archive/ -d out/ --format webp
    """,
)
def decompress(given: dict[str, Any]) -> int:
    """Turn .iqz files back into images.

    Writes photo-k16.png for photo-k16.iqz: the very PNG that compress writes.
    """
    request = shared.build(Request, given)
    return _read(request, shared.build(Reading, given), request.formats(("png",), FORMATS))


@shared.command(shared.max_pixels, shared.running, examples="info photo-k16.iqz --json")
def info(given: dict[str, Any]) -> int:
    """Verify .iqz files and print their header and palette."""
    return _read(shared.build(Request, given), shared.build(Reading, given), ())


def _read(request: Request, options: Reading, formats: tuple[str, ...]) -> int:
    from imgquant.batch import work
    from imgquant.batch.discover import is_iqz
    from imgquant.batch.plan import Naming
    from imgquant.cli.launch import launch

    with launch(request, is_iqz, Naming("", formats)) as batch:
        return batch.finish(partial(work.decompress, formats=formats), options)
