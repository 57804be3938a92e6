"""`--paper`, on drawn pages and on real scans."""

import numpy as np
import pytest
from helpers import SAMPLES, listing, photo, rgba, write
from pages import BOX, HIGHLIGHT, PENCIL, PENS, PICTURE, page
from PIL import Image, ImageDraw

import imgquant

PAGES = {
    "white": {},
    "yellow": {"paper": (235, 228, 150)},
    "soft shadow": {"shadow": 40},
    "hard shadow": {"shadow": 1},
    "gray ruling": {"ruling": (188, 188, 188)},
}


def cleaned(image, k=8):
    return rgba(imgquant.quantize(image, k, paper=True))[..., :3].astype(int)


def inside(image, box, margin=6):
    return image[box[1] + margin : box[3] - margin, box[0] + margin : box[2] - margin]


def ink(shown, row):
    """The most frequent color of a row's writing, and how many pixels it has in all."""
    pixels = shown[38 + 60 * row : 75 + 60 * row, 35:330].reshape(-1, 3)
    colors, counts = np.unique(pixels[pixels.min(axis=1) < 255], axis=0, return_counts=True)
    return colors[counts.argmax()], counts.sum()


@pytest.mark.parametrize("kind", PAGES)
def test_the_writing_stays_and_all_else_turns_white(kind):
    shown = cleaned(page(**PAGES[kind])[:, :400])
    (black, red, blue, green, pencil), sizes = zip(
        *(ink(shown, row) for row in range(5)), strict=True
    )
    assert min(sizes) > 1000
    assert (black.max() < 60, np.ptp(black) < 12, np.ptp(pencil) < 20) == (True, True, True)
    for found, name in (red, "red"), (blue, "blue"), (green, "green"):
        assert np.abs(found - PENS[name]).max() < 70, name
    marker = np.median(inside(shown, HIGHLIGHT).reshape(-1, 3), axis=0)
    assert marker[:2].min() > marker[2] + 60
    assert (shown[385:] == 255).all(axis=2).mean() > 0.9995  # Ruling and bleed-through were here.


def test_dense_pencil_is_not_taken_for_ruling():
    sheet = Image.new("RGB", (700, 500), (240, 240, 240))
    ImageDraw.Draw(sheet).text(
        (5, 5), ("nummerousminimummemorandum" * 4 + "\n") * 14, PENCIL, font_size=22
    )
    is_drawn = np.asarray(sheet)[..., 0] < 170
    assert (cleaned(sheet)[is_drawn] < 255).mean() > 0.98


def test_dark_ruling_is_kept_whole():
    assert (cleaned(page(ruling=(90, 90, 90)))[436:450].min(axis=(0, 2)) < 200).all()


@pytest.mark.parametrize("kind", PAGES)
def test_a_box_and_a_picture_are_not_hollowed_out(kind):
    shown = cleaned(page(**PAGES[kind]), 32)
    assert np.abs(inside(shown, BOX) - 120).max() < 20
    assert np.abs(inside(shown, PICTURE) - inside(page(), PICTURE)).mean() < 12


def test_a_shadow_changes_few_pixels():
    lit, shaded = (
        (cleaned(page(shadow=each)[:330, :400]) < 255).any(axis=2) for each in (None, 20)
    )
    assert (lit & shaded).sum() > 0.9 * (lit | shaded).sum()


def test_white_is_kept_and_the_error_is_against_the_cleaned_page(cli):
    (record,) = cli("compress", write("a.png", page()[:320, :400]), "--paper", "--json").records
    assert (record["palette"][0], record["mse"]) == ("#ffffff", 0)
    assert imgquant.quantize("a.png", paper=True, quality=80, resize="200x").quality >= 80


def test_it_is_never_applied_in_place(cli):
    assert "discards" in cli("compress", "a.png", "--paper", "--in-place", "-k", 8, status=2).stderr


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "cell.png", "camera.png"])
def test_a_picture_without_paper_is_refused(cli, name):
    assert (
        "finds no paper" in cli("compress", SAMPLES / name, "--paper", "-d", ".", status=1).stderr
    )
    assert not listing()


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 3), (30, 30)])
def test_a_blank_page_of_any_size_is_white(shape):
    assert (cleaned(photo(*shape) // 64 + 220) == 255).all()


@pytest.mark.parametrize(
    ("name", "noteshrink_bytes"),
    [("notesA1", 153_444), ("graph-paper-ink-only", 15_988), ("graph-paper-pencil-only", 17_127)],
)
def test_real_scans_take_about_half_of_noteshrinks_bytes(corpus, name, noteshrink_bytes):
    with Image.open(corpus / "notes" / f"{name}.jpg") as scan:
        assert len(imgquant.quantize(scan, 8, paper=True).encode("png")) <= 0.55 * noteshrink_bytes
