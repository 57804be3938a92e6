"""`imgquant palette`."""

import sys

import click

from imgquant import configuring, options
from imgquant.cli.batch.plan import Job, Output, replaced_input
from imgquant.cli.batch.request import STREAM
from imgquant.cli.batch.runner import Outcome
from imgquant.cli.batch.task import Product
from imgquant.cli.command import Usage, command
from imgquant.cli.images import IMAGES, map_inputs_of
from imgquant.cli.launch import launch, output_formats
from imgquant.cli.wording import printable
from imgquant.errors import OutputError, naming
from imgquant.formats.registry import PALETTE_FORMATS
from imgquant.options import names_in
from imgquant.rules import GivenOptions
from imgquant.settings import DEFAULT_PALETTE_COLORS
lazy from imgquant.formats.profiles import hex_codes
lazy from imgquant.quantization.sharing import share_palette

USAGE = Usage(
    sections={
        "Colors": ["k", *names_in(options.ColorOptions)],
        "Outputs": ["output", "force", "dry_run"],
        "Before the palette": names_in(options.PrepareOptions),
        "Inputs": names_in(options.ReadOptions),
        "Running": names_in(options.RunOptions),
        "Clustering": [*names_in(options.MethodOptions), "trace"],
    },
    everyday=["k", "dither", "keep", "output", "force", "json"],
    examples=["photo.png -k 8", "sprites/ -k 32 -o game.gpl"],
    wording={
        "k": f"Colors, from 1 to 256.  [default: {DEFAULT_PALETTE_COLORS}]",
        "dither": "Fit it for auto, fs or ordered dithering.",
        "output": "Write .hex, .gpl, .json or a .png swatch; - prints .hex.",
    },
)


@command(USAGE)
def palette(inputs: tuple[str, ...], given: GivenOptions) -> int:
    """Print one palette for all inputs, with each color's share."""
    paths = given.get("output", ())
    formats = output_formats(given, PALETTE_FORMATS[:1], PALETTE_FORMATS)
    # Without `-o` there is a default format, but no path and so no output.
    outputs = tuple(map(Output, paths, formats, strict=False))
    settings = configuring.quantize_settings(given, default_k=DEFAULT_PALETTE_COLORS)

    with launch(inputs, given, IMAGES, ("palette", "shares")) as batch:
        names = [job.input for job in batch.runner.jobs]
        for path in paths:
            if victim := replaced_input(path, names):
                raise OutputError(f"{path} would replace the input {victim}")
        with naming(", ".join(inputs)):
            shared = share_palette(map_inputs_of(batch, configuring.read_settings(given)), settings)
        outcome = Outcome(names, "failed", reason="no inputs found")
        if shared:
            fitted = shared.fitted
            files = {output.key: fitted.encode(output.key) for output in outputs}
            facts = {"palette": hex_codes(fitted.entries), "shares": fitted.shares.tolist()}
            product = Product(files, facts, notes=fitted.notes, trace=fitted.trace)
            outcome = batch.runner.deliver(Job(inputs[0], outputs), product)
        errors = [job.error for job in batch.runner.jobs if job.error]
    if errors and not (shared and outcome.reason):
        outcome = outcome._replace(status="failed", reason="; ".join(errors))

    reporter = batch.reporter
    reporter.report_details(outcome._replace(input=names))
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
