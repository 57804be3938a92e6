"""The options that several commands have."""

from typing import Any, get_args

import click

from imgquant.cli.command import PATH
from imgquant.formats.registry import FORMATS
from imgquant.settings import MAX_PIXELS, Dither, Effort, Fit, Init, SpaceName, YesOrNo


def switch(names: str, help: str) -> click.Option:
    return click.Option(names.split(), is_flag=True, help=help)


def value(names: str, metavar: str, help: str, kind: Any = str, **more: Any) -> click.Option:
    return click.Option(names.split(), type=kind, metavar=metavar, help=help, **more)


def choice(name: str, literal: Any, help: str) -> click.Option:
    choices = click.Choice(get_args(literal), case_sensitive=False)
    return click.Option([name], type=choices, help=help)


def k(long_form: str, help: str) -> click.Option:
    return value(f"-k {long_form} k", "K", help, int)


def output(help: str) -> click.Option:
    return value("-o --output", "FILE", f"{help} Repeatable.", PATH, multiple=True)


dither = choice("--dither", Dither, "Mix colors. auto looks best.  [default: none]")
dither_strength = value("--dither-strength", "0..1", "How much to dither.  [default: 1]", float)
space = choice(
    "--space", SpaceName, "Where distance is measured.  [default: rgb, or xyb for dithering]"
)
keep = value("--keep", "COLOR", "Give this color an entry. Repeatable.", multiple=True)
bits = value("--bits", "R,G,B", "Keep entries on a grid, as in 5,6,5.")
resize = value("--resize", "WxH", "Resize first, as in 800x480.")
fit = choice("--fit", Fit, "How to resize.  [default: inside, which never enlarges]")
alpha_threshold = value(
    "--alpha-threshold", "N", "Make alpha opaque from N up, and transparent below.", int
)
background = value("--background", "COLOR", "Flatten transparency onto it.")

exclude = value("--exclude", "GLOB", "Pass over matching files. Repeatable.", multiple=True)
max_pixels = value("--max-pixels", "N", f"Refuse larger images.  [default: {MAX_PIXELS}]", int)
variable = value("--variable", "NAME", "Which array of a .mat file to use.")
frame = value("--frame", "N", "Read only this frame or page, from 0.", int)
reading = [exclude, frame, variable, max_pixels]
standardize = switch("--standardize", "Give every column or band the same spread first.")
table_reading = [
    value("--columns", "LIST", "Use these, by name or by number from 0."),
    choice("--header", YesOrNo, "Whether a first row of numbers names the columns."),
    switch("--drop-missing", "Leave out rows with a missing value."),
]
measuring = [
    value("--smooth", "SIGMA", "Blur first, by so many pixels.", float),
    switch("--flat-field", "Estimate uneven light, and divide it out."),
    value("--nodata", "VALUE", "Leave out pixels of this value.", float),
    value("--mask", "FILE", "Leave out pixels where this image is black.", PATH),
    value("--channel", "N", "Use only this band or channel, from 0.", int),
    switch("--gray", "Use a color image's luma."),
]

force = switch("-f --force", "Replace outputs that exist and differ.")
dry_run = switch("--dry-run", "Do the work and report it, but write nothing.")
writing = [
    output("Write this file, in the format of its extension; - is standard output."),
    value("-d --out-dir", "DIR", "Write here, mirroring the trees of folders.", click.Path()),
    value("--suffix", "TEXT", "Add this to each name instead; may be empty."),
    force,
    dry_run,
    switch("--check", "Write nothing, list what would change, and exit 1 if anything would."),
    switch("--update", "Skip an input whose outputs are newer, and replace the others'."),
    switch("--skip-existing", "Skip an input whose outputs all exist."),
]
writing_images = [
    value("--format", "LIST", f"What to write, of {', '.join(FORMATS)}."),
    *writing,
    switch("--skip-if-larger", "Skip an input whose first output would be larger."),
    switch("--copy-skipped", "With -d, copy an input that is skipped as larger or unmet."),
]

running = [
    switch("--json", "Print one JSON line per input."),
    switch("--csv", "Print a table, with a header."),
    switch("-q --quiet", "Print errors only."),
    value("-j --jobs", "N", "Worker processes.  [default: all cores]", int),
    value("--scheduler", "ADDRESS", "Run on a Dask cluster that sees the same files."),
]
method = [
    choice("--effort", Effort, "How hard to search.  [default: balanced]"),
    value("--seed", "N", "Seed for random choices.  [default: 0]", int),
    choice("--init", Init, "Run textbook Lloyd iterations from this start instead."),
    value("--restarts", "N", "Keep the best of N textbook runs.  [default: 1]", int),
    value("--max-iter", "N", "Stop a textbook run after N updates.  [default: 300]", int),
    value(
        "--tol",
        "X",
        "Stop it once the centers' summed squared movement is at most X.  [default: 0]",
        float,
    ),
    switch("--trace", "Print each step's movement and error on standard error."),
]
