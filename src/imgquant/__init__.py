"""Fast k-means color quantization, exact gray segmentation, and the .iqz format.

Names are loaded on first use, so that the command line starts without NumPy.
"""

from imgquant.errors import (
    ImgquantError,
    InputError,
    MissingExtraError,
    OptionError,
    OutputError,
    TooLargeError,
    UnmetTargetError,
)
lazy from imgquant.api import (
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
lazy from imgquant.clustering.kmeans import Clustering
lazy from imgquant.model import ElbowPoint
lazy from imgquant.pillow_plugin import register_pillow
lazy from imgquant.results import FittedPalette, IndexedImage, Quantized, Segmentation, SweepPoint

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
