"""Where inputs come from, where outputs go, and who does the work."""

import os
from dataclasses import dataclass

from imgquant.errors import OptionError, option

STREAM = "-"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options that a batch itself follows, under their own names."""

    inputs: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    out_dir: str | None = None
    suffix: str | None = None
    force: bool = False
    in_place: bool = False
    skip_existing: bool = False
    skip_if_larger: bool = False
    skip_if_unmet: bool = False
    copy_skipped: bool = False
    dry_run: bool = False
    check: bool = False
    update: bool = False
    jobs: int | None = None
    scheduler: str | None = None

    @property
    def has_several_inputs(self) -> bool:
        return len(self.inputs) > 1 or os.path.isdir(self.inputs[0])

    def check_names(self) -> None:
        """Refuse names that cannot work, without touching any file."""
        if "" in (*self.output, self.out_dir):
            raise OptionError("an output's name cannot be empty")
        if self.suffix and any(separator in self.suffix for separator in ("/", os.sep)):
            raise OptionError(
                f"{option('suffix')} is part of a name; give a folder with {option('out_dir')}"
            )
        if len(set(self.output)) < len(self.output):
            raise OptionError(f"{option('output')} names one file twice")

    def check_one_input(self) -> None:
        """For commands in which each input has outputs of its own."""
        if self.output and self.has_several_inputs:
            raise OptionError(
                f"{option('output')} takes one input file, and {option('out_dir')} more; "
                f"or join them into an animation with {option('fps')}"
            )
        for name in () if self.output else self.inputs:
            if name == STREAM or os.path.dirname(name) in ("/dev", "/dev/fd", "/proc/self/fd"):
                what = "standard input" if name == STREAM else name
                raise OptionError(f"{what} has no name to give its outputs; add {option('output')}")
