"""The steps that every command takes, from its checked options to its exit status."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from imgquant.cli.batch.discover import discover
from imgquant.cli.batch.plan import Extra, FileKind, Naming, plan, plan_joined
from imgquant.cli.batch.request import STREAM, Request
from imgquant.cli.batch.runner import Runner
from imgquant.cli.batch.task import Work
from imgquant.cli.progress import with_progress
from imgquant.cli.report import Reporter
from imgquant.cli.streams import require_output
from imgquant.errors import OptionError, import_extra, option
from imgquant.formats.registry import FORMATS, TEXT_FORMATS, format_named
from imgquant.rules import GivenOptions

PLOT = Extra("-plot.png")
SAVED_FIT = "fit"  # This is the key of the file that `--save-fit` names.


class Batch(NamedTuple):
    """Planned jobs, and workers that are ready for them."""

    runner: Runner
    reporter: Reporter
    passed_over: int  # This many earlier outputs were found among the inputs.

    def first_pass(self, work: Work) -> Iterator[Any]:
        """What some work makes of each input. Those that fail are reported by `run`."""
        return self._with_progress(self.runner.first_pass(work))

    def run(self, work: Work) -> int:
        """Do the work on each input, write and report its files, and return the exit status."""
        for outcome in self._with_progress(self.runner.run(work)):
            self.reporter.report(outcome)
        self.reporter.report_total(self.passed_over)
        return int(self.reporter.statuses["failed"] + self.reporter.statuses["outdated"] > 0)

    def _with_progress(self, items: Iterator[Any]) -> Iterator[Any]:
        return items if self.reporter.quiet else with_progress(items, len(self.runner.jobs))


@contextmanager
def launch(
    inputs: tuple[str, ...],
    given: GivenOptions,
    kind: FileKind,
    columns: Sequence[str],
    naming: Callable[[str], Naming] | None = None,
    also_read: Sequence[str] = (),
) -> Iterator[Batch]:
    """Find the inputs and plan their outputs, if `naming` gives each any of its own.

    `columns` are the fields for `--csv`. No output may replace a file that the options in
    `also_read` name.
    """
    request = Request(inputs=inputs, **given.fields_of(Request))
    request.check_names()
    joins = naming and "fps" in given and request.output and request.has_several_inputs
    if joins:
        given.refuse(["skip_if_larger"], "an animation that is made of several files")
    elif naming:
        request.check_one_input()
    if given.has_any(["json", "csv"]) or STREAM in request.output:
        require_output()
    if "plot" in given:
        import_extra("matplotlib", "plot", option("plot"))
    found = discover(request, kind.accepts)
    others = [given[name] for name in also_read if name in given]
    if naming and joins:
        planned = plan_joined(found, request, kind, naming(""), others)
    else:
        planned = plan(found, request, kind, naming or (lambda _: Naming()), others)
    with Runner(request, planned, kind) as runner:
        reporter = Reporter(given, columns)
        reporter.report_header()
        yield Batch(runner, reporter, planned.passed_over)


def output_formats(
    given: GivenOptions, default: Sequence[str], allowed: Collection[str] = FORMATS
) -> tuple[str, ...]:
    """The format of each output, in order."""
    outputs = given.get("output", ())
    if STREAM in outputs:
        skips = ["check", "update", "skip_existing", "skip_if_larger", "skip_if_unmet"]
        given.refuse(skips, f"{option('output', STREAM)}, which cannot skip")
    elif outputs:
        given.refuse(["format"], f"{option('output', 'FILE')}, whose extension gives the format")
    chosen: tuple[str, ...] = given.get("format", tuple(default))
    named = tuple(chosen[0] if name == STREAM else format_named(name, allowed) for name in outputs)
    if STREAM in outputs and chosen[0] not in TEXT_FORMATS and sys.stdout.isatty():
        raise OptionError(f"{option('output', STREAM)} would write binary data to the terminal")
    return named or chosen


def plots(given: GivenOptions) -> tuple[Extra, ...]:
    """The plot, if one is asked for."""
    return (PLOT,) if "plot" in given else ()
