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
        kmeans_elbow,
        load,
        quantize,
        quantize_shared,
        segment,
        segment_elbow,
        segment_shared,
        sweep,
    )
    from imgquant.clustering.kmeans import Clustering
    from imgquant.model import ElbowPoint
    from imgquant.pillow_plugin import register_pillow
    from imgquant.results import FittedPalette, IndexedImage, Quantized, Segmentation, SweepPoint

__version__ = "3.2.0"
__all__ = [
    "Clustering",
    "ElbowPoint",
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
    "kmeans_elbow",
    "load",
    "quantize",
    "quantize_shared",
    "register_pillow",
    "segment",
    "segment_elbow",
    "segment_shared",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'imgquant' has no attribute {name!r}")
    module = "pillow_plugin" if name == "register_pillow" else "api"
    return getattr(importlib.import_module(f"imgquant.{module}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
