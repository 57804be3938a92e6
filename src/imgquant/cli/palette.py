"""`imgquant palette`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from imgquant.batch.request import Request
from imgquant.cli import shared
from imgquant.errors import OutputError, naming
from imgquant.notation import PALETTE_FORMATS
from imgquant.options import PaletteOptions

if TYPE_CHECKING:
    from imgquant.batch.runner import Outcome


@shared.command(
    shared.k("Colors, from 1 to 256.  [default: 8]"),
    shared.space,
    shared.keep,
    shared.bits,
    shared.background,
    shared.method,
    shared.reading,
    shared.output("Write .hex, .gpl, .json or a .png swatch; - prints .hex. Repeatable."),
    shared.force,
    shared.dry_run,
    shared.running,
    examples="""
        palette photo.png -k 8
        palette sprites/ -k 32 -o game.gpl
    """,
)
def palette(given: dict[str, Any]) -> int:
    """Print one palette for all inputs, with each color's share."""
    request, options = shared.build(Request, given), shared.build(PaletteOptions, given)
    formats = request.formats(("hex",), PALETTE_FORMATS) if request.output else ()

    from imgquant.batch.discover import is_image
    from imgquant.batch.plan import Job, Naming, replaced_input
    from imgquant.batch.runner import Outcome, Product
    from imgquant.cli.launch import launch
    from imgquant.cli.report import report
    from imgquant.formats.palettes import encode_palette
    from imgquant.formats.profiles import hex_codes
    from imgquant.imaging.histogram import pool
    from imgquant.pipeline.quantizing import count_colors, fit_colors

    with launch(request, is_image, Naming()) as batch:
        names = [job.input for job in batch.jobs]
        for path in request.output:
            if victim := replaced_input(path, names):
                raise OutputError(f"{path} would replace the input {victim}")
        colors = pool(batch.survey(count_colors, options))
        errors = [job.error for job in batch.jobs if job.error]
        outcome = Outcome(names, "failed", reason="; ".join(errors) or "no inputs found")
        if colors:
            with naming(", ".join(request.inputs)):
                fitted = fit_colors(colors, options)
            shares = fitted.shares.tolist()
            files = {kind: encode_palette(fitted.entries, shares, kind) for kind in formats}
            product = Product(
                files, {"palette": hex_codes(fitted.entries), "shares": shares}, trace=fitted.trace
            )
            job = Job(request.inputs[0], tuple(zip(request.output, formats, strict=True)))
            outcome = batch.runner.deliver(job, product)._replace(input=names)
            if errors and outcome.status != "failed":
                outcome = outcome._replace(status="failed", reason="; ".join(errors))
    status = report([outcome], 1, request if request.json else replace(request, quiet=True))
    if not (request.json or request.quiet):
        _show(outcome, to_stderr="-" in request.output, dry_run=request.dry_run)
    return status


def _show(outcome: "Outcome", to_stderr: bool, dry_run: bool) -> None:
    from imgquant.cli.report import printable

    facts = outcome.product.facts
    for code, share in zip(facts.get("palette", ()), facts.get("shares", ()), strict=True):
        red, green, blue = bytes.fromhex(code[1:7])
        swatch = click.style("    ", bg=(red, green, blue))  # click drops the color off a terminal
        click.echo(f"{swatch} {code:9} {share:6.1%}", err=to_stderr)
    for path, size in outcome.outputs:
        click.echo(printable(f"-> {path} ({size:,} bytes)") + " [dry run]" * dry_run, err=to_stderr)
