"""Which options go together. The command line and the Python API share these rules."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from imgquant.errors import OptionError, option
from imgquant.options import OPTIONS, TargetOptions, names_in

FITTING = ("init", "restarts", "seed", "max_iter", "tol", "trace")
TARGETS = tuple(names_in(TargetOptions))

# Each row has an option, those that cannot go with it, and the reason.
EXCLUSIONS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("palette", ("keep", "bits", "shared_palette", *FITTING), "gives every color"),
    (
        "thresholds",
        ("shared_thresholds", "centers", "save_fit", "effort", *FITTING),
        "leaves nothing to fit",
    ),
    ("centers", ("effort", "init", "restarts", "seed"), "is the one start"),
    ("init", ("effort",), "replaces the default method"),
    ("shared_palette", TARGETS, "leaves no colors to search"),
    ("trace", TARGETS, "follows a single fit"),
    ("raw_labels", ("tint",), "has no colors"),
    ("scheduler", ("jobs",), "has its own workers"),
    ("output", ("out_dir", "suffix", "in_place"), "names the outputs itself"),
    ("in_place", ("out_dir", "suffix", "format", "skip_existing"), "replaces each input"),
    ("paper", ("in_place",), "discards what a scan may be kept for"),
    ("in_place", ("frame",), "would lose the other frames"),
    ("in_place", ("device_palette",), "would take the written colors for the picture's next time"),
    ("update", ("in_place", "skip_existing"), "goes by the age of the outputs"),
    ("update", ("shared_palette", "shared_thresholds"), "redoes each input by itself"),
    ("skip_existing", ("force",), "leaves existing outputs alone"),
    ("quiet", ("json", "csv"), "prints nothing"),
    ("json", ("csv",), "takes standard output"),
    ("durations", ("fps",), "times the frames itself"),
    ("channel", ("gray",), "is gray already"),
)
# Each row has an option, and others of which it needs at least one.
NEEDS = (
    ("restarts", ("init",)),
    ("max_iter", ("init", "centers")),
    ("tol", ("init", "centers")),
    ("skip_if_unmet", TARGETS),
    ("copy_skipped", ("out_dir",)),
    ("copy_skipped", ("skip_if_larger", "skip_if_unmet")),
    ("in_place", ("k", "palette", *TARGETS)),  # It loses detail for good, so nothing is assumed.
    ("device_palette", ("palette",)),
    ("fit", ("resize",)),
    ("strip", ("in_place",)),
)


class GivenOptions(dict[str, Any]):
    """The options that a caller gave, parsed and found to go together.

    An option that is None, off or an empty tuple was not given, and is left out.
    """

    def __init__(self, values: Mapping[str, Any], available: Collection[str]) -> None:
        """`available` names every option that the caller could have given."""
        super().__init__()
        for name, value in values.items():
            if name not in available:
                raise TypeError(f"got an unexpected keyword argument {name!r}")
            parsed = None if value is None else OPTIONS[name].parse(name, value)
            is_empty = isinstance(parsed, tuple) and not parsed
            if not (parsed is None or parsed is False or is_empty):
                self[name] = parsed
        for name, others, reason in EXCLUSIONS:
            if name in self:
                self.refuse(others, f"{option(name)}, which {reason}")
        for name, others in NEEDS:
            if name in self and not self.has_any(others):
                choices = " or ".join(option(other) for other in others if other in available)
                raise OptionError(f"{option(name)} needs {choices}")

    def has_any(self, names: Iterable[str]) -> bool:
        return any(name in self for name in names)

    def fields_of(self, settings: type) -> dict[str, Any]:
        """The given options that are fields of a dataclass."""
        return {each.name: self[each.name] for each in fields(settings) if each.name in self}

    def refuse(self, names: Iterable[str], use: str) -> None:
        """Refuse options that mean nothing for some use."""
        for name in names:
            if name in self:
                raise OptionError(f"{option(name)} cannot be used with {use}")
