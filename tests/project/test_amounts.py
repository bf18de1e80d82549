from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from project.amounts import dollars
from project.console.text import when


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        (0, "$0.00"),
        (Decimal("0.06"), "$0.06"),
        (0.12, "$0.12"),
        (1234.5, "$1,234.50"),
        (0.004, "$0.004"),
        (0.00042, "$0.0004"),
        (0.00999, "$0.01"),
        (0.00001, "< $0.0001"),
    ],
)
def test_dollars_are_in_cents_unless_that_would_read_as_free(amount, shown):
    assert dollars(amount) == shown


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        (44, "in 44 hours"),
        (71, "in 3 days"),
        (3, "in 3 hours"),
        (1.5, "in 90 minutes"),
        (-44, "44 hours ago"),
        (-0.02, "1 minute ago"),
        (59 * 24, "in 59 days"),
        (540 * 24, "in 18 months"),
    ],
)
def test_a_time_is_rounded_and_never_loses_most_of_a_unit(hours, words):
    assert strip_tags(when(timezone.now() + timedelta(hours=hours))) == words
