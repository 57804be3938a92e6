"""`imgquant palette`."""

import sys

import click

from imgquant import options
from imgquant.checks import Options
from imgquant.cli import flags
from imgquant.cli.batch.plan import Job, Output, replaced_input
from imgquant.cli.batch.request import STREAM
from imgquant.cli.batch.runner import Outcome
from imgquant.cli.batch.work import Product
from imgquant.cli.command import command
from imgquant.cli.images import IMAGES, survey_of
from imgquant.cli.launch import launch, output_formats
from imgquant.cli.wording import printable
from imgquant.errors import OutputError, naming
from imgquant.formats.registry import PALETTE_FORMATS
from imgquant.settings import PALETTE_COLORS, Dither

SECTIONS = {
    "Options": [
        flags.k("--colors", f"Colors, from 1 to 256.  [default: {PALETTE_COLORS}]"),
        flags.choice("--dither", Dither, "Fit it for this dithering.  [default: none]"),
        flags.dither_strength,
        flags.keep,
        flags.bits,
        flags.resize,
        flags.fit,
        flags.alpha_threshold,
        flags.background,
        flags.space,
    ],
    "Outputs": [
        flags.output("Write .hex, .gpl, .json or a .png swatch; - prints .hex."),
        flags.force,
        flags.dry_run,
    ],
    "Inputs": flags.reading,
    "Running": flags.running,
    "Clustering": flags.method,
}
EXAMPLES = """
    palette photo.png -k 8
    palette sprites/ -k 32 -o game.gpl
"""


@command(SECTIONS, EXAMPLES)
def palette(given: Options) -> int:
    """Print one palette for all inputs, with each color's share."""
    paths = given.get("output", ())
    outputs = tuple(map(Output, paths, output_formats(given, ("hex",), PALETTE_FORMATS)))
    settings = options.compression(given, PALETTE_COLORS)

    from imgquant.formats.profiles import hex_codes
    from imgquant.quantization.pipeline import share_palette

    with launch(given, IMAGES, ("palette", "shares")) as batch:
        names = [job.input for job in batch.runner.jobs]
        for path in paths:
            if victim := replaced_input(path, names):
                raise OutputError(f"{path} would replace the input {victim}")
        with naming(", ".join(given["inputs"])):
            shared = share_palette(survey_of(batch, options.reading(given)), settings)
        outcome = Outcome(names, "failed", reason="no inputs found")
        if shared:
            fitted = shared[0]
            files = {output.key: fitted.encode(output.key) for output in outputs}
            facts = {"palette": hex_codes(fitted.entries), "shares": fitted.shares.tolist()}
            product = Product(files, facts, notes=fitted.notes, trace=fitted.trace)
            outcome = batch.runner.deliver(Job(given["inputs"][0], outputs), product)
        errors = [job.error for job in batch.runner.jobs if job.error]
    if errors and not (shared and outcome.reason):
        outcome = outcome._replace(status="failed", reason="; ".join(errors))

    reporter = batch.reporter
    reporter.announce(outcome._replace(input=names))
    if reporter.for_people:
        terminal = (sys.stderr if STREAM in paths else sys.stdout).isatty()
        reporter.write(_text(outcome, terminal, dry_run="dry_run" in given))
    return int(outcome.status == "failed")


def _text(outcome: Outcome, terminal: bool, dry_run: bool) -> str:
    facts, lines = outcome.product.facts, []
    for code, share in zip(facts.get("palette", ()), facts.get("shares", ()), strict=True):
        red, green, blue = bytes.fromhex(code[1:7])
        swatch = click.style("    ", bg=(red, green, blue)) if terminal else "    "
        lines.append(f"{swatch} {code:9} {share:6.1%}")
    for path, size, *_ in outcome.outputs:
        lines.append(printable(f"-> {path} ({size:,} bytes){' [dry run]' if dry_run else ''}"))
    return "".join(f"{line}\n" for line in lines)
