"""Messages as the command line prints them."""

import click

from imgquant.cli.streams import write_error
from imgquant.errors import MENTION, spelled

SHORT_FLAGS = {"k": "-k", "output": "-o", "out_dir": "-d"}


def worded(template: str) -> str:
    """A message with flags for its options, and without advice that this command cannot take."""
    context = click.get_current_context(silent=True)
    offered = {parameter.name for parameter in context.command.params} if context else set()
    statement, separator, advice = template.rpartition("; ")
    if separator and any(mention[1] not in offered for mention in MENTION.finditer(advice)):
        template = statement
    return spelled(template, _as_flag)


def complain(template: str) -> None:
    """Say something on standard error."""
    write_error(f"imgquant: {printable(worded(template))}\n")


def printable(text: str) -> str:
    """Text in which a file's or a column's name cannot move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _as_flag(name: str, value: str) -> str:
    flag = SHORT_FLAGS.get(name, "--" + name.replace("_", "-"))
    return flag if value in ("", "True") else f"{flag} {value}"
