"""A list that lives in a temporary file, so that memory stays flat however long it gets."""

import contextlib
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from imgquant import progress
from imgquant.errors import InputError
from imgquant.files import reason


class Spool[Item](Sequence[Item]):
    """The file has no name, so it is gone when the process ends, however that happens."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._offsets: list[int] = []
        with _in_the_temporary_folder():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for item in items:
            with _in_the_temporary_folder():
                self._offsets.append(self._file.tell())
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, number: Any) -> Any:
        self._file.seek(self._offsets[number])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Item]:
        return (self[number] for number in progress.tracked(range(len(self)), "frame", len(self)))


@contextlib.contextmanager
def _in_the_temporary_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"its frames cannot be kept in the temporary folder: {reason(error)}"
        ) from None
