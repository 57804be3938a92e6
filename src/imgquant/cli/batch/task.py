"""What a command's work is given for one input, and what it gives back."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from imgquant.errors import ImgquantError, InputError, naming
from imgquant.files import File

# Defining a class with fields evaluates their types, so even a lazy import would load NumPy here.
if TYPE_CHECKING:
    from imgquant.model import Step


class Input(NamedTuple):
    file: File
    formats: tuple[str, ...] = ()  # These are the formats of its outputs.
    parts: tuple[str, ...] = ()  # If it joins several files, these are they, and `file` is a title.
    reserve: Callable[[int], None] = lambda _: None  # It waits for memory for this many pixels.


class Product(NamedTuple):
    """The files that the work made of an input, and what to say about them."""

    files: Mapping[str, bytes] = {}  # The key is a format, or an extra's ending.
    facts: Mapping[str, Any] = {}  # These are the fields of the JSON line.
    lines: Sequence[str] = ()  # People are shown these: a summary, and then details.
    notes: Sequence[str] = ()
    trace: Sequence[Step] | None = None  # This is None if nothing was fitted.
    rows: Sequence[Mapping[str, Any]] = ()  # `--csv` prints these, or else one row of the facts.
    skip: str | None = None  # This says why nothing is to be written.
    file_facts: Mapping[str, Mapping[str, Any]] = {}  # These describe single files, by their keys.


Work = Callable[[Input], Any]


class Task(NamedTuple):
    """The work on one input, as something that can be sent to a worker."""

    work: Work
    file: File
    formats: tuple[str, ...]
    parts: tuple[str, ...]

    def __call__(self, reserve: Callable[[int], None] = lambda _: None) -> Any:
        with failing_alone(self.file):
            return self.work(Input(self.file, self.formats, self.parts, reserve))


@contextlib.contextmanager
def failing_alone(name: object) -> Iterator[None]:
    """Make one of our errors of whatever goes wrong with an input, so that the others go on."""
    with naming(name):
        try:
            yield
        except ImgquantError:
            raise
        except MemoryError:
            raise InputError("there is not enough memory for it") from None
        except Exception as error:
            raise InputError(f"unexpected {type(error).__name__}: {error}") from None
