from itertools import islice

import fuzz
import pytest


@pytest.mark.parametrize(("name", "count"), [("iqz", 400), ("palette", 3000), ("table", 2000)])
def test_only_our_errors_come_out(name, count):
    assert set(islice(fuzz.rounds(name, seed=0), count)) == {True, False}
