"""Fast k-means color quantization, exact gray segmentation, and the .iqz format.

Names are loaded on first use, so that the command line starts without NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from imgquant.errors import (
    ImgquantError,
    InputError,
    MissingExtraError,
    OptionError,
    OutputError,
    TooLargeError,
    UnmetTargetError,
)

if TYPE_CHECKING:
    from imgquant.api import (
        fit_palette,
        kmeans,
        load,
        quantize,
        quantize_shared,
        segment,
        segment_shared,
        sweep,
    )
    from imgquant.clustering.kmeans import Clustering
    from imgquant.pillow_plugin import register_pillow
    from imgquant.results import FittedPalette, IndexedImage, Quantized, Segmentation, SweepPoint

__version__ = "2.1.0"
__all__ = [
    "Clustering",
    "FittedPalette",
    "ImgquantError",
    "IndexedImage",
    "InputError",
    "MissingExtraError",
    "OptionError",
    "OutputError",
    "Quantized",
    "Segmentation",
    "SweepPoint",
    "TooLargeError",
    "UnmetTargetError",
    "fit_palette",
    "kmeans",
    "load",
    "quantize",
    "quantize_shared",
    "register_pillow",
    "segment",
    "segment_shared",
    "sweep",
]

_HOMES = {"Clustering": "clustering.kmeans", "register_pillow": "pillow_plugin"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'imgquant' has no attribute {name!r}")
    return getattr(importlib.import_module(f"imgquant.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
