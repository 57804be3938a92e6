"""Telling the user what happened: results on standard output, all else on standard error."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from imgquant.cli.batch.request import STREAM
from imgquant.cli.batch.runner import Outcome
from imgquant.cli.streams import write_error, write_out
from imgquant.cli.wording import complain, printable, worded
from imgquant.errors import option
from imgquant.notation import as_text, counted
from imgquant.rules import GivenOptions
lazy from imgquant.model import Step


class Reporter:
    """Prints what it is told, in the form that the options ask for, and keeps the totals."""

    def __init__(self, given: GivenOptions, columns: Sequence[str]) -> None:
        """`columns` are the facts that a table has, between the usual ones."""
        self.json, self.quiet, self._csv = "json" in given, "quiet" in given, "csv" in given
        self.for_people = not (self.json or self._csv or self.quiet)
        self._checking = "check" in given
        self._columns = ["input", "status", *columns, "output", "bytes", "message"]
        self._tracing, self._dry_run = "trace" in given, "dry_run" in given
        self.write = write_error if STREAM in given.get("output", ()) else write_out
        self.statuses: Counter[str] = Counter()
        self._bytes_read = self._bytes_written = 0

    def report_header(self) -> None:
        """Print what comes before any outcome."""
        if self._csv:
            self._write_rows([self._columns])

    def report(self, outcome: Outcome) -> None:
        """Print how one job ended."""
        self.statuses[outcome.status] += 1
        self.report_details(outcome)
        listed = outcome.status == "outdated" if self._checking else outcome.status != "failed"
        if self.for_people and listed:
            self.write("".join(f"{printable(line)}\n" for line in self._lines(outcome)))
        if outcome.outputs and "input_bytes" in outcome.product.facts:
            self._bytes_read += outcome.product.facts["input_bytes"]
            self._bytes_written += outcome.outputs[0].size

    def report_total(self, passed_over: int) -> None:
        """Print a closing line, unless there was just one input."""
        if (self.statuses.total() != 1 or passed_over) and not self.quiet:
            total = _total(self.statuses, passed_over, self._bytes_read, self._bytes_written)
            write_error(total + "\n")

    def report_details(self, outcome: Outcome) -> None:
        """Print an outcome's error, notes and trace, and its JSON line or its rows."""
        name = outcome.input if isinstance(outcome.input, str) else None
        if outcome.status == "failed":
            complain(outcome.reason or "")
        for note in () if self.quiet else outcome.product.notes:
            complain(f"{name}: {note}" if name else note)
        if outcome.product.trace is not None:
            self.trace(outcome.product.trace, name)
        if self.json:
            self.write(json.dumps(self._record(outcome), allow_nan=False) + "\n")
        if self._csv:
            self._write_rows(self._rows(outcome))

    def _write_rows(self, rows: Iterable[Sequence[object]]) -> None:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        self.write(text.getvalue())

    def _rows(self, outcome: Outcome) -> Iterator[list[object]]:
        shared = {"input": outcome.input, "status": outcome.status, **outcome.product.facts}
        shared["message"] = worded(outcome.reason) if outcome.reason else shared.get("reason")
        if outcome.outputs:
            shared |= {"output": outcome.outputs[0].path, "bytes": outcome.outputs[0].size}
        for row in outcome.product.rows or [{}]:
            yield [_cell(row.get(column, shared.get(column))) for column in self._columns]

    def trace(self, steps: Sequence[Step], name: str | None = None) -> None:
        """Print the steps of a fit, if they were asked for."""
        if not self._tracing:
            return
        if not steps:
            note = f"the exact method has no steps to trace; {option('init', 'kmeans++')} has"
            complain(f"{name}: {note}" if name else note)
        for step in steps:
            text = f"step {step.iteration}: movement {step.movement:.9g}, "
            text += f"squared error {step.sse:.9g}"
            write_error((json.dumps(_step(step)) if self.json else text) + "\n")

    def _record(self, outcome: Outcome) -> dict[str, Any]:
        record: dict[str, Any] = {
            "input": outcome.input,
            "status": outcome.status,
            "outputs": [
                {"path": each.path, "bytes": each.size, **each.facts} for each in outcome.outputs
            ],
        }
        if outcome.reason:
            record["error" if outcome.status == "failed" else "reason"] = worded(outcome.reason)
        record |= outcome.product.facts
        if self._tracing:
            record["trace"] = [_step(step) for step in outcome.product.trace or ()]
        return record

    def _lines(self, outcome: Outcome) -> list[str]:
        skipped = [f"skipped: {worded(outcome.reason)}"] if outcome.reason else None
        summary, *details = skipped or outcome.product.lines
        stated, original = summary.split(", "), outcome.product.facts.get("input_bytes")
        files = []
        for path, size, extra, facts in outcome.outputs:
            change = f", {_change(size, original)}" if original and not extra else ""
            if "bits_per_pixel" in facts:
                change += f", {counted(facts['bits_per_pixel'], 'bit')} per pixel"
            if "frames" in facts and (frames := counted(facts["frames"], "frame")) not in stated:
                change += f", {frames}"
            files.append(f"{path} ({size:,} bytes{change})")
        if files:
            summary += f" -> {', '.join(files)}"
            if self._checking:
                summary += " [would be written]"
            elif self._dry_run:
                summary += " [dry run]"
            elif outcome.status == "unchanged":
                summary += " [unchanged]"
        return [f"{outcome.input}: {summary}", *(f"  {line}" for line in details)]


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = " ".join(map(str, value))
    return as_text(printable(value)) if isinstance(value, str) else value


def _total(statuses: Counter[str], passed_over: int, read: int, written: int) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    parts = [
        f"{counted(statuses.total(), 'input')}: {counts}" if counts else "imgquant: no inputs found"
    ]
    if passed_over:
        parts.append(f"{counted(passed_over, 'earlier output')} passed over")
    if read:
        parts.append(f"total {written:,} bytes, {_change(written, read)}")
    return "; ".join(parts)


def _step(step: Step) -> dict[str, object]:
    return step._asdict() | {"centers": step.centers.tolist()}


def _change(size: int, original: int) -> str:
    if size == original:
        return "the same size"
    percent = abs(size / original - 1) * 100
    whole = 1 <= percent <= 99 or percent > 100
    amount = f"{percent:.0f}%" if whole else f"{int(percent * 10) / 10}%"
    return f"{amount} {'smaller' if size < original else 'larger than the input'}"
