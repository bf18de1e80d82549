"""`python -m benchmarks.calendars`: listing a day and a year of ICS files, served on loopback."""

import asyncio
import os
import time
from datetime import UTC, datetime, timedelta

import django

from tests.harness.caldav import event, ics
from tests.harness.site import Site

FIRST = datetime(2030, 1, 1, 8, tzinfo=UTC)
DAY = FIRST + timedelta(days=550)


def two_years(count):
    """One event in fifty is weekly."""
    for number in range(count):
        start = FIRST + timedelta(days=number % 730, hours=number % 9)
        lines = [f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}", "DURATION:PT30M"]
        lines += [
            f"DESCRIPTION:{'Agenda. ' * 50}",
            *(f"ATTENDEE:mailto:{each}@quay.example" for each in "abc"),
        ]
        yield event(f"No {number}", *lines, *["RRULE:FREQ=WEEKLY;COUNT=52"] * (number % 50 == 0))


async def measure(site):
    from agents.services.calendar.schedule import occurrences_between
    from jobs.models import Service

    for count, days in (10, 1), (10, 1), (5000, 1), (5000, 365), (40_000, 1):
        text = ics(*two_years(count))
        service = Service(kind="calendar", base_url=site.page(text))
        began = time.monotonic()
        found = await occurrences_between(service, None, DAY - timedelta(days), DAY, "Europe/London")
        took = f"{found.total:,} found and {len(found.problems)} left out in {time.monotonic() - began:.2f} s"
        print(f"{count:,} events in {len(text) / 1e6:.1f} MB, {days} day(s): {took}")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with Site() as site:
        asyncio.run(measure(site))
