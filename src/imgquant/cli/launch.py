"""The steps from checked options to an exit status, which every command takes."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from imgquant.checks import Options
from imgquant.cli.batch.discover import discover
from imgquant.cli.batch.plan import Extra, Files, Naming, plan
from imgquant.cli.batch.request import STREAM, Request
from imgquant.cli.batch.runner import Runner
from imgquant.cli.batch.work import Work
from imgquant.cli.report import Reporter
from imgquant.cli.streams import require_output
from imgquant.errors import OptionError, import_extra, option
from imgquant.formats.registry import FORMATS, format_named

PLOT = Extra("-plot.png")
TEXT_FORMATS = ("csv", "hex")


class Batch(NamedTuple):
    """Planned jobs, and workers that are ready for them."""

    runner: Runner
    reporter: Reporter
    passed_over: int

    def survey(self, work: Work) -> Iterator[Any]:
        """A first pass over all inputs. Those that fail are reported by `finish`."""
        return self.reporter.progress(self.runner.survey(work), len(self.runner.jobs))

    def finish(self, work: Work) -> int:
        """Do the work, write and report it, and return the exit status."""
        outcomes = self.reporter.progress(self.runner.run(work), len(self.runner.jobs))
        return self.reporter.report(outcomes, self.passed_over)


def output_formats(
    given: Options, usual: Sequence[str], allowed: Collection[str] = FORMATS
) -> tuple[str, ...]:
    """The format of each output, in order."""
    outputs = given.get("output", ())
    if STREAM in outputs:
        skips = ["check", "update", "skip_existing", "skip_if_larger", "skip_if_unmet"]
        given.refuse(skips, f"{option('output', STREAM)}, which cannot skip")
    elif outputs:
        given.refuse(["format"], f"{option('output', 'FILE')}, whose extension gives the format")
    chosen: tuple[str, ...] = given.get("format", tuple(usual))
    named = tuple(chosen[0] if name == STREAM else format_named(name, allowed) for name in outputs)
    if STREAM in outputs and chosen[0] not in TEXT_FORMATS and sys.stdout.isatty():
        raise OptionError(f"{option('output', STREAM)} would write binary data to the terminal")
    return named or chosen


def plots(given: Options) -> tuple[Extra, ...]:
    """The plot, if one is asked for."""
    return (PLOT,) if "plot" in given else ()


@contextmanager
def launch(
    given: Options,
    files: Files,
    columns: Sequence[str],
    naming: Callable[[str], Naming] | None = None,
    also_read: Sequence[str] = (),
) -> Iterator[Batch]:
    """Find the inputs and plan their outputs, if `naming` gives each any of its own.

    `columns` are the facts for `--csv`. No output may replace a file that the options in
    `also_read` name.
    """
    request = Request(**given.only(Request._fields))
    request.check_names()
    if naming:
        request.check_one_input()
    if given.has_any(["json", "csv"]) or STREAM in request.output:
        require_output()
    if "plot" in given:
        import_extra("matplotlib", "plot", option("plot"))
    found = discover(request, files.accepts)
    others = list(given.only(also_read).values())
    planned = plan(found, request, files, naming or (lambda _: Naming()), others)
    with Runner(request, planned, files) as runner:
        reporter = Reporter(given, columns)
        reporter.begin()
        yield Batch(runner, reporter, planned.passed_over)
