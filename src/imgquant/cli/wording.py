"""Messages as the command line prints them."""

import click

from imgquant.cli.streams import write_error
from imgquant.errors import MENTION, spelled
from imgquant.options import OPTIONS

KNOWN_BY_SHORT_FLAG = ("k", "output", "out_dir")


def worded(template: str) -> str:
    """A message with flags for its options, and without advice that this command cannot take."""
    context = click.get_current_context(silent=True)
    offered = {parameter.name for parameter in context.command.params} if context else set()
    statement, separator, advice = template.rpartition("; ")
    if separator and any(mention[1] not in offered for mention in MENTION.finditer(advice)):
        template = statement
    return spelled(template, _spell)


def complain(template: str) -> None:
    """Say something on standard error."""
    write_error(f"imgquant: {printable(worded(template))}\n")


def printable(text: str) -> str:
    """Text in which a file's or a column's name cannot move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def as_flag(name: str) -> str:
    """An option's long form on the command line."""
    return "--" + name.replace("_", "-")


def _spell(name: str, value: str) -> str:
    flag = str(OPTIONS[name].short) if name in KNOWN_BY_SHORT_FLAG else as_flag(name)
    return flag if value in ("", "True") else f"{flag} {value}"
