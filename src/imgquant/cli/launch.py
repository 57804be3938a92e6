"""The steps from a checked request to an exit status, which every command takes."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from imgquant.batch.discover import discover
from imgquant.batch.plan import Job, Naming, plan
from imgquant.batch.request import STREAM, Request
from imgquant.batch.runner import Runner, Work
from imgquant.cli.report import progress, report
from imgquant.errors import OptionError, import_extra


class Batch(NamedTuple):
    """Planned jobs, and workers that are ready for them."""

    jobs: list[Job]
    runner: Runner

    def survey(self, work: Work, options: Any) -> Iterator[Any]:
        """A first pass over all inputs. Those that fail are reported by `finish`."""
        found = self.runner.survey(work, options, self.jobs)
        return progress(found, len(self.jobs), self.runner.request)

    def finish(self, work: Work, options: Any) -> int:
        """Do the work, write and report it, and return the exit status."""
        return report(
            self.runner.run(work, options, self.jobs), len(self.jobs), self.runner.request
        )


@contextmanager
def launch(
    request: Request,
    accepts: Callable[[str], bool],
    naming: Naming,
    also_read: Sequence[str | None] = (),
) -> Iterator[Batch]:
    """Find the inputs and plan their outputs. No output may replace the files `also_read`."""
    if naming.formats:
        request.check_one_input()
        if STREAM in request.output and naming.formats[0] != "csv" and sys.stdout.isatty():
            raise OptionError("-o - would write binary data to the terminal")
    if request.plot:
        import_extra("matplotlib", "plot", "--plot")
    jobs = plan(discover(request, accepts), request, naming, [path for path in also_read if path])
    with Runner(request, len(jobs)) as runner:
        yield Batch(jobs, runner)
