"""`imgquant sweep`."""

from functools import partial

from imgquant import options
from imgquant.batch.plan import Naming
from imgquant.batch.work import Input, Product
from imgquant.checks import Options
from imgquant.commands import flags
from imgquant.commands.command import command
from imgquant.commands.images import IMAGES, opened
from imgquant.commands.launch import launch, output_formats
from imgquant.errors import option
from imgquant.settings import Compression, Reading

SECTIONS = {
    "Options": [flags.dither, flags.dither_strength, flags.bits, flags.background, flags.space],
    "Outputs": [
        flags.switch("--plot", "Write photo-sweep.png: the curve and a contact sheet."),
        *flags.writing,
    ],
    "Inputs": flags.reading,
    "Running": flags.running,
    "Clustering": flags.method,
}


@command(SECTIONS, "sweep photo.png --plot")
def sweep(given: Options) -> int:
    """Print PSNR and file sizes for K = 2, 4 ... 256."""
    work = partial(_work, options.reading(given), options.compression(given))
    if "plot" not in given:
        writing = ["output", "out_dir", "suffix", "force", "skip_existing"]
        given.refuse(writing, f"a sweep without {option('plot')}, which writes nothing")
    naming = Naming("-sweep", output_formats(given, ("png",), ("png",)))
    with launch(given, IMAGES, (lambda _: naming) if "plot" in given else None) as batch:
        return batch.finish(work)


def _work(reading: Reading, settings: Compression, source: Input) -> Product:
    from imgquant.pipeline.quantizing import Quantizer
    from imgquant.pipeline.results import decibels

    plot = bool(source.formats)
    if plot:
        from imgquant.plots import plot_sweep, thumbnail
    points, pictures, steps = [], [], []
    with opened(source, reading) as frames:
        for point, result in Quantizer.of(frames, settings).sweep():
            points.append(point)
            steps += list(result.trace)
            if plot:
                pictures.append(thumbnail(result))
    lines = [
        f"{result.width}x{result.height}",
        f"{'colors':>6} {'PSNR':>9} {'PNG':>11} {'.iqz':>11}",
    ]
    for colors, psnr, png_bytes, iqz_bytes in points:
        lines.append(f"{colors:6} {decibels(psnr):>9} {png_bytes:11,} {iqz_bytes:11,}")
    files = {"png": plot_sweep(points, pictures)} if plot else {}
    facts = {"points": [point._asdict() for point in points]}
    return Product(files, facts, lines, result.notes, steps)
