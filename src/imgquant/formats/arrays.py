"""NumPy's and MATLAB's files, which may hold points or an image."""

import warnings
from typing import BinaryIO

import numpy as np

from imgquant.errors import InputError, decoding, import_extra, listed, option
from imgquant.formats.signatures import NPY
from imgquant.model import Array


def read_array(stream: BinaryIO, variable: str | None) -> Array:
    """An .npy file's array, or a .mat file's named `variable` or else its only numeric array."""
    stream.seek(0)
    is_npy = stream.read(len(NPY)) == NPY
    stream.seek(0)
    with decoding(".npy file" if is_npy else ".mat file"), warnings.catch_warnings(action="ignore"):
        if is_npy:
            return np.asarray(np.load(stream, allow_pickle=False))
        content = import_extra("scipy.io", "mat", "reading .mat").loadmat(stream)
    arrays = {
        name: value
        for name, value in content.items()
        if isinstance(value, np.ndarray)
        and value.dtype.kind in "biuf"
        and not name.startswith("__")
    }
    choices = [name for name, value in arrays.items() if value.size > 1]
    if variable not in arrays and (variable or len(choices) != 1):
        raise InputError(
            f"its numeric arrays are {listed(choices) or 'none'}; choose with {option('variable')}"
        )
    return arrays[variable or choices[0]]


def declared_shape(stream: BinaryIO) -> tuple[int, ...]:
    """The shape that an .npy file's header gives, or () for a .mat file."""
    stream.seek(0)
    if stream.read(len(NPY)) != NPY:
        return ()
    stream.seek(0)
    first = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    return read(stream)[0]
