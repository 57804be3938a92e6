"""The options that commands share, and how they become checked values."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from imgquant.errors import ImgquantError, OptionError
from imgquant.notation import FORMATS
from imgquant.options import DITHERS, EFFORTS, INITS, MAX_PIXELS, SPACES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Options = TypeVar("Options")
PATH = click.Path(allow_dash=True, readable=False)  # for completion; a bad input fails alone


def command(*options: Decorator, examples: str) -> Callable[[Callable[..., int]], click.Command]:
    """Make a command of a function that takes the options as a dictionary and returns a status."""

    def decorate(function: Callable[[dict[str, Any]], int]) -> click.Command:
        @functools.wraps(function)
        def invoke(**given: Any) -> None:
            try:
                status = function(given)
            except OptionError as error:
                raise click.UsageError(str(error)) from None
            except ImgquantError as error:
                from imgquant.cli.report import complain

                complain(str(error))
                status = 1
            click.get_current_context().exit(status)

        lines = "".join(f"\n  imgquant {line.strip()}" for line in examples.strip().splitlines())
        decorated = group(
            click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT..."),
            *options,
        )
        return click.command(epilog=f"\b\nExamples:{lines}")(decorated(invoke))

    return decorate


def group(*options: Decorator) -> Decorator:
    """Several options as one, listed in this order."""
    return lambda function: functools.reduce(
        lambda f, option: option(f), reversed(options), function
    )


def build(kind: type[Options], given: dict[str, Any], **more: Any) -> Options:
    """A dataclass of options, from those of its fields that the command has."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in given.items() if name in names} | more)


def switch(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, help=help)


def choice(name: str, choices: tuple[str, ...], help: str, **more: Any) -> Decorator:
    return click.option(name, type=click.Choice(choices, case_sensitive=False), help=help, **more)


def k(help: str) -> Decorator:
    return click.option("-k", "k", type=int, metavar="K", help=help)


def output(help: str) -> Decorator:
    return click.option("-o", "--output", multiple=True, type=PATH, metavar="FILE", help=help)


def plot(help: str) -> Decorator:
    return switch("--plot", help=help)


method = group(
    choice("--effort", EFFORTS, "How hard to search.  [default: balanced]"),
    choice("--init", INITS, "Run textbook Lloyd iterations from this start instead."),
    click.option(
        "--restarts", type=int, metavar="N", help="Keep the best of N textbook runs.  [default: 1]"
    ),
    click.option(
        "--max-iter",
        type=int,
        metavar="N",
        help="Stop a textbook run after N updates.  [default: 300]",
    ),
    click.option(
        "--tol",
        type=float,
        metavar="X",
        help="Stop it once the centers' summed squared movement is at most X.  [default: 0]",
    ),
    click.option("--seed", type=int, metavar="N", help="Seed for random choices.  [default: 0]"),
    switch("--trace", help="Print each step's movement and error on standard error."),
)
space = choice("--space", SPACES, "Where distance is measured.", default="rgb", show_default=True)
keep = click.option(
    "--keep", multiple=True, metavar="COLOR", help="Pin a palette entry. Repeatable."
)
bits = click.option("--bits", metavar="R,G,B", help="Keep entries on a grid, as in 5,6,5.")
background = click.option("--background", metavar="COLOR", help="Flatten transparency onto it.")
dithering = group(
    choice(
        "--dither",
        DITHERS,
        "fs is Floyd-Steinberg; auto is that in smooth gradients only.",
        default="none",
        show_default=True,
    ),
    click.option(
        "--dither-strength", type=float, metavar="0..1", help="How much to dither.  [default: 1]"
    ),
)
max_pixels = click.option(
    "--max-pixels",
    type=int,
    default=MAX_PIXELS,
    show_default=True,
    metavar="N",
    help="Refuse larger images.",
)
reading = group(
    click.option("--frame", type=int, metavar="N", help="Which frame or page to read, from 0."),
    max_pixels,
)
force = switch("-f", "--force", help="Replace outputs that exist and differ.")
dry_run = switch("--dry-run", help="Do the work and report it, but write nothing.")
writing = group(
    output(
        "Write this file instead, in the format of its extension; - is standard output. Repeatable."
    ),
    click.option(
        "-d",
        "--out-dir",
        type=click.Path(),
        metavar="DIR",
        help="Write here, mirroring the trees of folders.",
    ),
    click.option("--suffix", metavar="TEXT", help="Add this to each name instead; may be empty."),
    force,
    switch("--skip-existing", help="Skip an input whose outputs all exist."),
    dry_run,
)
writing_images = group(
    click.option("--format", metavar="LIST", help=f"What to write, of {', '.join(FORMATS)}."),
    writing,
    switch("--skip-if-larger", help="Skip an input whose first output would be larger."),
    switch("--copy-skipped", help="With -d, copy an input that is skipped as larger or unmet."),
)
running = group(
    click.option(
        "--exclude", multiple=True, metavar="GLOB", help="Pass over matching files. Repeatable."
    ),
    click.option(
        "-j", "--jobs", type=int, metavar="N", help="Worker processes.  [default: all cores]"
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster that sees the same files."
    ),
    switch("--json", help="Print one JSON line per input."),
    switch("-q", "--quiet", help="Print errors only."),
)
