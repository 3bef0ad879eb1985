"""The time that two spans share."""

import pytest

from unburn.media.spans import ALL_TIME, Span


@pytest.mark.parametrize(
    ("other", "shared", "overlap"),
    [(Span(2, 9), Span(2, 4), 2), (ALL_TIME, Span(1, 4), 3), (Span(4), Span(4, 4), 0), (Span(6, 7), Span(6, 4), -2)],
)
def test_what_two_spans_share(other: Span, shared: Span, overlap: float) -> None:
    assert Span(1, 4) & other == other & Span(1, 4) == shared
    assert Span(1, 4).overlap(other) == overlap
