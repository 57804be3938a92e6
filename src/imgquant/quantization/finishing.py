"""The last step of quantizing: putting the entries in the order and the form that files hold."""

import numpy as np

from imgquant.model import Bytes, CompressionLevel, Metadata, Pixels, frames_of
from imgquant.pixels.arrays import look_up, stack_frames
from imgquant.pixels.rgba import TRANSPARENT, pack, pack_colors, unpack
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.palette_fitting import all_given_entries
from imgquant.quantization.remapping import Remapped
from imgquant.results import Quantized
from imgquant.settings import QuantizeSettings
lazy from imgquant.formats.png.ordering import reordered


def as_result(
    remapped: Remapped,
    stats: ColorStats,
    settings: QuantizeSettings,
    metadata: Metadata | None = None,
    compression: CompressionLevel | None = None,
) -> Quantized:
    """Remapped pictures as the image that is written. Its compression follows the settings."""
    if compression is None:
        compression = _compression_for(settings)
    entries, indices = remapped.entries, remapped.indices
    has_transparent = stats.histogram.values[0] == TRANSPARENT
    if settings.palette is not None:
        entries, indices = _in_given_order(entries, indices, stats, settings)
    elif compression == CompressionLevel.BEST and indices.ndim == 2:
        indices, entries = reordered(indices, entries, int(has_transparent) + len(settings.keep))
    stored = stored_entries(entries, stats, settings)
    # In a texture, the colors under transparent pixels are data. One entry can keep only one.
    keeps_hidden = len(stats.hidden_colors) < 2 and stats.hidden_colors <= set(
        pack(stored).tolist()
    )
    return Quantized(
        indices,
        stored,
        stats.appearance,
        compression,
        stats.timing,
        metadata=metadata,
        mse=remapped.mse,
        lossless=remapped.mse == 0 and bool(keeps_hidden or not has_transparent),
        notes=stats.notes,
        trace=remapped.steps,
    )


def stored_entries(entries: Pixels, stats: ColorStats, settings: QuantizeSettings) -> Bytes:
    """Entries as RGBA (k, 4). If all transparent pixels hide one color, our entry keeps it."""
    entries = entries.copy()
    ours = entries[len(settings.palette or ()) :]
    if len(stats.hidden_colors) == 1:
        ours[ours == TRANSPARENT] = min(stats.hidden_colors)
    return unpack(entries)


def _compression_for(settings: QuantizeSettings) -> CompressionLevel:
    if settings.method.effort == "best":
        return CompressionLevel.BEST
    return CompressionLevel.HIGH if settings.has_target else CompressionLevel.DEFAULT


def _in_given_order(
    chosen: Pixels, indices: Bytes, stats: ColorStats, settings: QuantizeSettings
) -> tuple[Pixels, Bytes]:
    """All of a given palette, or the device's colors for it, and indices into that."""
    entries = all_given_entries(stats.histogram, settings)
    if len(chosen) < len(entries):
        places = (chosen[:, None] == entries).argmax(axis=1).astype(np.uint8)
        frames = (look_up(places, frame) for frame in frames_of(indices))
        indices = stack_frames(frames, stats.frame_count)
    device = pack_colors(settings.device_palette or ())
    return np.append(device, entries[len(device) :]), indices
