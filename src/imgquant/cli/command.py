"""Making a click command out of declared options, with a short and a long help."""

import glob
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from imgquant.cli.wording import as_flag, complain, worded
from imgquant.errors import ImgquantError, OptionError
from imgquant.options import OPTIONS
from imgquant.rules import GivenOptions

# This type gives shell completion. It checks nothing, so that a bad input fails alone.
PATH = click.Path(allow_dash=True, readable=False)
EXPANDS_INPUTS = os.name == "nt"  # Windows's shells leave wildcards to the program.

Run = Callable[[tuple[str, ...], GivenOptions], int]  # It returns the exit status.


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Which options a command takes, and how its help presents them."""

    sections: Mapping[str, Sequence[str]]  # `--help` shows these options under these titles,
    everyday: Sequence[str]  # and `-h` shows only these.
    examples: Sequence[str]
    k_flag: str = "--colors"  # This is the long form of `-k`.
    wording: Mapping[str, str] = field(default_factory=dict)  # This replaces an option's help.


class Command(click.Command):
    def __init__(self, run: Run, usage: Usage) -> None:
        self._run, self._usage = run, usage
        self._flags = {
            name: _flag(name, usage) for each in usage.sections.values() for name in each
        }
        inputs = click.Argument(["inputs"], nargs=-1, required=True, type=PATH, metavar="INPUT...")
        short_help = click.Option(
            ["-h"], is_flag=True, is_eager=True, expose_value=False, callback=self._show_short_help
        )
        super().__init__(
            run.__name__,
            context_settings={"help_option_names": ["--help"]},
            callback=self._invoke,
            params=[inputs, *self._flags.values(), short_help],
            help=run.__doc__,
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in self._usage.sections.items():
            self._write_section(ctx, formatter, title, names)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in self._usage.examples:
                formatter.write_text(f"imgquant {self.name} {line}")

    def _show_short_help(self, ctx: click.Context, _: click.Parameter, asked: bool) -> None:
        if not asked or ctx.resilient_parsing:
            return
        formatter = ctx.make_formatter()
        self.format_usage(ctx, formatter)
        formatter.write_text(inspect.cleandoc(self.help or "").partition("\n")[0])
        title = "Everyday options (--help shows all)"
        self._write_section(ctx, formatter, title, self._usage.everyday)
        self.format_epilog(ctx, formatter)
        click.echo(formatter.getvalue().rstrip("\n"))
        ctx.exit()

    def _write_section(
        self, ctx: click.Context, formatter: click.HelpFormatter, title: str, names: Sequence[str]
    ) -> None:
        records = (self._flags[name].get_help_record(ctx) for name in names)
        with formatter.section(title):
            formatter.write_dl([record for record in records if record])

    def _invoke(self, inputs: tuple[str, ...], **values: Any) -> None:
        try:
            status = self._run(_expanded(inputs), GivenOptions(values, self._flags))
        except OptionError as error:
            raise click.UsageError(worded(error.template)) from None
        except ImgquantError as error:
            complain(error.template)
            status = 1
        click.get_current_context().exit(status)


def command(usage: Usage) -> Callable[[Run], Command]:
    """Make a command of a function that takes the inputs and the options."""
    return lambda run: Command(run, usage)


def _flag(name: str, usage: Usage) -> click.Option:
    declared = OPTIONS[name]
    spellings = [
        declared.short,
        usage.k_flag if name == "k" else as_flag(name),
        declared.alias,
        name,
    ]
    help = usage.wording.get(name, declared.help) + " Repeatable." * declared.repeatable
    settings: dict[str, Any] = {"type": declared.kind, "multiple": declared.repeatable}
    if declared.kind is bool:
        settings = {"is_flag": True}
    elif declared.choices:
        settings["type"] = click.Choice(declared.choices, case_sensitive=False)
    elif declared.metavar in ("FILE", "DIR"):
        settings["type"] = PATH
    return click.Option(
        list(filter(None, spellings)), metavar=declared.metavar, help=help, **settings
    )


def _expanded(inputs: tuple[str, ...]) -> tuple[str, ...]:
    """Only inputs are expanded: the pattern of an `--exclude` must stay a pattern."""
    if not EXPANDS_INPUTS:
        return inputs
    names: list[str] = []
    for name in map(os.path.expanduser, inputs):
        matches = [] if os.path.lexists(name) else sorted(glob.glob(name, recursive=True))
        names += matches or [name]
    return tuple(names)
