"""The work of `imgquant compress` on one input."""

from dataclasses import replace
from typing import NamedTuple

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.launch import PLOT
from imgquant.cli.work.common import file_facts, frame_fact, image_facts, opened, timing_facts
from imgquant.files import size_of
from imgquant.formats.encoding import as_written, encode_all
from imgquant.formats.images.frames import Frames
from imgquant.formats.registry import VIDEO_FORMAT
from imgquant.pixels.tone import Spans
from imgquant.quantization.pipeline import quantize_frames
from imgquant.results import Quantized
from imgquant.settings import QuantizeSettings, ReadSettings
lazy from imgquant.plots import plot_quantized


class Compressing(NamedTuple):
    """What is the same for every input of a run."""

    reading: ReadSettings
    settings: QuantizeSettings
    plot: bool
    # No name tells the format of standard output, and only reading a pipe tells if it is a video.
    chooses_format: bool = False
    spans: Spans | None = None  # These are set if the inputs share a palette.


def compress_input(work: Compressing, source: Input) -> Product:
    with opened(source, work.reading) as frames:
        if not (work.chooses_format and frames.reader.is_video):
            return _compress(frames, work, source)
        product = _compress(frames, work, source._replace(formats=(VIDEO_FORMAT,)))
    (planned,) = source.formats
    return product._replace(
        files={planned: product.files[VIDEO_FORMAT]},
        file_facts={planned: product.file_facts[VIDEO_FORMAT]},
    )


def _compress(frames: Frames, work: Compressing, source: Input) -> Product:
    settings = replace(work.settings, formats=source.formats)
    return product_of(quantize_frames(frames, settings, work.spans), frames, work, source)


def product_of(result: Quantized, frames: Frames, work: Compressing, source: Input) -> Product:
    """The files of a result, and what to say about it."""
    files = dict(result.measured_files)
    if files.keys() != set(source.formats):
        files = encode_all(result, source.formats)
    input_bytes = sum(map(size_of, source.parts or [source.file]))
    if work.plot:
        sizes = ", ".join(f"{name} {len(data):,}" for name, data in files.items())
        caption = f"\n{input_bytes:,} bytes became {sizes}"
        files[PLOT.ending] = plot_quantized(frames, work.settings, result, work.spans, caption)
    facts = {
        **image_facts(result),
        **timing_facts(as_written(result, source.formats[0])),
        "mse": result.mse,
        "psnr": result.psnr,
        "lossless": result.lossless,
        "input_bytes": input_bytes,
        **({} if result.quality is None else {"quality": result.quality}),
        **frame_fact(work.reading),
    }
    return Product(
        files=files,
        facts=facts,
        lines=[result.summary()],
        notes=result.notes,
        trace=result.trace if work.settings.palette is None else None,
        file_facts=file_facts(result, source.formats),
    )
