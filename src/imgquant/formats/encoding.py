"""An indexed image as the bytes of any format in the registry."""

from collections.abc import Iterable
from dataclasses import replace

from imgquant.errors import InputError, option
from imgquant.formats.deltas import schedule, timing_of
from imgquant.formats.png.streams import PngStreams
from imgquant.formats.profiles import srgb_entries, usable_code
from imgquant.formats.registry import Format, format_named, format_of, load
from imgquant.model import Appearance, Indexed, Timing
from imgquant.pixels.rgba import alphas_in_use, pack_colors, unpack


def encode(image: Indexed, name: str) -> bytes:
    """The file of an image in the format of this name or extension."""
    return encode_all(image, [name])[name]


def encode_all(image: Indexed, names: Iterable[str]) -> dict[str, bytes]:
    """The files of an image in several formats, by name. Work that they share is done once."""
    files, streams = {}, None
    # An .iqz goes before its PNG, since its writer makes their shared stream on a second core.
    for name in sorted(names, key=lambda name: format_of(name).at_most is None):
        format, written = format_of(name), as_written(image, name)
        _check_room(written, name)
        writer = load(format.writer)
        if format.png_streams:
            streams = streams or PngStreams(written)
            files[name] = writer(written, streams)
        else:
            files[name] = writer(written)
    return files


def largest_files(image: Indexed, names: Iterable[str]) -> dict[str, bytes]:
    """An image's files in those of several formats that may take the most bytes, by format."""
    formats = set(map(format_named, names))
    return encode_all(image, [name for name in formats if format_of(name).at_most not in formats])


def as_written(image: Indexed, name: str) -> Indexed:
    """The image with only such color tags and frames as a format has room for."""
    format = format_of(name)
    if image.raw_labels:
        image = _with_gray_ramp(image, format)
    return _with_timing_for(_with_tags_for(image, format), format)


def _with_gray_ramp(image: Indexed, format: Format) -> Indexed:
    """The image behind a palette in which each index is its own gray level, with no color tags."""
    image = replace(image, appearance=Appearance(density=image.appearance.density))
    if format.no_data:  # The transparent entry tells its writer which label means no data.
        return image
    ramp = pack_colors((level, level, level, 255) for level in range(256))
    return replace(image, entries=unpack(ramp))


def _with_tags_for(image: Indexed, format: Format) -> Indexed:
    appearance = image.appearance
    has_only_a_profile = appearance.profile and not usable_code(appearance)
    if format.color_tags == "all" or (format.color_tags == "profile" and has_only_a_profile):
        return image
    entries = srgb_entries(image.entries, appearance)
    return replace(image, entries=entries, appearance=Appearance(density=appearance.density))


def _with_timing_for(image: Indexed, format: Format) -> Indexed:
    if not format.tick or image.frame_count == 1:
        return image
    timing = timing_of(image)
    shown = schedule(timing.durations, format.tick, format.shortest)
    indices = image.indices if len(shown) == image.frame_count else image.indices[list(shown)]
    durations = tuple(min(each, format.longest * format.tick) for each in shown.values())
    return replace(image, indices=indices, timing=Timing(durations, timing.plays))


def _check_room(image: Indexed, name: str) -> None:
    """Refuse an image that a format cannot hold, and name the way out."""
    format, cannot_hold = format_of(name), f"{format_named(name).upper()} cannot hold"
    if max(image.width, image.height) > format.longest_side:
        raise InputError(f"{cannot_hold} an image with a side over {format.longest_side} pixels")
    sizes_differ, several = image.indices.dtype == object, image.indices.ndim != 2
    if (several and format.frames == "one") or (sizes_differ and format.frames == "same size"):
        what = "pages of different sizes" if sizes_differ else "several frames"
        raise InputError(
            f"{cannot_hold} its {what}, as TIFF can; or choose one with {option('frame')}"
        )
    if format.alpha == "binary" and alphas_in_use(image) - {0}:
        raise InputError(
            f"{cannot_hold} its translucent pixels, as PNG can; make alpha on or off "
            f"with {option('alpha_threshold', 128)}, or flatten it with {option('background')}"
        )
    is_labels = image.calibration is not None
    if format.alpha == "none" and not (format.no_data and is_labels) and alphas_in_use(image):
        raise InputError(
            f"{cannot_hold} its transparency, as PNG can; flatten it with {option('background')}"
        )
