import math

import pytest

from pytest_heurbench.wording import gap_text, number_text, time_text, value_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number_text(999.7), "1,000"),
        (number_text(-0.0), "0"),
        (number_text(math.nan), "n/a"),
        (gap_text(-0.0312), "-3.12%"),
        (gap_text(0.02, signed=True), "+2%"),
        (gap_text(2e-9, absolute=True), "2e-09"),
        (gap_text(math.inf), "∞"),
        (time_text(0), "0 s"),
        (time_text(4e-8), "0.04 µs"),
        (time_text(0.9999), "1 s"),
        (time_text(0.01234), "12.3 ms"),
        (time_text(150), "2.5 min"),
        (time_text(5400), "1.5 h"),
        (value_text(3 * 2**20, "peak_memory"), "3 MiB"),
    ],
)
def test_numbers_read_in_the_unit_that_suits_them(text, expected):
    assert text == expected
