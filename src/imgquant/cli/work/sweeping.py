"""The work of `imgquant sweep` on one input. An input has an output only if a plot is wanted."""

from collections.abc import Sequence

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.work.clustering import table_notes
from imgquant.cli.work.common import opened
from imgquant.clustering.kmeans import elbow_of_points
from imgquant.formats.tables.points import read_points
from imgquant.model import ElbowPoint, Step
from imgquant.quantization.pipeline import sweep_frames
from imgquant.segmentation.pipeline import elbow_points
from imgquant.settings import Method, QuantizeSettings, ReadSettings, SegmentSettings, TableSettings
lazy from imgquant.plots import plot_elbow, plot_sweep, thumbnail


def sweep_colors(reading: ReadSettings, settings: QuantizeSettings, source: Input) -> Product:
    points, thumbnails, steps = [], [], list[Step]()
    table = [f"{'colors':>6} {'PSNR':>9} {'PNG':>11} {'.iqz':>11}"]
    with opened(source, reading) as frames:
        for point, result in sweep_frames(frames, settings):
            points.append(point)
            sizes = f"{point.png_bytes:11,} {point.iqz_bytes:11,}"
            table.append(f"{point.colors:6} {result.fidelity():>9} {sizes}")
            steps += result.trace
            if source.formats:
                thumbnails.append(thumbnail(result))
    rows = [point._asdict() for point in points]
    return Product(
        files={name: plot_sweep(points, thumbnails) for name in source.formats},
        facts={"points": rows},
        lines=[f"{result.width}x{result.height}", *table],
        notes=result.notes,
        trace=steps,
        rows=rows,
    )


def sweep_classes(reading: ReadSettings, settings: SegmentSettings, source: Input) -> Product:
    with opened(source, reading) as frames:
        return _elbow(list(elbow_points(frames, settings)), "classes", frames.notes, source)


def sweep_clusters(
    reading: TableSettings, method: Method, most: int, standardize: bool, source: Input
) -> Product:
    table = read_points(source.file, reading)
    points = elbow_of_points(table.points, most, method, standardize)
    title = f"clusters of {', '.join(table.used)}"
    return _elbow(points, title, table_notes(table, standardize), source)


def _elbow(points: list[ElbowPoint], title: str, notes: Sequence[str], source: Input) -> Product:
    lines = [title, f"{'K':>3} {'squared error':>16} {'explained':>10}"]
    lines += [f"{k:3} {sse:16.9g} {explained or 0:10.1%}" for k, sse, explained in points]
    rows = [point._asdict() for point in points]
    files = {name: plot_elbow(points) for name in source.formats}
    return Product(files=files, facts={"points": rows}, lines=lines, notes=notes, rows=rows)
