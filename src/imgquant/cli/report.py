"""Telling the user what happened: results on standard output, all else on standard error."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO, TypeVar

from imgquant.batch.request import STREAM, Request
from imgquant.batch.runner import Outcome
from imgquant.model import Step

BAR_WIDTH = 30
Item = TypeVar("Item")


def printable(text: str) -> str:
    """Text in which a file's or a column's name cannot move the cursor or start a line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def complain(message: str) -> None:
    _say(f"imgquant: {message}", sys.stderr)


def progress(items: Iterable[Item], total: int, request: Request) -> Iterator[Item]:
    """The items, with a bar on the terminal while the next one is awaited."""
    if total < 2 or request.quiet or not sys.stderr.isatty():
        yield from items
        return
    iterator = iter(items)
    for done in range(total + 1):
        bar = f"[{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}"
        print(bar, end="\r", file=sys.stderr, flush=True)
        try:
            item = next(iterator)
        except StopIteration:
            return
        finally:
            print(" " * len(bar), end="\r", file=sys.stderr, flush=True)
        yield item


def results_stream(request: Request) -> TextIO:
    return sys.stderr if STREAM in request.output else sys.stdout


def report(outcomes: Iterable[Outcome], total: int, request: Request) -> int:
    """Print each outcome as it arrives, then a total, and return the exit status."""
    results = results_stream(request)
    statuses: Counter[str] = Counter()
    read, written = 0, 0
    for outcome in progress(outcomes, total, request):
        statuses[outcome.status] += 1
        product = outcome.product
        if outcome.status == "failed":
            complain(outcome.reason or "")
        elif not request.quiet:
            for note in product.notes:
                complain(f"{outcome.input}: {note}")
        if outcome.outputs and "input_bytes" in product.facts:
            read, written = read + product.facts["input_bytes"], written + outcome.outputs[0][1]
        trace(product.trace, request)
        if request.json:
            print(json.dumps(_record(outcome, request), allow_nan=False), file=results, flush=True)
        elif not request.quiet and outcome.status != "failed":
            for line in _lines(outcome, request):
                _say(line, results)
    if total != 1 and not request.quiet:
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        saving = f"; first outputs {written:,} bytes, {_change(written, read)}" if read else ""
        _say(
            f"{total} inputs: {counts}{saving}" if total else "imgquant: no inputs found",
            sys.stderr,
        )
    return int(statuses["failed"] > 0)


def trace(steps: Sequence[Step], request: Request) -> None:
    for step in steps if request.trace else ():
        text = f"step {step.iteration}: movement {step.movement:.9g}, squared error {step.sse:.9g}"
        print(json.dumps(_step(step)) if request.json else text, file=sys.stderr, flush=True)


def _record(outcome: Outcome, request: Request) -> dict[str, object]:
    record: dict[str, object] = {
        "input": outcome.input,
        "status": outcome.status,
        "outputs": [{"path": path, "bytes": size} for path, size in outcome.outputs],
    }
    if outcome.reason:
        record["error" if outcome.status == "failed" else "reason"] = outcome.reason
    record |= outcome.product.facts
    if request.trace:
        record["trace"] = [_step(step) for step in outcome.product.trace]
    return record


def _step(step: Step) -> dict[str, object]:
    return step._asdict() | {"centers": step.centers.tolist()}


def _lines(outcome: Outcome, request: Request) -> list[str]:
    product = outcome.product
    summary, *details = [f"skipped: {outcome.reason}"] if outcome.reason else product.lines
    original = product.facts.get("input_bytes")
    files = [
        f"{path} ({size:,} bytes"
        + (f", {_change(size, original)})" if original and not path.endswith("-plot.png") else ")")
        for path, size in outcome.outputs
    ]
    if files:
        summary += f" -> {', '.join(files)}"
        summary += (
            " [dry run]" if request.dry_run else " [unchanged]" * (outcome.status == "unchanged")
        )
    return [f"{outcome.input}: {summary}", *(f"  {line}" for line in details)]


def _change(size: int, original: int) -> str:
    if size == original:
        return "the same size"
    percent = abs(size / original - 1) * 100
    amount = (
        f"{percent:.0f}%" if 1 <= percent <= 99 or percent > 100 else f"{int(percent * 10) / 10}%"
    )
    return f"{amount} {'smaller' if size < original else 'larger than the input'}"


def _say(line: str, stream: TextIO) -> None:
    print(printable(line), file=stream, flush=True)
