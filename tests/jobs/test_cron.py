from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st

from jobs.models.schedules import Schedule


def ticks(cron, zone, after, count=3):
    found = islice(Schedule.parse(cron, zone).ticks(datetime.fromisoformat(after)), count)
    return [f"{tick:%m-%d %H:%M:%S}".removesuffix(":00") for tick in found]


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-27T00:00Z", ["03-27 01:30", "03-28 01:00", "03-29 00:30"]),
        ("15,45 2 * * *", "2027-03-28T00:00Z", ["03-28 01:00", "03-29 00:15", "03-29 00:45"]),
        ("30 2 * * *", "2027-10-30T00:00Z", ["10-30 00:30", "10-31 00:30", "11-01 01:30"]),
        ("30 2 * * *", "2027-10-31T01:10Z", ["11-01 01:30", "11-02 01:30", "11-03 01:30"]),
        ("30 * * * *", "2027-10-31T00:00Z", ["10-31 00:30", "10-31 01:30", "10-31 02:30"]),
        ("0 12 13 * fri", "2027-07-08T00:00Z", ["07-09 10:00", "07-13 10:00", "07-16 10:00"]),
        ("0 12 30 2 mon", "2027-01-01T00:00Z", ["02-01 11:00", "02-08 11:00", "02-15 11:00"]),
        (" 30\t7  * *   MON-FRI\r\n", "2027-01-01T07:00Z", ["01-04 06:30", "01-05 06:30", "01-06 06:30"]),
        ("0 1 * * sat-sun", "2027-01-01T07:00Z", ["01-02 00:00", "01-03 00:00", "01-09 00:00"]),
        ("@Daily", "2027-01-01T07:00Z", ["01-01 23:00", "01-02 23:00", "01-03 23:00"]),
        ("* * * * * */20", "2027-01-01T07:00:00.5Z", ["01-01 07:00:20", "01-01 07:00:40", "01-01 07:01"]),
    ],
)
def test_ticks_come_when_crons_would_also_as_the_clocks_change(cron, after, expected):
    assert ticks(cron, "Europe/Berlin", after) == expected


@pytest.mark.parametrize(
    ("cron", "reason"),
    [
        ("61 * * * *", "minute '61' is not 0 to 59"),
        ("0 0 30 2 *", "never fire"),
        ("* * * *", "five fields"),
        ("@reboot", "five fields"),
        ("0 3 * * * /usr/bin/backup --all", "command"),
        ("0 22-2 * * *", "backwards"),
        ("5/15 * * * *", "ambiguous"),
        ("*/90 * * * *", "step"),
        ("*/0 * * * *", "step"),
        ("0 0 L * *", "day of the month 'l'"),
        ("0 0 * * 1#2", "weekday '1#2'"),
        ("٣ * * * *", "minute"),
    ],
)
def test_what_cannot_fire_or_is_ambiguous_is_refused_with_the_reason(cron, reason):
    with pytest.raises(ValidationError) as refusal:
        Schedule.parse(cron, "UTC")
    assert reason in refusal.value.message_dict["cron"][0]


def field(low, high):
    number, step = st.integers(low, high), st.integers(1, min(high, 12))
    span = st.lists(number, min_size=2, max_size=2, unique=True).map(lambda ends: f"{min(ends)}-{max(ends)}")
    term = number.map(str) | span | st.builds("{}/{}".format, span, step)
    return st.just("*") | step.map("*/{}".format) | st.lists(term, min_size=1, max_size=3).map(",".join)


def days(low, high):
    return st.just("*") | field(low, high)


CRONS = st.tuples(field(0, 59), field(0, 3) | field(0, 23), days(1, 31), days(1, 12), days(0, 7)).map(
    " ".join
)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("America/Santiago", "2027-09-05T04:00Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),
    ("Asia/Kolkata", "2028-02-28T18:00Z"),
]


@settings(max_examples=500)
@given(CRONS, st.sampled_from(CLOCK_CHANGES), st.integers(-200, 0))
@example("* */2 * * */4", ("America/Santiago", "2027-09-05T04:00Z"), 0)
def test_ticks_agree_with_cronsim_across_clock_changes(cron, change, minutes):
    zone, after = change[0], datetime.fromisoformat(change[1]) + timedelta(minutes=minutes - 1)
    try:
        oracle = CronSim(cron, after.astimezone(ZoneInfo(zone)))
    except CronSimError:  # it also refuses "30 February or a Monday", which cron fires
        reject()
    times = [tick.astimezone(UTC) for tick in islice(oracle, 12)]
    if any(part.startswith("*") for part in cron.split()[:2]):  # it fires at a midnight that is skipped
        times = [each for each in times if each.astimezone(ZoneInfo(zone)).hour in oracle.hours]
    expected = list(dict.fromkeys(times))
    assert list(islice(Schedule.parse(cron, zone).ticks(after), len(expected))) == expected


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("30 7 * * MON-FRI", "At 07:30, Monday through Friday"),
        ("* * * * * */5", "Every 5 seconds"),
        ("0 9 * * *", "At 09:00, every day"),
        ("0 9,17 * 2 *", "At 09:00 and 17:00, every day, only in February"),
        ("@weekly", "At 00:00, only on Sunday"),
        ("0 12 13 * fri", "At 12:00, on day 13 of the month; and at 12:00, on Friday"),
    ],
)
def test_a_schedule_is_put_in_words(cron, words):
    assert str(Schedule.parse(cron, "Europe/Berlin")) == f"{words} (Europe/Berlin)"


@settings(max_examples=300)
@given(CRONS)
@example("* * * * */7")
@example("00 09 01 01 07")
@example("0 9 * 1-dec 1-sun")
@example("* 0,0-1/1 * * *")
def test_every_schedule_has_words(cron):
    try:
        schedule = Schedule.parse(cron, "UTC")
    except ValidationError as refusal:
        if "never fire" in str(refusal):
            reject()
        raise
    assert str(schedule).startswith(("At ", "Every ", "Minutes "))
