"""What the input and output options ask for, checked without touching any file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from imgquant.errors import OptionError
from imgquant.notation import format_named, parse_formats
from imgquant.options import Checked

STREAM = "-"


@dataclass(kw_only=True, eq=False, repr=False)
class Request(Checked):
    """Where inputs come from, where outputs go, and who does the work."""

    inputs: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    out_dir: str | None = None
    format: str | None = None
    suffix: str | None = None
    force: bool = False
    in_place: bool = False
    skip_existing: bool = False
    skip_if_larger: bool = False
    skip_if_unmet: bool = False
    copy_skipped: bool = False
    dry_run: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    json: bool = False
    quiet: bool = False
    plot: bool = False
    trace: bool = False

    def __post_init__(self) -> None:
        self._number("jobs", int, 1)
        self._excludes("scheduler", ["jobs"], "has its own workers")
        self._excludes("output", ["out_dir", "suffix", "in_place"], "names the outputs itself")
        self._excludes(
            "in_place", ["out_dir", "suffix", "format", "skip_existing"], "replaces each PNG"
        )
        self._excludes("skip_existing", ["force"], "leaves existing outputs alone")
        self._excludes("quiet", ["json"], "prints nothing")
        if "" in (*self.output, self.out_dir):
            raise OptionError("an output's name cannot be empty")
        if self.suffix and any(sep in self.suffix for sep in ("/", os.sep)):
            raise OptionError("--suffix is part of a name; give a folder with -d")
        if self.copy_skipped and not (self.out_dir and (self.skip_if_larger or self.skip_if_unmet)):
            raise OptionError("--copy-skipped needs -d, and --skip-if-larger or --skip-if-unmet")
        if STREAM in self.output:
            self.refuse(
                ["skip_existing", "skip_if_larger", "skip_if_unmet"], "-o -, which cannot skip"
            )
        elif self.output:
            self.refuse(["format"], "-o FILE, whose extension gives the format")
        if len(set(self.output)) < len(self.output):
            raise OptionError("-o names one file twice")

    def check_one_input(self) -> None:
        """For commands in which each input has outputs of its own."""
        if self.output and (len(self.inputs) > 1 or os.path.isdir(self.inputs[0])):
            raise OptionError("-o takes one input file; for more, use -d")
        if STREAM in self.inputs and not self.output:
            raise OptionError("standard input has no name to give its outputs; add -o")

    def formats(self, default: Sequence[str], allowed: Sequence[str]) -> tuple[str, ...]:
        """The format of each output, in order."""
        chosen = tuple(default) if self.format is None else parse_formats(self.format)
        if self.in_place:
            return ("png",)
        named = (
            chosen[0] if name == STREAM else format_named(name, allowed) for name in self.output
        )
        return tuple(named) or chosen
