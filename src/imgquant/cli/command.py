"""Making a command: its help in sections, and its options checked."""

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from imgquant.checks import Options
from imgquant.cli.wording import complain, worded
from imgquant.errors import ImgquantError, OptionError

PATH = click.Path(allow_dash=True, readable=False)  # for completion; a bad input fails alone
EXPANDS_INPUTS = os.name == "nt"  # where the shell leaves that to the program

Sections = Mapping[str, Sequence[click.Option]]  # by title, in the order of the help


class Command(click.Command):
    def __init__(self, name: str, sections: Sections, **settings: Any) -> None:
        inputs = click.Argument(["inputs"], nargs=-1, required=True, type=PATH, metavar="INPUT...")
        options = [option for section in sections.values() for option in section]
        super().__init__(name, params=[inputs, *options], **settings)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.sections.items():
            with formatter.section(title):
                records = (option.get_help_record(ctx) for option in options)
                formatter.write_dl([record for record in records if record])


def command(sections: Sections, examples: str) -> Callable[[Callable[[Options], int]], Command]:
    """Make a command of a function that takes the options and returns an exit status."""

    def decorate(function: Callable[[Options], int]) -> Command:
        def invoke(inputs: tuple[str, ...], **offered: Any) -> None:
            try:
                status = function(Options(offered | {"inputs": _expanded(inputs)}))
            except OptionError as error:
                raise click.UsageError(worded(error.template)) from None
            except ImgquantError as error:
                complain(error.template)
                status = 1
            click.get_current_context().exit(status)

        lines = "".join(f"\n  imgquant {line.strip()}" for line in examples.strip().splitlines())
        epilog = f"\b\nExamples:{lines}"
        return Command(
            function.__name__, sections, callback=invoke, help=function.__doc__, epilog=epilog
        )

    return decorate


def _expanded(inputs: tuple[str, ...]) -> tuple[str, ...]:
    """Only inputs are expanded: the pattern of an `--exclude` must stay one."""
    if not EXPANDS_INPUTS:
        return inputs
    names: list[str] = []
    for name in map(os.path.expanduser, inputs):
        matches = [] if os.path.lexists(name) else sorted(glob.glob(name, recursive=True))
        names += matches or [name]
    return tuple(names)
