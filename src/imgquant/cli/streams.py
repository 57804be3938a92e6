"""The command's standard streams, any of which may be closed, full or gone."""

import io
import os
import sys

from imgquant.files import reason


class StandardOutputError(Exception):
    """Standard output cannot be written, so the whole run ends. A closed pipe has no message."""


def open_streams() -> None:
    """Open the null device for each closed standard stream.

    Otherwise the next file to be opened would get that stream's file descriptor.
    """
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        try:
            os.fstat(number)
        except OSError:
            os.open(os.devnull, os.O_RDWR)  # This takes the lowest free descriptor.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def require_output() -> None:
    """Fail if standard output is closed. This is for runs whose only result is what they print."""
    if sys.__stdout__ is None:
        raise StandardOutputError("it is closed")


def write_out(data: str | bytes) -> None:
    """Write to standard output, and flush it."""
    try:
        if isinstance(data, str):
            sys.stdout.write(data)
        else:
            sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        sys.stdout = io.StringIO()  # Otherwise the interpreter would flush it again on exit.
        raise StandardOutputError(
            "" if isinstance(error, BrokenPipeError) else reason(error)
        ) from None


def write_error(text: str) -> None:
    """Write to standard error. If that fails there is nobody to tell, and the work goes on."""
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        sys.stderr = io.StringIO()
