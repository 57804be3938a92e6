"""The work of `imgquant decompress` and `imgquant info` on one input."""

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.work.common import file_facts, image_facts
from imgquant.files import reading
from imgquant.formats.encoding import encode_all
from imgquant.formats.iqz.container import Iqz, read_iqz
from imgquant.formats.iqz.methods import METHODS
from imgquant.notation import counted

CODES_PER_LINE = 8


def decompress_input(max_pixels: int, source: Input) -> Product:
    file, product = _read(max_pixels, source)
    source.reserve(sum(file.sizes))
    image, formats = file.decode(), source.formats
    return product._replace(files=encode_all(image, formats), file_facts=file_facts(image, formats))


def describe_input(max_pixels: int, source: Input) -> Product:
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


def _read(max_pixels: int, source: Input) -> tuple[Iqz, Product]:
    """A verified file that is not decoded yet, and what both commands say of it."""
    with reading(source.file) as stream:
        file = read_iqz(stream, max_pixels)
    facts = image_facts(file) | {"version": file.version, "method": METHODS[file.method].name}
    summary = f"{file.width}x{file.height}, {counted(len(file.entries), 'color')}"
    if file.frame_count > 1:
        summary += f", {file.frame_count:,} {'frames' if file.timing else 'pages'}"
    return file, Product(facts=facts, lines=[summary])
