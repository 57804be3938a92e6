"""`imgquant decompress` and `imgquant info`."""

from functools import partial
from typing import TYPE_CHECKING

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Files, Naming
from imgquant.cli.batch.work import Input, Product
from imgquant.cli.command import command
from imgquant.cli.images import file_facts, image_facts, naming_by_pages
from imgquant.cli.launch import launch, output_formats
from imgquant.files import reading
from imgquant.formats.marks import UNMARKED_FORMATS, is_our_image
from imgquant.formats.signatures import is_iqz
from imgquant.notation import counted

if TYPE_CHECKING:
    from imgquant.formats.iqz.container import Iqz

READING = {"Inputs": [flags.exclude, flags.max_pixels], "Running": flags.running}
EXAMPLES = """
    decompress photo-k16.iqz
    decompress archive/ -d out/ --format webp
"""
COLUMNS = ("width", "height", "frames", "colors", "version", "method")
CODES_PER_LINE = 8
IQZ_FILES = Files(is_iqz, is_our_image, UNMARKED_FORMATS)


@command({"Outputs": flags.writing_images} | READING, EXAMPLES)
def decompress(given: Options) -> int:
    """Turn .iqz files back into images.

    Writes photo-k16.png for photo-k16.iqz: the very PNG that compress writes.
    """
    naming = Naming("", output_formats(given, ("png",)))
    with launch(
        given, IQZ_FILES, COLUMNS, naming_by_pages(given, naming, options.reading(given))
    ) as batch:
        return batch.finish(partial(_decompress, options.reading(given).max_pixels))


@command(READING, "info photo-k16.iqz --json")
def info(given: Options) -> int:
    """Verify .iqz files and print their header and palette."""
    with launch(given, IQZ_FILES, COLUMNS) as batch:
        return batch.finish(partial(_info, options.reading(given).max_pixels))


def _decompress(max_pixels: int, source: Input) -> Product:
    from imgquant.formats.encoder import Encoder, Encoding

    file, product = _read(max_pixels, source)
    source.reserve(sum(file.sizes))
    encoder = Encoder(file.decode(), Encoding(source.formats))
    return product._replace(files=encoder.files(), file_facts=file_facts(encoder))


def _info(max_pixels: int, source: Input) -> Product:
    file, product = _read(max_pixels, source)
    appearance, codes = file.appearance, product.facts["palette"]
    traits = [*product.lines, f"version {file.version}", f"{product.facts['method']} coding"]
    traits += [name.decode() for name, _ in appearance.chunks]
    if appearance.profile:
        traits.append("an ICC profile")
    if appearance.dpi:
        traits.append(f"{appearance.dpi[0]:.0f} DPI")
    rows = [" ".join(codes[n : n + CODES_PER_LINE]) for n in range(0, len(codes), CODES_PER_LINE)]
    return product._replace(lines=[", ".join(traits), *rows])


def _read(max_pixels: int, source: Input) -> tuple["Iqz", Product]:
    """A verified file that is not decoded yet, and what both commands say of it."""
    from imgquant.formats.iqz.container import read_iqz
    from imgquant.formats.iqz.methods import METHODS

    with reading(source.file) as stream:
        file = read_iqz(stream, max_pixels)
    facts = image_facts(file) | {"version": file.version, "method": METHODS[file.method].name}
    summary = f"{file.width}x{file.height}, {counted(len(file.entries), 'color')}"
    if file.frame_count > 1:
        summary += f", {file.frame_count:,} {'frames' if file.timing else 'pages'}"
    return file, Product(facts=facts, lines=[summary])
