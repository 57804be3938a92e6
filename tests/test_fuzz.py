from itertools import islice

import fuzz
import pytest


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("iqz", 200),
        ("image", 300),
        ("video", 100),
        ("palette", 2000),
        ("table", 1000),
        ("fit", 500),
    ],
)
def test_only_our_errors_come_out(name, count):
    assert set(islice(fuzz.rounds(name, seed=0), count)) == {True, False}
